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


def distinct(places: NDArray[np.intp]) -> NDArray[np.intp]:
    """``np.unique`` for indices. Its hashing is slower than a sort on arrays this short."""
    places = np.sort(places)
    return places[np.diff(places, prepend=-1) > 0]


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
    trial_edges = distinct(np.append(rows.searchsorted(trial_starts), len(rows)))
    return Trace(rows, stamps, position[seen], np.flatnonzero(cut), trial_edges, interval_ms)
