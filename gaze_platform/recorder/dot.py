"""The dot before each picture: where the eyes rest on it, and when they leave it."""

from collections.abc import Sequence

import numpy as np

from gaze_platform.recorder.validation import Points, Ruler

#: A sample's time and its place on the display, which is NaN if the eyes were lost.
Trace = Sequence[tuple[float, float, float]]

#: Scoring starts this long after the picture appears at the latest, even if the eyes stay put.
LONGEST_IMPOSED_S = 1.0
#: Gaze has left the dot once it stays this far away for this long. Noise is briefer than that.
_FIXATION_DEG, _FIXATION_PX, _AWAY_S = 1.0, 50.0, 0.04


def _seen(trace: Trace, start_s: float, end_s: float) -> tuple[Points, Points, int]:
    """The times and places of the samples that saw an eye, and the count of all."""
    rows = np.array(trace, float).reshape(-1, 3)
    rows = rows[(start_s <= rows[:, 0]) & (rows[:, 0] <= end_s)]
    seen = np.isfinite(rows[:, 1])
    return rows[seen, 0], rows[seen, 1:], len(rows)


def _radius(ruler: Ruler) -> float:
    return _FIXATION_DEG if ruler.screen else _FIXATION_PX


def resting_point(trace: Trace, start_s: float, end_s: float, ruler: Ruler) -> Points | None:
    """The median gaze between two times. None if the eyes were mostly lost, or were moving."""
    _, points, count = _seen(trace, start_s, end_s)
    if len(points) < max(2, count / 2):
        return None
    earlier, later = (np.median(half, axis=0) for half in np.array_split(points, 2))
    return np.median(points, axis=0) if ruler(earlier, later) <= _radius(ruler) / 2 else None


def leaving_s(trace: Trace, rest: Points, shown_s: float, ruler: Ruler) -> float:
    """When the eyes left the dot's place, after the picture appeared at ``shown_s``."""
    latest_s = shown_s + LONGEST_IMPOSED_S
    time_s, points, _ = _seen(trace, shown_s, latest_s)
    away = ruler(points, rest) > _radius(ruler)
    near_s = np.append(time_s[~away], np.inf)
    next_near_s = near_s[near_s.searchsorted(time_s)]
    gone_s = time_s[next_near_s - time_s > _AWAY_S]
    return float(gone_s[0]) if len(gone_s) else latest_s
