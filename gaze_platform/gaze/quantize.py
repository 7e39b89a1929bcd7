"""Giving the time of kept samples to the regions that hold them.

No sample is compared with every box. Along each axis, the edges of a trial's boxes cut the image
into strips, and each strip has a bit mask of the boxes that span it. The boxes that hold a sample
are then the AND of two masks, found by two binary searches.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gaze_platform.gaze.blocks import BLOCK_SIZE, map_blocks
from gaze_platform.gaze.trials import trial_edges
from gaze_platform.study.regions import Regions
from gaze_platform.study.settings.method import Quantize

#: Positions are whole millionths of a pixel, which is the method's rounding.
_MICRO = 1e6
_COLUMNS = {"trial": int, "patch": int, "region": int, "samples": int, "dwell_ms": float}
_NO_REGIONS = Regions(1, 1, np.empty((0, 4)))

#: Samples in groups: each group's key (its trial, then the words of its mask), samples and time.
_Groups = tuple[NDArray[np.uint64], NDArray[np.intp], NDArray[np.float64]]


def quantize(kept: pd.DataFrame, regions: Sequence[Regions | None], rule: Quantize) -> pd.DataFrame:
    """Time per trial and region: ``trial``, ``patch``, ``region``, ``samples`` and ``dwell_ms``.

    ``kept`` is as ``Filtered.kept``, and ``regions[i]`` belongs to trial i + 1. A patch is the
    samples of a trial that went to the same regions, so under ``all`` it may have several rows,
    and a sample can still be counted once.
    """
    shown = [_NO_REGIONS if each is None else each for each in regions]
    edges = trial_edges(kept, len(shown))
    columns = [kept[name].to_numpy() for name in ("trial", "x_rel", "y_rel", "duration_ms")]

    def in_block(start: int, stop: int) -> list[np.ndarray]:
        boxes = _Boxes(shown[start:stop], start + 1)
        step = BLOCK_SIZE * 16 // boxes.words  # bounds the memory of one long trial's masks
        runs = []
        for first in range(edges[start], edges[stop], step):
            rows = slice(first, min(first + step, edges[stop]))
            runs.append(boxes.runs(*(column[rows] for column in columns)))
        return boxes.dwell(runs, rule) if runs else []

    # The strips of an image with many boxes take more room than its samples.
    strips = np.array([len(each.boxes) for each in shown], np.intp) ** 2 // 32
    blocks = [block for block in map_blocks(in_block, np.diff(edges) + strips) if block]
    if not blocks:
        return pd.DataFrame(columns=list(_COLUMNS)).astype(_COLUMNS)
    table = dict(zip(_COLUMNS, map(np.concatenate, zip(*blocks, strict=True)), strict=True))
    starts_patch = np.diff(table["patch"], prepend=-1) | np.diff(table["trial"], prepend=0)
    return pd.DataFrame(table | {"patch": np.cumsum(starts_patch != 0) - 1}, copy=False)


class _Boxes:
    """The boxes of consecutive trials. A trial's bits go by area and then by number."""

    def __init__(self, regions: Sequence[Regions], first_trial: int) -> None:
        counts = np.array([len(each.boxes) for each in regions])
        corners = np.concatenate([each.boxes for each in regions])
        owner = np.repeat(np.arange(len(regions)), counts)
        self._first_trial, self._first_box = first_trial, np.cumsum(counts) - counts
        self._bit = np.arange(len(corners)) - self._first_box[owner]
        self.words = int(counts.max()) // 64 + 1

        areas = np.full((len(regions), counts.max()), np.inf)
        areas[owner, self._bit] = replace(_NO_REGIONS, boxes=corners).areas
        self._number = np.argsort(areas, axis=1, kind="stable")
        corners = corners.take(self._first_box[owner] + self._number[owner, self._bit], axis=0)

        sizes = np.array([(each.width, each.height) for each in regions], float)
        self._axes = [
            self._strips(corners[:, axis::2].T, sizes[owner, axis], owner) for axis in (0, 1)
        ]

    def _strips(
        self, edges_px: NDArray[np.float64], size_px: NDArray[np.float64], owner: np.ndarray
    ) -> tuple[NDArray[np.float64], NDArray[np.uint64]]:
        """The boxes' edges on one axis, sorted, and the mask of the strip before each and after.

        The images lie side by side: trial i's runs from 2i to 2i + 1. Rather than round every
        sample, each edge moves to where positions begin to round to it or past it.
        """
        edges_px = np.clip(edges_px, -1, size_px + 1)
        micro = np.rint(edges_px * _MICRO)
        micro += micro / _MICRO < edges_px
        places = (np.clip((micro - 0.5) / _MICRO / size_px, -0.5, 1.25) + 2 * owner).ravel()
        order = np.argsort(places)
        bits = np.zeros((len(owner), self.words), np.uint64)
        bits[np.arange(len(owner)), self._bit >> 6] = np.uint64(1) << (self._bit & 63).astype("u8")
        masks = np.zeros((len(places) + 1, self.words), np.uint64)
        np.bitwise_xor.accumulate(bits.take(order, axis=0, mode="wrap"), out=masks[1:])
        return places[order], masks

    def runs(
        self, trial: np.ndarray, x_rel: np.ndarray, y_rel: np.ndarray, duration_ms: np.ndarray
    ) -> _Groups:
        """Group neighbouring samples that the same boxes hold."""
        offset = 2.0 * (trial - self._first_trial)
        in_x, in_y = (
            masks.take(places.searchsorted(position + offset, "right"), axis=0)
            for (places, masks), position in zip(self._axes, (x_rel, y_rel), strict=True)
        )
        holding = in_x & in_y
        first = _changes([trial, *holding.T])
        keys = np.column_stack([trial[first].astype(np.uint64), holding[first]])
        return keys, np.diff(first, append=len(trial)), np.add.reduceat(duration_ms, first)

    def dwell(self, runs: list[_Groups], rule: Quantize) -> list[np.ndarray]:
        """The columns of ``quantize``'s table, from the runs of all these trials."""
        keys, samples, dwell_ms = map(np.concatenate, zip(*runs, strict=True))
        if rule == "smallest":  # keep the lowest bit
            masks = keys[:, 1:]
            masks &= -masks
            masks[:, 1:][np.logical_or.accumulate(masks[:, :-1] != 0, axis=1)] = 0
        order = np.lexsort(keys.T[::-1])
        first = _changes(list(keys[order].T))
        patches = keys[order[first]]
        bits = np.unpackbits(patches[:, 1:].astype("<u8").view(np.uint8), bitorder="little")
        patch, bit = np.divmod(np.flatnonzero(bits.view(bool)), 64 * self.words)
        trial = patches[patch, 0].astype(np.int64)
        totals = [np.add.reduceat(values[order], first)[patch] for values in (samples, dwell_ms)]
        return [trial, patch, self._number[trial - self._first_trial, bit], *totals]


def _changes(columns: list[np.ndarray]) -> NDArray[np.intp]:
    """The first row, and each that differs from the one before."""
    changed = np.zeros(len(columns[0]), bool)
    changed[0] = True
    for column in columns:
        changed[1:] |= column[1:] != column[:-1]
    return np.flatnonzero(changed)
