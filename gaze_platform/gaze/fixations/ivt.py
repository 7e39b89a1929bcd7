"""I-VT: the eye rests while it moves slower than a threshold (Salvucci and Goldberg, 2000)."""

import numpy as np
from numpy.typing import NDArray

from gaze_platform.gaze.fixations.noise import LONGEST_WINDOW_MS, MARGIN, Stretches, step_noise
from gaze_platform.gaze.fixations.trace import Spans, Trace
from gaze_platform.study.settings.filters import Ivt

#: Noise may raise the threshold this many times. Beyond that there is no signal to keep.
_MOST_RAISED = 2


def slow_spans(trace: Trace, settings: Ivt) -> Spans:
    """The runs of samples that the eye reached slowly.

    Where it is noisy, the window widens until noise alone should stay below the threshold. Noise
    that averaging does not remove then raises the threshold.
    """
    threshold = settings.velocity_deg_per_s
    shortest, longest = (
        max(window_ms / 2 / trace.interval_ms, 1)
        for window_ms in (settings.window_ms, max(settings.window_ms, LONGEST_WINDOW_MS))
    )
    if not settings.adapt_to_noise:
        return _runs(trace, np.abs(_velocities(trace, shortest)) < threshold)
    stretches = Stretches(trace)
    noise_deg_per_s = step_noise(trace, stretches) * 1000 / trace.interval_ms
    # Means of k samples are √k times steadier and lie k times further apart in time.
    half = np.clip((MARGIN * noise_deg_per_s / threshold) ** (2 / 3), shortest, longest)
    velocities = _velocities(trace, stretches.per_sample(half))
    raised = np.clip(MARGIN * stretches.scatter(velocities), threshold, _MOST_RAISED * threshold)
    return _runs(trace, np.abs(velocities) < stretches.per_sample(raised))


def _velocities(trace: Trace, half: NDArray[np.float64] | float) -> NDArray[np.complex128]:
    """Degrees per second, from the mean of ``half`` samples before each to ``half`` from it on.

    Time is counted in the file's intervals, so jitter in the stamps makes no speed. Near the end
    of a segment, a sample takes the velocity of the nearest window that fits.
    """
    start, stop = trace.bounds()
    half = np.minimum(half, (stop - start) // 2)
    reach = np.ceil(half).astype(np.intp)
    middle = np.clip(np.arange(len(trace)), start + reach, stop - reach)
    change = trace.sum_before(middle + half) + trace.sum_before(middle - half)
    change -= 2 * trace.sum_before(middle)
    # What that would be at one degree per sample, with the outermost samples counted in part.
    unit_change = half**2 + (reach - half) * (half + 1 - reach)
    return change * (1000 / trace.interval_ms / unit_change)


def _runs(trace: Trace, slow: NDArray[np.bool_]) -> Spans:
    joined = np.zeros(len(trace) + 1, bool)
    joined[1:-1] = slow[:-1] & slow[1:]
    joined[trace.edges] = False
    spans = Spans(np.flatnonzero(slow & ~joined[:-1]), np.flatnonzero(slow & ~joined[1:]))
    return _with_repeats(trace, spans)


def _with_repeats(trace: Trace, spans: Spans) -> Spans:
    """Extend each span over neighbours with exactly the position of its first or last sample.

    A mouse or a simulation jumps from spot to spot, and a window smears that jump over samples
    that did not move at all.
    """
    moved = np.ones(len(trace) + 1, bool)
    moved[1:-1] = trace.position[1:] != trace.position[:-1]
    moved[trace.edges] = True
    moves = np.flatnonzero(moved)
    last = moves[np.searchsorted(moves, spans.last, "right")] - 1
    last[:-1] = np.minimum(last[:-1], spans.first[1:] - 1)
    first = moves[np.searchsorted(moves, spans.first, "right") - 1]
    first[1:] = np.maximum(first[1:], last[:-1] + 1)
    return Spans(first, last)
