"""Gaze as the filters see it: the samples with a position, in unbroken segments."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

#: Six intervals of 10 ms must count as 60 ms, even between stamps in seconds since 1970.
SLACK_MS = 0.01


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
    No window and no fixation reaches from one segment into another.
    """

    rows: NDArray[np.intp]
    trial: NDArray[np.int64]
    time_s: NDArray[np.float64]
    position: NDArray[np.complex128]
    edges: NDArray[np.intp]
    interval_ms: float

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def _sums(self) -> NDArray[np.complex128]:
        sums = np.zeros(len(self) + 1, np.complex128)
        np.cumsum(self.position, out=sums[1:])
        return sums

    def sum_before(self, place: np.ndarray) -> NDArray[np.complex128]:
        """The sum of the positions before each place. A place may lie part-way into a sample."""
        if place.dtype.kind == "i":
            return self._sums[place]
        whole = place.astype(np.intp)
        return self._sums[whole] + (place - whole) * self.position.take(whole, mode="clip")

    def centres(self, spans: Spans) -> NDArray[np.complex128]:
        stop = spans.last + 1
        return (self.sum_before(stop) - self.sum_before(spans.first)) / (stop - spans.first)

    def durations_ms(self, spans: Spans) -> NDArray[np.float64]:
        """From each span's first sample to the end of its last."""
        return (self.time_s[spans.last] - self.time_s[spans.first]) * 1000 + self.interval_ms

    def segment_of(self, samples: NDArray[np.intp]) -> NDArray[np.intp]:
        return np.searchsorted(self.edges, samples, "right") - 1

    def bounds(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """For every sample, where its segment starts and stops."""
        lengths = np.diff(self.edges)
        return np.repeat(self.edges[:-1], lengths), np.repeat(self.edges[1:], lengths)


def bridge_gaps(
    trial: NDArray[np.int64],
    time_s: NDArray[np.float64],
    position: NDArray[np.complex128],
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
    rows = np.flatnonzero(~np.isnan(position))
    cut = np.ones(len(rows) + 1, bool)
    cut[1:-1] = (np.diff(time_s[rows]) > longest_s) | (np.diff(trial[rows]) != 0)
    alone = cut[:-1] & cut[1:]
    if alone.any():
        rows, cut = rows[~alone], cut[np.append(~alone, True)]
    return Trace(rows, trial[rows], time_s[rows], position[rows], np.flatnonzero(cut), interval_ms)
