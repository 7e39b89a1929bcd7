"""The drift of a session's calibration, from the offsets measured at the dot before each picture.

One offset is a poor guide: eyes rest a little beside a dot, and now and then on something else. So
stray dots are left out, and the rest are smoothed as a Gaussian process: a straight line plus a
random walk, seen through noise. The sizes of the two are those that make the offsets most likely.
Unless that explains them far better than noise alone, the drift is zero.
"""

from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Floats = NDArray[np.float64]

OFFSETS = ["dot_offset_x_px", "dot_offset_y_px"]
MIN_DOTS = 5
_NEIGHBOURS = 21
#: A dot is stray beyond this many times the lower quartile of the distances from the curve:
#: 3.8 σ of round noise. The median would grow too much where many dots are stray.
_STRAY = 5.0
#: The variances to try for the line and for the walk, as multiples of the noise's.
_VARIANCES = (0, 0.3, 3, 30, 300, 3000)
#: By how much a drift must raise the log-likelihood. Noise alone seldom does.
_EVIDENCE = 4.0
_FINEST_PX = 0.1


class Drift(NamedTuple):
    """Per trial: how far right and down gaze is off, in pixels, and whether its dot counted."""

    offset_px: Floats
    counted: NDArray[np.bool_]


def has_dots(trials: pd.DataFrame) -> bool:
    """Whether a session has enough dots for its drift to be estimated."""
    return bool(np.isfinite(dot_offsets(trials)).all(axis=1).sum() >= MIN_DOTS)


def dot_offsets(trials: pd.DataFrame) -> Floats:
    """Per trial, gaze less the dot in x and y; NaN where there was no dot."""
    return trials.reindex(columns=OFFSETS).to_numpy(float, na_value=np.nan)


def estimate_drift(trials: pd.DataFrame) -> Drift:
    """The drift at each of one session's trials, which are in order of time."""
    offsets, time_s = dot_offsets(trials), trials.start_s.to_numpy(float)
    if not has_dots(trials):
        return Drift(np.zeros_like(offsets), np.zeros(len(trials), bool))
    elapsed = (time_s - time_s[0]) / (np.ptp(time_s) or 1)
    known = np.isfinite(offsets).all(axis=1)
    curve = np.zeros_like(offsets)
    curve[known] = _running_median(offsets[known])
    for _ in range(2):
        distance = np.hypot(*(offsets - curve).T)
        counted = distance <= _STRAY * max(np.quantile(distance[known], 0.25), _FINEST_PX)
        curve = _smoothed(elapsed, offsets, counted)
    return Drift(curve, counted)


def without_drift(trials: pd.DataFrame) -> pd.DataFrame:
    """The trials with each picture moved by its drift, which equals moving the gaze back."""
    if not has_dots(trials):
        return trials
    x, y = estimate_drift(trials).offset_px.T
    return trials.assign(
        image_left_px=trials.image_left_px + x, image_top_px=trials.image_top_px + y
    )


def _running_median(offsets: Floats) -> Floats:
    """A first curve that stray dots do not move, even where several come in a row.

    It is taken about a median slope, so that it does not lag behind a drift at either end.
    """
    place, others = np.arange(len(offsets)), ~np.eye(len(offsets), dtype=bool)
    rise, run = (offsets[:, None] - offsets)[others], (place[:, None] - place)[others]
    slopes = (rise / run[:, None]).reshape(len(place), -1, 2)
    line = np.outer(place, np.median(np.median(slopes, axis=1), axis=0))  # Siegel's estimator
    width = min(_NEIGHBOURS, len(place))
    medians = np.median(sliding_window_view(offsets - line, width, axis=0), axis=2)
    return line + medians[np.clip(place - width // 2, 0, len(medians) - 1)]


def _smoothed(elapsed: Floats, offsets: Floats, counted: NDArray[np.bool_]) -> Floats:
    seen, count = offsets[counted], counted.sum()
    # The two kernels, between every trial and each counted dot.
    line = 1 + np.outer(elapsed, elapsed[counted]) * 4
    walk = np.minimum.outer(elapsed, elapsed[counted])
    best, curve = -np.inf, np.zeros_like(offsets)
    for of_line, of_walk in product(_VARIANCES, repeat=2):
        covariance = of_line * line + of_walk * walk
        with_noise = covariance[counted] + np.eye(count)
        weights = np.linalg.solve(with_noise, seen)
        noise = (seen * weights).mean() + _FINEST_PX**2
        # The log-likelihood of both axes, up to a constant, at the best variance of the noise.
        log_likelihood = -count * np.log(noise) - np.linalg.slogdet(with_noise)[1]
        score = log_likelihood - _EVIDENCE * bool(of_line or of_walk)
        if score > best:
            best, curve = score, covariance @ weights
    return curve
