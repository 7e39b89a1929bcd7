"""The blind map: where people look on the other images, which is the floor for any model.

Each image has its own blind map, and so has each variant of a study and each study less one
subject. Reading them all point by point would take most of the gain's time. So a region is kept
as its signed corners, and its weight is their sum in a table of the map's running totals. Time is
in whole microseconds, which makes that exact in any order.
"""

from functools import cache, cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from gaze_platform.metrics.lattice import Sparse
from gaze_platform.metrics.region_index import RegionIndex
from gaze_platform.models.attention import LATTICE, lattice_spans, smallest_owners
from gaze_platform.settings.method import Quantize
from gaze_platform.stimuli.regions import Regions

CELLS = 64
_CELL_POINTS = LATTICE // CELLS
_SIGNS = np.array([1, -1, -1, 1], np.int32)
_IMAGES_AT_ONCE = 200


def cell_times(kept: pd.DataFrame, trials: int) -> Sparse:
    """A session's time in microseconds: a row per trial, a column per cell of relative position."""
    row, column = ((kept[name].to_numpy() * CELLS).astype(np.int32) for name in ("y_rel", "x_rel"))
    trial, cell = kept.trial.to_numpy(np.int32) - 1, row * CELLS + column
    # Most samples are in the cell of the one before, so merge those before sorting.
    runs = np.flatnonzero(np.diff(cell, prepend=-1) | np.diff(trial, prepend=-1))
    time_us = np.add.reduceat(np.rint(kept.duration_ms.to_numpy() * 1000).astype(np.int64), runs)
    return sparse.csr_array((time_us, (trial[runs], cell[runs])), shape=(trials, CELLS**2))


class BlindMaps:
    """The blind map of each image, from ``cell_times`` and the image of each of its rows."""

    def __init__(self, cells: Sparse, image: NDArray[np.intp], images: int) -> None:
        entries = (np.ones(len(image), np.int64), (image, np.arange(len(image))))
        self._by_image = sparse.csr_array(entries, shape=(images, len(image))) @ cells
        self.total = self._by_image.sum(axis=0).reshape(CELLS, CELLS)
        #: Per image, the time on it.
        self.own_us = self._by_image.sum(axis=1)

    @cached_property
    def _even(self) -> NDArray[np.int64]:
        return self._by_image[::2].sum(axis=0).reshape(CELLS, CELLS)

    def halves(self, image: int) -> list[NDArray[np.int64]]:
        """This image's blind map in two parts: that of every second image, and the rest."""
        halves = [self._even, self.total - self._even]
        halves[image % 2] = halves[image % 2] - self.own(image)
        return halves

    def own(self, image: int) -> NDArray[np.int64]:
        """The time in each cell on this image, which its blind map leaves out."""
        entries = slice(*self._by_image.indptr[image : image + 2])
        cells = np.zeros(CELLS**2, np.int64)
        cells[self._by_image.indices[entries]] = self._by_image.data[entries]
        return cells.reshape(CELLS, CELLS)


class BlindReader:
    """Gives blind maps to regions, exactly as ``MapReader`` gives any map."""

    def __init__(self, index: RegionIndex, rule: Quantize) -> None:
        groups = range(0, len(index.regions), _IMAGES_AT_ONCE)
        each = [_corners(index.regions[at : at + _IMAGES_AT_ONCE], rule) for at in groups]
        self._corners = sparse.vstack(each, "csr")
        self.index = index

    def weights(self, maps: BlindMaps) -> NDArray[np.int64]:
        """Per slot, the sum of its image's blind map over its lattice points."""
        corners = self._corners
        edges = corners.indptr[self.index.first_box].tolist()
        totals = _running_totals(maps.total).take(corners.indices)
        for image in np.flatnonzero(maps.own_us).tolist():
            entries = slice(edges[image], edges[image + 1])
            totals[entries] -= _running_totals(maps.own(image)).take(corners.indices[entries])
        terms = sparse.csr_array((corners.data, corners.indices, corners.indptr), corners.shape)
        terms.data = np.multiply(totals, corners.data, out=totals)
        return terms.sum(axis=1)[self.index.box]


class Blind:
    """The blind maps that some trials make, and their weights per slot.

    ``cells`` has each trial's ``cell_times``, and ``question`` its question.
    """

    def __init__(self, reader: BlindReader, cells: Sparse, question: NDArray[np.intp]) -> None:
        self._reader, self._cells, self._question = reader, cells, question
        index = reader.index
        self.maps = BlindMaps(cells, index.image[question], len(index.regions))
        self.weights = reader.weights(self.maps)

    def part(self, trials: NDArray[np.intp]) -> "Blind":
        """What some of the trials add."""
        return Blind(self._reader, self._cells[trials], self._question[trials])


def _running_totals(cells: NDArray[np.int64]) -> NDArray[np.int64]:
    totals = np.zeros((CELLS + 1, CELLS + 1), np.int64)
    cells.cumsum(axis=0).cumsum(axis=1, out=totals[1:, 1:])
    return totals


@cache
def _between_cells() -> Sparse:
    """Turns running totals over cells into running totals over the finer lattice."""
    apart = np.arange(LATTICE + 1)[:, None] - np.arange(CELLS + 1) * _CELL_POINTS
    along_axis = sparse.csr_array(np.maximum(_CELL_POINTS - np.abs(apart), 0).astype(np.int32))
    return sparse.kron(along_axis, along_axis, format="csr")


def _corners(images: list[Regions], rule: Quantize) -> Sparse:
    """A row per box, with the factors that give its sum from the running totals over the cells."""
    found = map(_corners_of_smallest if rule == "smallest" else _corners_of_boxes, images)
    region, vertex, sign = zip(*found, strict=True)
    first_box = np.cumsum([0, *map(len, images)])
    box = np.concatenate(region) + np.repeat(first_box[:-1], list(map(len, region)))
    entries = np.concatenate(sign), (box.astype(np.int32), np.concatenate(vertex).astype(np.int32))
    return sparse.csr_array(entries, shape=(first_box[-1], (LATTICE + 1) ** 2)) @ _between_cells()


def _corners_of_boxes(regions: Regions) -> tuple[np.ndarray, ...]:
    spans = lattice_spans(regions)
    vertices = spans[:, [0, 0, 1, 1]] * (LATTICE + 1) + spans[:, [2, 3, 2, 3]]
    return np.arange(len(spans)).repeat(4), vertices.ravel(), np.tile(_SIGNS, len(spans))


def _corners_of_smallest(regions: Regions) -> tuple[np.ndarray, ...]:
    """The corners of what is left of each box where smaller ones cover it."""
    owner = np.pad(smallest_owners(regions), 1, constant_values=len(regions))
    around = a, b, c, d = owner[:-1, :-1], owner[:-1, 1:], owner[1:, :-1], owner[1:, 1:]
    vertices = np.flatnonzero(((a != b) | (c != d)) & ((a != c) | (b != d)))
    at = np.divmod(vertices, LATTICE + 1)
    owners = np.concatenate([side[at] for side in around])
    real = owners < len(regions)
    return owners[real], np.tile(vertices, 4)[real], _SIGNS.repeat(len(vertices))[real]
