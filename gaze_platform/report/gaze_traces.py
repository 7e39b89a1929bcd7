"""Kept samples, boiled down a session at a time to heat maps and scanpaths."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gaze_platform.metrics.pixels import BLUR, spreading
from gaze_platform.progress import Track

CELLS = 64
MAX_POINTS = 80
_MIN_SLICE_MS = 40


@dataclass(frozen=True)
class Traces:
    """The gaze on the questions that the page shows."""

    #: By question: the used trials' time in each cell [y, x]. Every subject counts the same.
    heat: dict[str, NDArray[np.float64]]
    #: By row of the trials: x and y in thousandths of the picture, then milliseconds, per point.
    paths: dict[int, list[int]]


def trace(
    trials: pd.DataFrame, kept: Callable[[str], pd.DataFrame], track: Track, side: int = CELLS
) -> Traces:
    """Heat from the trials that are ``used``, and a path for those that are ``traced``."""
    traces = Traces({}, {})
    sessions = trials[trials.used | trials.traced].groupby("session", sort=False)
    for session, rows in track(sessions, "Gaze for the report", sessions.ngroups):
        samples = kept(session)
        trial = samples.trial.to_numpy()
        points = np.column_stack([samples.x_rel, samples.y_rel, samples.duration_ms])
        starts, stops = (np.searchsorted(trial, rows.trial, side) for side in ("left", "right"))
        named = zip(rows.index, rows.question_id, rows.used, rows.traced, strict=True)
        for (row, question, used, traced), start, stop in zip(named, starts, stops, strict=True):
            own = points[start:stop]
            if traced:
                traces.paths[row] = _path(own)
            if used and (total_ms := own[:, 2].sum()):
                x, y = np.minimum(own[:, :2] * side, side - 1).astype(int).T
                heat = traces.heat.setdefault(question, np.zeros((side, side)))
                np.add.at(heat, (y, x), own[:, 2] / total_ms)
    return traces


def _path(points: NDArray[np.float64]) -> list[int]:
    """The middle sample of each slice of the kept time, so that every point was really recorded."""
    if not len(points):
        return []
    ms = points[:, 2]
    slices = (np.cumsum(ms) - ms) // max(_MIN_SLICE_MS, ms.sum() / MAX_POINTS)
    first = np.flatnonzero(np.diff(slices, prepend=-1))
    middle = (first + np.append(first[1:], len(ms))) // 2
    path = np.column_stack([points[middle, :2] * 1000, np.add.reduceat(ms, first)])
    return path.round().astype(int).ravel().tolist()


def smoothed(heat: NDArray[np.float64], width: float, height: float) -> NDArray[np.float64]:
    """Under the blur of the scores on pixels, which is round on a picture of this shape."""
    side = len(heat)
    sigmas = (BLUR * max(width, height) * side / length for length in (width, height))
    across, down = (spreading(np.arange(side), side, sigma) for sigma in sigmas)
    return down.T @ heat @ across


def blurred(heat: NDArray[np.float64], width: float, height: float) -> NDArray[np.uint8]:
    """The same, from 0 to 255."""
    smooth = smoothed(heat, width, height)
    return np.rint(smooth / smooth.max() * 255).astype(np.uint8)
