"""Reducing kept samples to heat maps and scanpaths, with one session in memory at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gaze_platform.metrics.pixels import BLUR, spreading
from gaze_platform.progress import Track

CELLS = 64
MAX_POINTS = 80
_MIN_SLICE_MS = 40
_SAMPLE = ("trial", "x_rel", "y_rel", "duration_ms")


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
    trials = trials[trials.used | trials.traced]
    sessions: dict[str, list[tuple[Any, ...]]] = {}
    columns = (trials[name].tolist() for name in ("trial", "question_id", "used", "traced"))
    for session, *trial in zip(trials.session.tolist(), trials.index, *columns, strict=True):
        sessions.setdefault(session, []).append(tuple(trial))
    for session, rows in track(sessions.items(), "Gaze for the report", len(sessions)):
        samples = kept(session)
        numbers, x, y, ms = (samples[name].to_numpy() for name in _SAMPLE)
        across, down = (np.minimum(place * side, side - 1).astype(int) for place in (x, y))
        cell = down * side + across
        for row, number, question, used, traced in rows:
            own = slice(numbers.searchsorted(number), numbers.searchsorted(number, "right"))
            if traced:
                traces.paths[row] = _path(x[own], y[own], ms[own])
            if used and (total_ms := ms[own].sum()):
                if question not in traces.heat:
                    traces.heat[question] = np.zeros((side, side))
                np.add.at(traces.heat[question].reshape(-1), cell[own], ms[own] / total_ms)
    return traces


def _path(x: np.ndarray, y: np.ndarray, ms: np.ndarray) -> list[int]:
    """The middle sample of each slice of the kept time, so that every point was really recorded."""
    if not len(ms):
        return []
    slices = (ms.cumsum() - ms) // max(_MIN_SLICE_MS, ms.sum() / MAX_POINTS)
    edges = np.concatenate([[0], (slices[1:] != slices[:-1]).nonzero()[0] + 1, [len(ms)]])
    middle = (edges[:-1] + edges[1:]) // 2
    path = np.array([x[middle] * 1000, y[middle] * 1000, np.add.reduceat(ms, edges[:-1])])
    return path.T.round().astype(int).ravel().tolist()


def smoothed(heat: NDArray[np.float64], width: float, height: float) -> NDArray[np.float64]:
    """The map under the same blur as the scores on pixels use, for a picture of this shape."""
    side = len(heat)
    sigmas = (BLUR * max(width, height) * side / length for length in (width, height))
    across, down = (spreading(np.arange(side), side, sigma) for sigma in sigmas)
    return down.T @ heat @ across


def blurred(heat: NDArray[np.float64], width: float, height: float) -> NDArray[np.uint8]:
    """The ``smoothed`` map, scaled from 0 to 255."""
    smooth = smoothed(heat, width, height)
    return np.rint(smooth / smooth.max() * 255).astype(np.uint8)
