"""I-DT: the eye rests while its samples stay close together (Salvucci and Goldberg, 2000)."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d

from gaze_platform.gaze.fixations.trace import (
    LONGEST_WINDOW_MS,
    MARGIN,
    SLACK_MS,
    Spans,
    Stretches,
    Trace,
    step_noise,
)
from gaze_platform.settings.method import Idt

#: A fixation's end is first sought this many minimum durations ahead. It changes no result.
_FIRST_REACH = 6


def compact_spans(trace: Trace, settings: Idt) -> Spans:
    """From the earliest window of the minimum duration that is compact, grow while it stays so.

    Dispersion is the range in x plus the range in y.
    """
    position = _smoothed(trace, settings) if settings.adapt_to_noise else trace.position
    # The maxima of these four rows add up to the dispersion.
    sides = np.stack([position.real, -position.real, position.imag, -position.imag])
    window = max(math.ceil((settings.min_duration_ms - SLACK_MS) / trace.interval_ms), 2)
    window = min(window, len(trace) + 1)
    dispersion = sum(maximum_filter1d(side, window, origin=-(window // 2)) for side in sides)
    fits = np.arange(len(trace)) + window <= trace.bounds()[1]
    starts = np.append(np.flatnonzero(fits & (dispersion <= settings.dispersion_deg)), len(trace))

    # Each round finds the next fixation of every segment that has one left.
    found = [np.empty((2, 0), np.intp)]
    searched, ends = trace.edges[:-1], trace.edges[1:]
    while (more := (first := starts[starts.searchsorted(searched)]) < ends).any():
        first, ends = first[more], ends[more]
        searched = _grown(sides, first, ends, settings.dispersion_deg, _FIRST_REACH * window)
        found.append(np.stack([first, searched - 1]))
    return Spans(*np.sort(np.hstack(found)))


def _grown(
    sides: np.ndarray, first: NDArray[np.intp], ends: NDArray[np.intp], limit_deg: float, reach: int
) -> NDArray[np.intp]:
    """Where the compact run from each ``first`` stops, which is at its segment's end at most."""
    reach = min(reach, (ends - first).max())
    ahead = sides.take(first[:, None] + np.arange(reach), axis=1, mode="clip")
    dispersion = np.maximum.accumulate(ahead, axis=2, out=ahead).sum(axis=0)
    stop = np.minimum(first + (dispersion <= np.float64(limit_deg)).sum(axis=1), ends)
    if (longer := (stop == first + reach) & (stop < ends)).any():
        stop[longer] = _grown(sides, first[longer], ends[longer], limit_deg, reach * 4)
    return stop


def _smoothed(trace: Trace, settings: Idt) -> NDArray[np.complex128]:
    """A moving mean, just wide enough that noise alone should stay within the dispersion.

    Without it, the range of a noisy tracker's samples grows with the rate until nothing is compact.
    """
    stretches = Stretches(trace)
    # Each axis may use half of the limit, and a mean of n samples is √n times steadier.
    width = (MARGIN * step_noise(trace, stretches) / (settings.dispersion_deg / 2)) ** 2
    width = np.clip(width, 1, max(LONGEST_WINDOW_MS / trace.interval_ms, 1))
    half, middle = stretches.per_sample(width / 2), np.arange(len(trace)) + 0.5
    start, stop = trace.bounds()
    low, high = np.maximum(middle - half, start), np.minimum(middle + half, stop)
    return (_sum_before(trace, high) - _sum_before(trace, low)) / (high - low)


def _sum_before(trace: Trace, place: NDArray[np.float64]) -> NDArray[np.complex128]:
    """The sum of the positions before each place, which may lie part-way into a sample."""
    whole = place.astype(np.intp)
    return trace.sums[whole] + (place - whole) * trace.position.take(whole, mode="clip")
