"""What comes before each session: seating the subject, calibration, and validation."""

import time
from collections.abc import Callable

import numpy as np

from gaze_platform.recorder.geometry import Points, Ruler, monitor_fault, window_fault
from gaze_platform.recorder.screens import Accuracy, Eyes, Point, Seating, Size, Target
from gaze_platform.recorder.stage import Stage
from gaze_platform.recorder.stream import Stream, drain
from gaze_platform.recorder.trackers import TrackerError
from gaze_platform.recordings.info import Calibration, unusable_calibration
from gaze_platform.settings import Settings
from gaze_platform.settings.checks import Checks
from gaze_platform.settings.method import Screen

CALIBRATION_POINTS = ((0.5, 0.5), (0.1, 0.1), (0.9, 0.1), (0.9, 0.9), (0.1, 0.9))
#: None is a calibration point, and together they span the place of the pictures.
VALIDATION_POINTS = ((0.25, 0.15), (0.75, 0.15), (0.5, 0.35), (0.75, 0.65), (0.25, 0.65))
_GUIDE_INTERVAL_S = 0.06
#: A target counts if the eyes were seen in this share of its samples.
_MIN_SEEN = 0.25


class Calibrator:
    """Calibrates and validates until someone accepts figures that can be used."""

    def __init__(self, stage: Stage, stream: Stream, settings: Settings) -> None:
        self._stage, self._stream, self._settings = stage, stream, settings
        self._calibrates = settings.recorder.calibrate and stream.tracker.can_calibrate
        # The eyes get the first half of a target's time to settle on it.
        self._half_s = settings.recorder.target_s / 2

    def run(self) -> Calibration:
        stage, stream, attempts = self._stage, self._stream, 0
        while True:
            self._seat()
            while not stage.clears(stream.trouble):
                stage.pause(stage.needs_help(stream.trouble()))
                stream.restart()
            display, details = stage.display, stream.tracker.details
            fault = monitor_fault(display, details, self._settings) or window_fault(display)
            if fault:
                stage.pause(stage.needs_help(fault))
                continue
            attempts += 1
            if self._calibrates and (fault := self._calibrate()):
                stage.pause(fault)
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
            return self._stage.needs_help(error)
        return "" if succeeded else self._stage.say("calibration_failed")

    def _validate(self) -> Calibration | None:
        stage, checks = self._stage, self._settings.checks
        gaze = {point: self._gaze_at(point) for point in VALIDATION_POINTS}
        if self._stream.trouble():
            return None
        figures = measure(gaze, stage.display.size, self._settings.screen)
        words, faults = in_words(figures, checks, stage.say)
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


def measure(gaze: dict[Point, Points], size_px: Size, screen: Screen | None) -> Calibration | None:
    """The errors of the gaze at each target (NaN where lost); None if no target was seen.

    Accuracy is the distance from a target to the mean gaze. Precision is the root mean square of
    the steps between successive samples, none across a blink. Both are averaged over the targets.
    """
    rulers = {"px": Ruler(size_px, None)} | ({"deg": Ruler(size_px, screen)} if screen else {})
    measured = []
    for target, points in gaze.items():
        seen = np.isfinite(points[:, 0] + points[:, 1])
        pairs = seen[1:] & seen[:-1]
        if not pairs.any() or seen.mean() < _MIN_SEEN:
            continue
        row = {"x_px": target[0] * size_px[0], "y_px": target[1] * size_px[1]}
        for unit, ruler in rulers.items():
            steps = ruler(points[1:][pairs], points[:-1][pairs])
            row[f"accuracy_{unit}"] = float(ruler(points[seen].mean(axis=0), np.array(target)))
            row[f"precision_{unit}"] = float(np.sqrt(np.mean(steps**2)))
        measured.append(row)
    if not measured:
        return None
    names = [f"{figure}_{unit}" for unit in rulers for figure in ("accuracy", "precision")]
    return Calibration.model_validate(
        {
            **{name: round(float(np.mean([row[name] for row in measured])), 4) for name in names},
            "targets_missed": len(gaze) - len(measured),
            "targets": [{name: round(row[name], 4) for name in row} for row in measured],
        }
    )


def in_words(
    figures: Calibration | None, limits: Checks, say: Callable[..., str]
) -> tuple[str, str]:
    """The figures in words, and what is wrong with them by the study's checks, if anything."""
    if figures is None:
        return say("no_gaze_title"), say("no_gaze")
    found = figures.model_dump()
    unit, shown = ("px", "{:.0f} px") if figures.accuracy_deg is None else ("deg", "{:.2f}°")
    words, faults = [], []
    for name in ("accuracy", "precision"):
        value, limit = found[f"{name}_{unit}"], getattr(limits, f"max_{name}_{unit}")
        words.append(say(name, value=shown.format(value)))
        if value > limit:
            faults.append(say(f"poor_{name}", limit=shown.format(limit)))
    if (missed := figures.targets_missed or 0) > limits.max_targets_missed:
        faults.append(say("dots_missed", count=missed))
    return "     ".join(words), " ".join(faults)
