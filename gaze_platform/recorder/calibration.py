"""What comes before each session: seating the subject, calibration, and validation."""

import time

import numpy as np

from gaze_platform.recorder.geometry import monitor_fault, window_fault
from gaze_platform.recorder.pauses import needs_help, pause, wait_for_gaze
from gaze_platform.recorder.screens import Accuracy, Eyes, Point, Seating, Target
from gaze_platform.recorder.stage import Stage
from gaze_platform.recorder.stream import Stream, drain
from gaze_platform.recorder.trackers.base import TrackerError
from gaze_platform.recorder.validation import Points, judge, measure
from gaze_platform.recordings.info import Calibration, unusable_calibration
from gaze_platform.settings import Settings

CALIBRATION_POINTS = ((0.5, 0.5), (0.1, 0.1), (0.9, 0.1), (0.9, 0.9), (0.1, 0.9))
#: None is a calibration point, and together they span the place of the pictures.
VALIDATION_POINTS = ((0.25, 0.15), (0.75, 0.15), (0.5, 0.35), (0.75, 0.65), (0.25, 0.65))
_GUIDE_INTERVAL_S = 0.06


class Calibrator:
    """Calibrates and validates until someone accepts figures that can be used."""

    def __init__(self, stage: Stage, stream: Stream, settings: Settings) -> None:
        self._stage, self._stream, self._settings = stage, stream, settings
        self._calibrates = settings.recorder.calibrate and stream.tracker.can_calibrate
        # The eyes get the first half of a target's time to settle on it.
        self._half_s = settings.recorder.target_s / 2

    def run(self) -> Calibration:
        stage, attempts = self._stage, 0
        while True:
            self._seat()
            wait_for_gaze(stage, self._stream)
            display, details = stage.display, self._stream.tracker.details
            fault = monitor_fault(display, details, self._settings) or window_fault(display)
            if fault:
                pause(stage, needs_help(stage, fault))
                continue
            attempts += 1
            if self._calibrates and (fault := self._calibrate()):
                pause(stage, fault)
            elif (figures := self._validate()) and stage.display == display:
                how = {"calibrated_by_recorder": self._calibrates, "attempts": attempts}
                return figures.model_copy(update=how)

    def _seat(self) -> None:
        """Show the eyes in the tracker's box until Space, and which tracker and monitor it is."""
        stage, tracker = self._stage, self._stream.tracker
        body = stage.say("calibration_with_mouse" if tracker.source == "mouse" else "calibration")
        device = ", ".join(tracker.details.get(key, "") for key in ("model", "serial_number"))
        equipment = f"{device.strip(', ') or tracker.source} on {stage.display}"
        stage.eyes = Eyes()
        with self._stream.guiding():
            stage.show(Seating(body, equipment, stage.keys(space="start", escape="stop")))
            due = 0.0
            while not (press := stage.poll_or_leave()) or press.key != "space":
                if time.perf_counter() >= due:
                    stage.eyes = self._stream.eyes_now()
                    due = time.perf_counter() + _GUIDE_INTERVAL_S

    def _look_at(self, point: Point) -> None:
        self._stage.show(Target(point))
        self._stage.linger(self._half_s)

    def _calibrate(self) -> str:
        try:
            succeeded = self._stream.tracker.calibrate(CALIBRATION_POINTS, self._look_at)
        except TrackerError as error:
            return needs_help(self._stage, str(error))
        return "" if succeeded else self._stage.say("calibration_failed")

    def _validate(self) -> Calibration | None:
        stage, checks = self._stage, self._settings.checks
        gaze = {point: self._gaze_at(point) for point in VALIDATION_POINTS}
        if self._stream.trouble():
            return None
        figures = measure(gaze, stage.display.size, self._settings.screen)
        words, faults = judge(figures, checks, stage.say)
        if unusable_calibration(figures, checks):
            figures, faults = None, f"{stage.say('unusable')} {faults}"
        accept = {"space": "accept_anyway" if faults else "accept", "r": "redo"}
        keys = stage.keys(**(accept if figures else {"space": "redo"}), escape="stop")
        spots = {target: list(map(tuple, points.tolist())) for target, points in gaze.items()}
        stage.show(Accuracy(spots, words, faults or stage.say("within_limits"), not faults, keys))
        return figures if stage.wait_for({"space", "r"}).key == "space" else None

    def _gaze_at(self, point: Point) -> Points:
        self._look_at(point)
        with self._stream.collecting() as samples:
            self._stage.linger(self._half_s)
        points = [sample.points()[0] or (np.nan, np.nan) for sample in drain(samples)]
        return np.array(points).reshape(-1, 2)
