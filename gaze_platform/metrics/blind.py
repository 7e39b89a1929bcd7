"""The blind map: where people look on the other images, which is the floor for any model.

Each image has its own blind map, and so has each variant of a study and each study less one
subject. Reading them all point by point would take most of the verdict's time. So a region is kept
as its signed corners, and its weight is their sum in a table of the map's running totals. Time is
in whole microseconds, which makes that exact in any order.
"""

from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from gaze_platform.metrics.layout import Layout
from gaze_platform.models.attention import LATTICE
from gaze_platform.study.regions import Regions
from gaze_platform.study.settings.method import Quantize

CELLS = 64
_CELL_POINTS = LATTICE // CELLS
_SIGNS = np.array([1, -1, -1, 1])


def cell_times(kept: pd.DataFrame) -> pd.DataFrame:
    """A session's ``time_us`` per ``trial`` and ``cell`` of relative position."""
    row, column = ((kept[name].to_numpy() * CELLS).astype(np.int64) for name in ("y_rel", "x_rel"))
    keys = (kept.trial.to_numpy(np.int64) * CELLS + row) * CELLS + column
    # Most samples are in the cell of the one before, so merge those before sorting.
    runs = np.flatnonzero(np.diff(keys, prepend=-1))
    run_us = np.add.reduceat(np.rint(kept.duration_ms.to_numpy() * 1000), runs)
    keys, merged = np.unique(keys[runs], return_inverse=True)
    return pd.DataFrame(
        {
            "trial": (keys // CELLS**2).astype(np.int32),
            "cell": (keys % CELLS**2).astype(np.int16),
            "time_us": np.bincount(merged, run_us, len(keys)).astype(np.int64),
        }
    )


def viewer_of(trials: np.ndarray, rows: NDArray[np.intp], viewers: pd.DataFrame) -> np.ndarray:
    """For each trial number, which of one session's ``rows`` of ``viewers`` it is; or else -1."""
    used = viewers.trial.to_numpy(np.intp)[rows]
    lookup = np.full(max(trials.max(initial=0), used.max()) + 1, -1, np.int32)
    lookup[used] = rows
    return lookup[trials]


def viewer_cells(viewers: pd.DataFrame, sessions: Iterable[tuple[object, pd.DataFrame]]) -> Any:
    """A sparse matrix of time, used trials by cells, from each session's ``cell_times``."""
    rows_of = viewers.groupby("session").indices
    parts = [(np.empty(0, np.int64), np.empty(0, np.int32), np.empty(0, np.int16))]
    for session, cells in sessions:
        if session in rows_of:
            viewer = viewer_of(cells.trial.to_numpy(), rows_of[session], viewers)
            used = viewer >= 0
            parts.append(
                (cells.time_us.to_numpy()[used], viewer[used], cells.cell.to_numpy()[used])
            )
    time_us, viewer, cell = (np.concatenate(column) for column in zip(*parts, strict=True))
    return sparse.csr_array((time_us, (viewer, cell)), shape=(len(viewers), CELLS**2))


class BlindMaps:
    """The blind map of each image, from ``viewer_cells`` and the image of each of its rows."""

    def __init__(self, cells: Any, image: NDArray[np.intp], images: int) -> None:
        entries = (np.ones(len(image), np.int64), (image, np.arange(len(image))))
        self._by_image = sparse.csr_array(entries, shape=(images, len(image))) @ cells
        self.total = self._by_image.sum(axis=0).reshape(CELLS, CELLS)
        #: Per image: the time on it, and the time on all others.
        self.own_us = self._by_image.sum(axis=1)
        self.others_us = self.own_us.sum() - self.own_us

    def own(self, image: int) -> NDArray[np.int64]:
        """The time in each cell on this image, which its blind map leaves out."""
        entries = slice(*self._by_image.indptr[image : image + 2])
        cells = np.zeros(CELLS**2, np.int64)
        cells[self._by_image.indices[entries]] = self._by_image.data[entries]
        return cells.reshape(CELLS, CELLS)


class BlindReader:
    """Gives blind maps to regions, exactly as ``MapReader`` gives any map."""

    def __init__(self, layout: Layout, rule: Quantize) -> None:
        find = _corners_of_smallest if rule == "smallest" else _corners_of_boxes
        found = [find(regions) for regions in layout.regions]
        region, vertex, sign = (np.concatenate(column) for column in zip(*found, strict=True))
        box = region + np.repeat(layout.first_box[:-1], [len(part[0]) for part in found])
        shape = (layout.first_box[-1], (LATTICE + 1) ** 2)
        self._corners = sparse.csr_array((sign, (box, vertex)), shape=shape) @ _between_cells()
        self.layout = layout

    def weights(self, maps: BlindMaps) -> NDArray[np.int64]:
        """Per slot, the sum of its image's blind map over its lattice points."""
        corners = self._corners
        edges = corners.indptr[self.layout.first_box].tolist()
        totals = _running_totals(maps.total).take(corners.indices)
        for image in np.flatnonzero(maps.own_us).tolist():
            entries = slice(edges[image], edges[image + 1])
            totals[entries] -= _running_totals(maps.own(image)).take(corners.indices[entries])
        terms = sparse.csr_array((corners.data, corners.indices, corners.indptr), corners.shape)
        terms.data = totals * corners.data
        return terms.sum(axis=1)[self.layout.box]


def _running_totals(cells: NDArray[np.int64]) -> NDArray[np.int64]:
    totals = np.zeros((CELLS + 1, CELLS + 1), np.int64)
    cells.cumsum(axis=0).cumsum(axis=1, out=totals[1:, 1:])
    return totals


@cache
def _between_cells() -> Any:
    """Turns running totals over cells into running totals over the finer lattice."""
    apart = np.arange(LATTICE + 1)[:, None] - np.arange(CELLS + 1) * _CELL_POINTS
    along_axis = sparse.csr_array(np.maximum(_CELL_POINTS - np.abs(apart), 0))
    return sparse.kron(along_axis, along_axis, format="csr")


def _spans(regions: Regions) -> NDArray[np.intp]:
    """Each box as the lattice's rows and columns that it holds: top, bottom, left, right."""
    centres = (np.arange(LATTICE) + 0.5) / LATTICE
    rows = np.searchsorted(np.round(centres * regions.height, 6), regions.boxes[:, 1::2])
    columns = np.searchsorted(np.round(centres * regions.width, 6), regions.boxes[:, ::2])
    return np.hstack([rows, columns])


def _corners_of_boxes(regions: Regions) -> tuple[np.ndarray, ...]:
    spans = _spans(regions)
    vertices = spans[:, [0, 0, 1, 1]] * (LATTICE + 1) + spans[:, [2, 3, 2, 3]]
    return np.arange(len(spans)).repeat(4), vertices.ravel(), np.tile(_SIGNS, len(spans))


def _corners_of_smallest(regions: Regions) -> tuple[np.ndarray, ...]:
    """The corners of what is left of each box where smaller ones cover it."""
    owner = np.full((LATTICE + 2, LATTICE + 2), -1, np.int16)
    spans = (_spans(regions) + 1).tolist()
    for region in np.argsort(regions.areas, kind="stable")[::-1].tolist():
        top, bottom, left, right = spans[region]
        owner[top:bottom, left:right] = region
    around = a, b, c, d = owner[:-1, :-1], owner[:-1, 1:], owner[1:, :-1], owner[1:, 1:]
    vertices = np.flatnonzero(((a != b) | (c != d)) & ((a != c) | (b != d)))
    at = np.divmod(vertices, LATTICE + 1)
    owners = np.concatenate([side[at] for side in around])
    real = owners >= 0
    return owners[real], np.tile(vertices, 4)[real], _SIGNS.repeat(len(vertices))[real]
