"""Gaze as the filters see it: samples in degrees, in unbroken segments, and their noise."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gaze_platform.settings.method import Screen

#: Six intervals of 10 ms must count as 60 ms, even between stamps in seconds since 1970.
SLACK_MS = 0.01
#: Gaussian noise in two dimensions exceeds four times its median size only once in 2¹⁶ samples.
MARGIN = 4
#: A longer window could hold a whole short fixation and the saccades on both sides of it.
LONGEST_WINDOW_MS = 80
#: Long enough for fixations to fill most of it, so that medians ignore the saccades.
_STRETCH_MS = 1000
#: A stretch's median is taken over this many evenly spread samples, which gives it to within about
#: 10%.
_PICKS = 63


class Spans(NamedTuple):
    """Runs of samples, in time order, each from its ``first`` to its ``last`` inclusive."""

    first: NDArray[np.intp]
    last: NDArray[np.intp]

    def where(self, chosen: NDArray[np.bool_]) -> "Spans":
        return Spans(self.first[chosen], self.last[chosen])


@dataclass(frozen=True)
class Trace:
    """Samples with a position, in degrees as ``x + iy``; ``rows`` are their places in the input.

    Segment ``i`` is the samples from ``edges[i]`` up to ``edges[i + 1]``, and has two or more.
    No window and no fixation reaches from one segment into another. ``trial_edges`` are those of
    the edges that lie between trials or at an end.
    """

    rows: NDArray[np.intp]
    time_s: NDArray[np.float64]
    position: NDArray[np.complex64]
    edges: NDArray[np.intp]
    trial_edges: NDArray[np.intp]
    interval_ms: float

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def sums(self) -> NDArray[np.complex128]:
        """The sum of the positions before each sample, and then of all."""
        sums = np.empty(len(self) + 1, np.complex128)
        sums[0], sums[1:] = 0, self.position
        return np.cumsum(sums, out=sums)

    def centres(self, spans: Spans) -> NDArray[np.complex128]:
        stop = spans.last + 1
        return (self.sums[stop] - self.sums[spans.first]) / (stop - spans.first)

    def durations_ms(self, spans: Spans) -> NDArray[np.float64]:
        """From each span's first sample to the end of its last."""
        return (self.time_s[spans.last] - self.time_s[spans.first]) * 1000 + self.interval_ms

    def segment_of(self, samples: NDArray[np.intp]) -> NDArray[np.intp]:
        return np.searchsorted(self.edges, samples, "right") - 1

    def bounds(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """For every sample, where its segment starts and stops."""
        lengths = np.diff(self.edges)
        return np.repeat(self.edges[:-1], lengths), np.repeat(self.edges[1:], lengths)


def to_degrees(
    x_share: NDArray[np.float64], y_share: NDArray[np.float64], screen: Screen
) -> NDArray[np.complex64]:
    """Angles from the screen's centre as ``x + iy``, for eyes straight in front of that centre.

    The shares run from 0 to 1 over the screen. As complex numbers, positions add and average like
    vectors, and ``abs`` of a difference is a distance. Single precision gives 0.00001°.
    """
    sizes = screen.width_cm / screen.distance_cm, screen.height_cm / screen.distance_cm
    tangents = np.column_stack([(x_share - 0.5) * sizes[0], (y_share - 0.5) * sizes[1]])
    with np.errstate(over="ignore"):  # a position too far off for single precision is at 90°
        return (np.arctan(tangents, dtype=np.float32) * (180 / np.pi)).view(np.complex64).ravel()


def bridge_gaps(
    trial_starts: NDArray[np.intp],
    time_s: NDArray[np.float64],
    position: NDArray[np.complex64],
    interval_ms: float,
    max_gap_ms: float,
) -> Trace:
    """Close up the gaps of ``max_gap_ms`` or less, and end a segment at each longer one.

    Lost samples and missing rows are the same thing here. The samples on either side of a short
    gap become neighbours. Drawing a line between them instead would spread a saccade over the
    gap, and could slow it below the threshold.
    """
    # An interval that is less than half too long is the clock's jitter, not a lost sample.
    longest_s = (interval_ms + max(max_gap_ms + SLACK_MS, interval_ms / 2)) / 1000
    seen = ~np.isnan(position)
    rows, stamps = np.flatnonzero(seen), time_s[seen]
    cut = np.ones(len(rows) + 1, bool)
    cut[1:-1] = stamps[1:] - stamps[:-1] > longest_s
    cut[rows.searchsorted(trial_starts)] = True
    alone = cut[:-1] & cut[1:]
    if alone.any():
        seen[rows[alone]] = False
        rows, stamps, cut = np.flatnonzero(seen), time_s[seen], cut[np.append(~alone, True)]
    trial_edges = np.unique(np.append(rows.searchsorted(trial_starts), len(rows)))
    return Trace(rows, stamps, position[seen], np.flatnonzero(cut), trial_edges, interval_ms)


class Stretches:
    """Each trial's samples, in equal parts of one to two seconds; a shorter trial is one part.

    Noise is measured in each, as it changes with the head's position. Stretch ``i`` is the samples
    from ``edges[i]`` up to ``edges[i + 1]``.
    """

    def __init__(self, trace: Trace) -> None:
        starts, counts = trace.trial_edges[:-1], np.diff(trace.trial_edges)
        parts = np.clip(counts * trace.interval_ms // _STRETCH_MS, 1, counts).astype(np.intp)
        trial = np.repeat(np.arange(len(parts)), parts)
        part = np.arange(len(trial)) - (np.cumsum(parts) - parts)[trial]
        first = starts[trial] + part * counts[trial] // parts[trial]
        self.edges = np.append(first, len(trace))
        self._lengths = np.diff(self.edges)
        shares = (np.arange(_PICKS) + 0.5) / _PICKS
        self._picks = first[:, None] + (self._lengths[:, None] * shares).astype(np.intp)

    def scatter(self, vectors: NDArray[np.complex64]) -> NDArray[np.float64]:
        """Per stretch, the median distance of the samples' vectors from their median vector.

        A steady movement shifts all the vectors alike, and so does not pass for noise.
        """
        picked = vectors[self._picks]
        picked -= (_medians(picked.real) + 1j * _medians(picked.imag))[:, None]
        return _medians(np.abs(picked)).astype(float)

    def per_sample(self, values: np.ndarray) -> np.ndarray:
        return np.repeat(values, self._lengths)


def step_noise(trace: Trace, stretches: Stretches) -> NDArray[np.float64]:
    """Per stretch, the median step in degrees that noise makes from one sample to the next."""
    steps = np.empty_like(trace.position)
    np.subtract(trace.position[1:], trace.position[:-1], out=steps[1:])
    steps[trace.edges[:-1]] = steps[trace.edges[:-1] + 1]
    return stretches.scatter(steps)


def _medians(rows: np.ndarray) -> np.ndarray:
    # On short rows, NumPy's vectorised sort is several times faster than its median.
    return np.sort(rows, axis=1)[:, _PICKS // 2]
