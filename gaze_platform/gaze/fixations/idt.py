"""I-DT: the eye rests while its samples stay close together (Salvucci and Goldberg, 2000)."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d

from gaze_platform.gaze.fixations.noise import LONGEST_WINDOW_MS, MARGIN, Stretches, step_noise
from gaze_platform.gaze.fixations.trace import SLACK_MS, Spans, Trace
from gaze_platform.settings.filters import Idt

#: How far ahead a fixation's end is first sought; this changes the speed and no result.
_FIRST_REACH = 256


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
    stops = trace.bounds()[1]
    fits = np.arange(len(trace)) + window <= stops
    starts = np.flatnonzero(fits & (dispersion <= settings.dispersion_deg))

    found, candidate = [], 0
    while candidate < len(starts):
        first = starts[candidate]
        stop = first + _compact_length(sides[:, first : stops[first]], settings.dispersion_deg)
        found.append((first, stop - 1))
        candidate = int(starts.searchsorted(stop))
    return Spans(*np.array(found, np.intp).reshape(-1, 2).T)


def _compact_length(sides: np.ndarray, limit_deg: float) -> int:
    reach = _FIRST_REACH
    while True:
        dispersion = np.maximum.accumulate(sides[:, :reach], axis=1).sum(axis=0)
        length = int(dispersion.searchsorted(limit_deg, "right"))
        if length < reach:
            return length
        reach *= 4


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
