"""How good a calibration is, measured on targets that it has not seen."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gaze_platform.recorder.screens import Point, Size
from gaze_platform.recordings.info import Calibration
from gaze_platform.settings.checks import Checks
from gaze_platform.settings.method import Screen

Points = NDArray[np.float64]
#: A target counts if the eyes were seen in this share of its samples.
_MIN_SEEN = 0.25


@dataclass(frozen=True)
class Ruler:
    """Distances between points of the display: in pixels, or in degrees given a screen."""

    size_px: Size
    screen: Screen | None

    def __call__(self, first: Points, second: Points) -> Points:
        if self.screen is None:
            return np.linalg.norm((first - second) * self.size_px, axis=-1)
        one, other = _rays(first, self.screen), _rays(second, self.screen)
        sine = np.linalg.norm(np.cross(one, other), axis=-1)
        return np.degrees(np.arctan2(sine, (one * other).sum(axis=-1)))


def _rays(points: Points, screen: Screen) -> Points:
    """From an eye in front of the screen's centre to each point, in centimetres."""
    flat = (points - 0.5) * (screen.width_cm, screen.height_cm)
    return np.insert(flat, 2, screen.distance_cm, axis=-1)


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


def judge(figures: Calibration | None, limits: Checks, say: Callable[..., str]) -> tuple[str, str]:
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
