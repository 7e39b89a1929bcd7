"""The calibration and validation that come before each session."""

import numpy as np

from gaze_platform.recorder.pauses import needs_help, pause, wait_for_gaze
from gaze_platform.recorder.screens import Accuracy, Message, Point, Target
from gaze_platform.recorder.stage import Stage
from gaze_platform.recorder.stream import Stream, drain
from gaze_platform.recorder.trackers.base import TrackerError
from gaze_platform.recorder.validation import Points, judge, measure
from gaze_platform.recordings.info import Calibration
from gaze_platform.settings import Settings

CALIBRATION_POINTS = ((0.5, 0.5), (0.1, 0.1), (0.9, 0.1), (0.9, 0.9), (0.1, 0.9))
#: None is a calibration point, and together they span the place of the pictures.
VALIDATION_POINTS = ((0.25, 0.15), (0.75, 0.15), (0.5, 0.35), (0.75, 0.65), (0.25, 0.65))

_FAILED = (
    "The calibration did not take hold. Sit facing the screen with your eyes in the tracker's "
    "view, and try again."
)


class Calibrator:
    """Calibrates and validates until someone accepts the figures."""

    def __init__(self, stage: Stage, stream: Stream, settings: Settings) -> None:
        self._stage, self._stream, self._settings = stage, stream, settings
        self._calibrates = settings.recorder.calibrate and stream.tracker.can_calibrate
        # The eyes get the first half of a target's time to settle on it.
        self._half_s = settings.recorder.target_s / 2

    def run(self) -> Calibration:
        self._introduce()
        attempts = 0
        while True:
            wait_for_gaze(self._stage, self._stream)
            attempts += 1
            if self._calibrates and (fault := self._calibrate()):
                pause(self._stage, fault)
            elif figures := self._validate():
                how = {"calibrated_by_recorder": self._calibrates, "attempts": attempts}
                return figures.model_copy(update=how)

    def _introduce(self) -> None:
        follow = "Point at" if self._stream.tracker.source == "mouse" else "Look at"
        body = (
            "Sit comfortably, as you will while you answer.\n\nDots will appear, one at a time.\n"
            f"{follow} the centre of each until it moves on."
        )
        self._stage.show(Message("Calibration", body, {"space": "Start", "escape": "Stop for now"}))
        self._stage.wait_for({"space"})

    def _look_at(self, point: Point) -> None:
        self._stage.show(Target(point))
        self._stage.linger(self._half_s)

    def _calibrate(self) -> str:
        try:
            succeeded = self._stream.tracker.calibrate(CALIBRATION_POINTS, self._look_at)
        except TrackerError as error:
            return needs_help(str(error))
        return "" if succeeded else _FAILED

    def _validate(self) -> Calibration | None:
        gaze = {point: self._gaze_at(point) for point in VALIDATION_POINTS}
        if self._stream.trouble():
            return None
        figures = measure(gaze, self._stage.size, self._settings.screen)
        words, faults = judge(figures, self._settings.checks)
        accept = "Accept anyway" if faults else "Accept"
        keys = {"space": accept, "r": "Redo"} if figures else {"space": "Redo"}
        advice = faults or "Within the study's limits."
        spots = {target: list(map(tuple, points.tolist())) for target, points in gaze.items()}
        self._stage.show(
            Accuracy(spots, words, advice, not faults, {**keys, "escape": "Stop for now"})
        )
        return figures if self._stage.wait_for(keys).key == "space" else None

    def _gaze_at(self, point: Point) -> Points:
        self._look_at(point)
        with self._stream.collecting() as samples:
            self._stage.linger(self._half_s)
        points = [sample.points()[0] or (np.nan, np.nan) for sample in drain(samples)]
        return np.array(points).reshape(-1, 2)
