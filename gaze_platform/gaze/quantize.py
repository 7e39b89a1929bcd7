"""Giving the time of kept samples to the regions that hold them.

No sample is compared with every box. Along each axis, the edges of a trial's boxes cut the image
into strips, and each strip has a bit mask of the boxes that span it. The boxes that hold a sample
are then the AND of two masks, one for each axis.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gaze_platform.gaze.blocks import BLOCK_SIZE, map_blocks
from gaze_platform.gaze.trials import trial_edges
from gaze_platform.settings.method import Quantize
from gaze_platform.stimuli.regions import Regions

#: The method rounds positions to millionths of a pixel.
_MICRO = 1e6
_COLUMNS = {"trial": int, "patch": int, "region": int, "samples": int, "dwell_ms": float}
_NO_REGIONS = Regions(1, 1, np.empty((0, 4)))

#: For each sample: the index of its trial in the block, the mask of the boxes that hold it, and its
#: duration.
_Samples = tuple[NDArray[np.intp], NDArray[np.uint64], NDArray[np.float64]]


def quantize(kept: pd.DataFrame, regions: Sequence[Regions | None], rule: Quantize) -> pd.DataFrame:
    """Time per trial and region: ``trial``, ``patch``, ``region``, ``samples`` and ``dwell_ms``.

    ``kept`` is as ``Filtered.kept``, and ``regions[i]`` belongs to trial i + 1. A patch is the
    samples of a trial that went to the same regions, so under ``all`` it may have several rows,
    and a sample can still be counted once.
    """
    shown = [_NO_REGIONS if each is None else each for each in regions]
    edges = trial_edges(kept, len(shown))
    trial, x_rel, y_rel, duration_ms = (
        kept[name].to_numpy() for name in ("trial", "x_rel", "y_rel", "duration_ms")
    )

    def in_block(block: slice) -> list[np.ndarray]:
        start, stop = block.start, block.stop
        if edges[start] == edges[stop]:
            return []
        boxes = _Boxes(shown[block])
        step = BLOCK_SIZE * 16 // boxes.words  # bounds the memory of one long trial's masks

        def batches() -> Iterable[_Samples]:
            for first in range(edges[start], edges[stop], step):
                rows = slice(first, min(first + step, edges[stop]))
                owner = trial[rows] - (start + 1)
                yield owner, boxes.holding(owner, x_rel[rows], y_rel[rows]), duration_ms[rows]

        owner, patch, bit, *totals = (
            _to_smallest(batches(), stop - start, boxes.words)
            if rule == "smallest"
            else _to_all(batches(), boxes.words)
        )
        return [owner + start + 1, patch, boxes.numbers[owner, bit], *totals]

    # The masks of an image with many boxes take more memory than its samples, so they count towards
    # the size of a block.
    strips = np.array([len(each.boxes) for each in shown], np.intp) ** 2 // 32
    blocks = [block for block in map_blocks(in_block, np.diff(edges) + strips) if block]
    if not blocks:
        return pd.DataFrame(columns=list(_COLUMNS)).astype(_COLUMNS)
    table = dict(zip(_COLUMNS, map(np.concatenate, zip(*blocks, strict=True)), strict=True))
    starts_patch = np.diff(table["patch"], prepend=-1) | np.diff(table["trial"], prepend=0)
    return pd.DataFrame(table | {"patch": np.cumsum(starts_patch != 0) - 1}, copy=False)


class _Boxes:
    """The boxes of consecutive trials, as bit masks.

    Within a trial, bit 0 is the smallest box, and boxes of one area are in order of their numbers.
    ``numbers[trial, bit]`` is a box's region number. A mask has ``words`` 64-bit words.
    """

    def __init__(self, regions: Sequence[Regions]) -> None:
        counts = np.array([len(each.boxes) for each in regions])
        corners = np.concatenate([each.boxes for each in regions])
        owner = np.repeat(np.arange(len(regions)), counts)
        first_box = (np.cumsum(counts) - counts)[owner]
        self._bit = np.arange(len(corners)) - first_box
        self.words = int(counts.max()) // 64 + 1

        areas = np.full((len(regions), counts.max()), np.inf)
        areas[owner, self._bit] = replace(_NO_REGIONS, boxes=corners).areas
        self.numbers = np.argsort(areas, axis=1, kind="stable")
        corners = corners.T.take(first_box + self.numbers[owner, self._bit], axis=1)

        sizes = np.array([(each.width, each.height) for each in regions], float)
        self._axes = [self._strips(corners[axis::2], sizes[owner, axis], owner) for axis in (0, 1)]

    def _strips(
        self, edges_px: NDArray[np.float64], size_px: NDArray[np.float64], owner: np.ndarray
    ) -> tuple[NDArray[np.float64], NDArray[np.uint64]]:
        """Where each strip of one axis starts, in order, and the mask of the boxes that span it.

        To search all trials at once, their images are laid side by side: trial i's runs from 2i to
        2i + 1. Samples are not rounded one by one. Instead, each edge is moved down to the lowest
        position that would round to it.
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
        return np.append(-1, places[order]), masks

    def holding(self, owner: np.ndarray, x_rel: np.ndarray, y_rel: np.ndarray) -> np.ndarray:
        """For each sample, the words of the mask of the boxes that hold it."""
        offset = 2.0 * owner
        in_x, in_y = (
            masks.take(_strip_of(position + offset, starts), axis=0, mode="clip")
            for (starts, masks), position in zip(self._axes, (x_rel, y_rel), strict=True)
        )
        return in_x & in_y


def _strip_of(positions: NDArray[np.float64], starts: NDArray[np.float64]) -> NDArray[np.intp]:
    """The last of the sorted ``starts`` that is at or before each position.

    ``np.interp`` begins each search where the last one ended. A sample mostly lies in the same
    strip as the one before it, so that is several times faster than ``searchsorted``.
    """
    strip = np.interp(positions, starts, np.arange(len(starts), dtype=float)).astype(np.intp)
    strip -= starts.take(strip, mode="clip") > positions  # where it was rounded up to the next
    return strip


def _to_smallest(batches: Iterable[_Samples], trials: int, words: int) -> list[np.ndarray]:
    """Trial, patch, bit, samples and time, when each sample goes to its lowest bit."""
    width = 64 * words + 1  # the last place is for the samples that no box holds
    samples, dwell_ms = np.zeros(trials * width, np.intp), np.zeros(trials * width)
    for owner, masks, duration_ms in batches:
        # The number of zeros below the lowest set bit of each word; 64 for an empty word.
        zeros = np.bitwise_count(~masks & (masks - np.uint64(1)))
        zeros[:, 1:][np.logical_or.accumulate(masks[:, :-1] != 0, axis=1)] = 0
        place = sum(zeros.T, owner * width)
        samples += np.bincount(place, minlength=len(samples))
        dwell_ms += np.bincount(place, duration_ms, len(samples))
    samples[width - 1 :: width] = 0
    patch = np.flatnonzero(samples)
    return [patch // width, patch, patch % width, samples[patch], dwell_ms[patch]]


def _to_all(batches: Iterable[_Samples], words: int) -> list[np.ndarray]:
    """Trial, patch, bit, samples and time, when each sample goes to all of its bits."""
    runs = []
    # Consecutive samples mostly have the same mask, so only their runs need sorting.
    for owner, masks, duration_ms in batches:
        first = _changes([owner, *masks.T])
        keys = np.column_stack([owner[first].astype(np.uint64), masks[first]])
        runs.append((keys, np.diff(first, append=len(owner)), np.add.reduceat(duration_ms, first)))
    keys, samples, dwell_ms = map(np.concatenate, zip(*runs, strict=True))
    order = np.lexsort(keys.T[::-1])
    first = _changes(list(keys[order].T))
    patches = keys[order[first]]
    bits = np.unpackbits(patches[:, 1:].astype("<u8").view(np.uint8), bitorder="little")
    patch, bit = np.divmod(np.flatnonzero(bits.view(bool)), 64 * words)
    totals = [np.add.reduceat(values[order], first)[patch] for values in (samples, dwell_ms)]
    return [patches[patch, 0].astype(np.intp), patch, bit, *totals]


def _changes(columns: list[np.ndarray]) -> NDArray[np.intp]:
    """The first row, and each that differs from the one before."""
    changed = np.zeros(len(columns[0]), bool)
    changed[0] = True
    for column in columns:
        changed[1:] |= column[1:] != column[:-1]
    return np.flatnonzero(changed)
