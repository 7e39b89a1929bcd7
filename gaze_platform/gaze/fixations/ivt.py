"""I-VT: the eye rests while it moves slower than a threshold (Salvucci and Goldberg, 2000)."""

import numpy as np
from numpy.typing import NDArray

from gaze_platform.gaze.fixations.trace import (
    LONGEST_WINDOW_MS,
    MARGIN,
    Spans,
    Stretches,
    Trace,
    step_noise,
)
from gaze_platform.settings.method import Ivt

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
        velocities = _velocities(trace, np.array([0, len(trace)]), np.array([shortest]))
        return _runs(trace, np.abs(velocities) < threshold)
    stretches = Stretches(trace)
    noise_deg_per_s = step_noise(trace, stretches) * 1000 / trace.interval_ms
    # Means of k samples are √k times steadier and lie k times further apart in time.
    halves = np.clip((MARGIN * noise_deg_per_s / threshold) ** (2 / 3), shortest, longest)
    velocities = _velocities(trace, stretches.edges, halves)
    raised = np.clip(MARGIN * stretches.scatter(velocities), threshold, _MOST_RAISED * threshold)
    return _runs(trace, np.abs(velocities) < stretches.per_sample(raised.astype(np.float32)))


def _velocities(
    trace: Trace, edges: NDArray[np.intp], halves: NDArray[np.float64]
) -> NDArray[np.complex64]:
    """Degrees per second, from the mean of half a window before each sample to half from it on.

    From ``edges[i]`` to the next edge, half a window is ``halves[i]`` samples, of which the
    outermost may count in part. Time is counted in the file's intervals, so jitter in the stamps
    makes no speed. Near the end of a segment, a sample takes the nearest window that fits.
    """
    # Within a part, neither the window nor the segment changes.
    parts = np.union1d(edges, trace.edges)
    segment, lengths = trace.segment_of(parts[:-1]), np.diff(parts)
    start, stop = trace.edges[segment], trace.edges[segment + 1]
    half = np.minimum(halves[edges.searchsorted(parts[:-1], "right") - 1], (stop - start) // 2)
    inner = np.ceil(half).astype(np.intp) - 1
    outer_share = half - inner
    # The difference between the two half windows' sums if the eye moved at one degree per second.
    unit = (inner**2 + outer_share * (2 * inner + 1)) * trace.interval_ms / 1000

    middle = np.arange(len(trace))
    np.maximum(middle, np.repeat(start + inner + 1, lengths), out=middle)
    np.minimum(middle, np.repeat(stop - inner - 1, lengths), out=middle)
    reach = np.repeat(inner, lengths)
    after, before = middle + reach, middle - reach
    # Every index is in range. Clipping only spares NumPy the slower check that it is.
    change = trace.position.take(after, mode="clip")
    change -= trace.position.take(before - 1, mode="clip")
    change *= np.repeat(outer_share.astype(np.complex64), lengths)
    if inner.any():
        between, centre = (trace.sums.take(rows, mode="clip") for rows in (after, middle))
        between += trace.sums.take(before, mode="clip")
        centre += centre
        between -= centre
        change += between.astype(np.complex64)
    change *= np.repeat((1 / unit).astype(np.complex64), lengths)
    return change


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
    if moved[spans.first].all() and moved[spans.last + 1].all():
        return spans
    moves = np.flatnonzero(moved)
    last = moves[np.searchsorted(moves, spans.last, "right")] - 1
    last[:-1] = np.minimum(last[:-1], spans.first[1:] - 1)
    first = moves[np.searchsorted(moves, spans.first, "right") - 1]
    first[1:] = np.maximum(first[1:], last[:-1] + 1)
    return Spans(first, last)
