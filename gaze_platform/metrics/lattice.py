"""Gaze, maps and weights on one lattice of 32 × 32 cells of relative position."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import sparse

from gaze_platform.metrics.region_index import grid_of
from gaze_platform.models.attention import LATTICE, lattice_spans, on_lattice
from gaze_platform.stimuli.regions import Regions

SIDE = 32
CELLS = SIDE**2
#: The blur's standard deviation, as a share of the image's longer side.
BLUR = 0.03
Numbers = NDArray[np.intp]
#: A value per cell, row by row.
Cells = NDArray[np.float64]
#: A ``scipy.sparse.csr_array``, which has no type annotations.
Sparse = Any


def part_shares(
    kept: pd.DataFrame, trials: int, ends: Iterable[float], spans: np.ndarray | None = None
) -> Sparse:
    """A row per trial of a session: its shares of the cells, and then those in each time window.

    ``spans`` has the start and the end of each sample, on the axis of the windows' ``ends``. The
    default counts thirds of a trial's kept time. A sample in two windows is divided between them.
    """
    row, column = ((kept[name].to_numpy() * SIDE).astype(np.int32) for name in ("y_rel", "x_rel"))
    trial, cell = kept.trial.to_numpy(np.int32) - 1, row * SIDE + column
    runs = np.flatnonzero(np.diff(cell, prepend=-1) | np.diff(trial, prepend=-1))
    time = kept.duration_ms.to_numpy(float)
    if spans is None:
        totals = np.bincount(trial, time, trials)
        until = time.cumsum() - (totals.cumsum() - totals)[trial]
        spans = np.stack([until - time, until]) / totals[trial].clip(1e-12) * 3
    parts, rate = [], time / (spans[1] - spans[0]).clip(1e-12)
    for window in (None, *pairwise((-np.inf, *ends))):
        sums = np.add.reduceat(np.ptp(spans.clip(*window), 0) * rate if window else time, runs)
        own, sums = runs[sums > 1e-6], sums[sums > 1e-6]
        shares = sums / np.bincount(trial[own], sums)[trial[own]]
        parts.append(sparse.csr_array((shares, (trial[own], cell[own])), (trials, CELLS)))
    return sparse.hstack(parts, "csr")


@dataclass(frozen=True)
class TrialMaps:
    """The gaze of the used trials, in order of image, question and subject."""

    #: image_id, question_id, subject, and the columns that make groups. The index is their number.
    rows: pd.DataFrame
    #: A row per trial: its shares of the cells in all of its time, and then in each time window.
    parts: Sparse

    def __len__(self) -> int:
        return len(self.rows)

    def where(self, chosen: NDArray[np.bool_]) -> "TrialMaps":
        """Some of the trials. They keep their numbers; images and questions are counted anew."""
        return TrialMaps(self.rows[chosen], self.parts[np.flatnonzero(chosen)])

    @cached_property
    def whole(self) -> Sparse:
        """A row per trial: its shares of the cells over all of its time."""
        return self.parts[:, :CELLS]

    def by_question(self) -> dict[str, Cells]:
        """The mean of each question's trials."""
        rows = self.rows.groupby("question_id", sort=False).indices
        return {str(key): self.whole[own].mean(axis=0) for key, own in rows.items()}

    @cached_property
    def image(self) -> Numbers:
        return pd.factorize(self.rows.image_id)[0]

    @property
    def images(self) -> int:
        return int(self.image.max(initial=-1)) + 1

    @cached_property
    def question(self) -> Numbers:
        return pd.factorize(self.rows.question_id)[0]

    @cached_property
    def subject(self) -> Numbers:
        return pd.factorize(self.rows.subject, sort=True)[0]


def as_trial_maps(trials: pd.DataFrame, parts: Sparse) -> TrialMaps:
    """From used trials with their ``image_id``, and a row of shares for each.

    With ``min_gaze_ms = 0`` a used trial may have no gaze at all. It is left out.
    """
    rows = trials.reset_index(drop=True)[np.diff(parts.indptr) > 0]
    rows = rows.sort_values(["image_id", "question_id", "subject"])
    return TrialMaps(rows.reset_index(drop=True), parts[rows.index.to_numpy()])


def map_cells(cells: np.ndarray, side: int = SIDE) -> Cells:
    """A map over the whole image, read at the 256 × 256 points and averaged in blocks."""
    points = on_lattice(cells).astype(float)
    points /= points.max() or 1  # so that huge values cannot overflow their sum
    block = LATTICE // side
    return points.reshape(side, block, side, block).mean(axis=1).mean(axis=2).ravel()


def weight_cells(weights: np.ndarray, regions: Regions, side: int = SIDE) -> Cells:
    """Each region's weight, spread evenly over the points that its box holds."""
    return spreader(regions, side)(weights)


def spreader(regions: Regions, side: int = SIDE) -> Callable[[np.ndarray], Cells]:
    """``weight_cells`` for many sets of weights on the same regions."""
    top, bottom, left, right = lattice_spans(regions).T[:, :, None]
    edges = np.arange(0, LATTICE + 1, LATTICE // side)
    down, across = (
        np.diff(np.clip(edges, start, stop)) / np.maximum(stop - start, 1)
        for start, stop in ((top, bottom), (left, right))
    )
    return lambda weights: ((down.T * weights) @ across).ravel()


def region_cells(regions: Mapping[str, Regions]) -> dict[str, Cells]:
    """By image, where its boxes are. Empty for a grid, whose cells say nothing of a picture."""
    if all(map(grid_of, regions.values())):
        return {}
    return {image: weight_cells(np.ones(len(own)), own) for image, own in regions.items()}


@lru_cache(maxsize=256)
def _kernel(length: int, sigma: float) -> NDArray[np.float32]:
    """Shifted copies of a Gaussian, cut at four sigma and wrapped round twice the length."""
    offsets = np.arange(-int(4 * sigma + 0.5), int(4 * sigma + 0.5) + 1)
    bell = np.exp(-0.5 * (offsets / sigma) ** 2)
    wrapped = np.bincount(offsets % (2 * length), bell / bell.sum(), 2 * length)
    return sliding_window_view(np.tile(wrapped.astype(np.float32), 2), length)


def spreading(sources: NDArray[np.intp], length: int, sigma: float) -> NDArray[np.float32]:
    """Row i is what SciPy's ``gaussian_filter1d`` makes of a 1 at ``sources[i]``."""
    shifted = _kernel(length, sigma)
    return shifted[2 * length - sources] + shifted[sources + 1]


def smoothed(cells: np.ndarray, width: float, height: float) -> NDArray[np.float64]:
    """A square map under the blur of gaze, for a picture of this shape."""
    side = len(cells)
    sigmas = (BLUR * max(width, height) * side / length for length in (width, height))
    across, down = (spreading(np.arange(side), side, sigma) for sigma in sigmas)
    return down.T @ cells @ across
