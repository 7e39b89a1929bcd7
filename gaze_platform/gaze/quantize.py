"""Giving the time of kept samples to the regions that hold them.

No sample is compared with every box. Along each axis, the edges of a trial's boxes cut the image
into strips, and each strip has a bit mask of the boxes that span it. The boxes that hold a sample
are then the AND of two masks, found by two binary searches over the whole session.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gaze_platform.study.limits import MAX_IMAGE_SIDE_PX
from gaze_platform.study.regions import Regions
from gaze_platform.study.settings.method import Quantize

#: Positions are whole millionths of a pixel, which is the method's rounding.
_MICRO = 1e6
#: Trials are laid side by side on one axis, this far apart.
_STRIDE = int(2 * MAX_IMAGE_SIDE_PX * _MICRO)
#: Bounds the memory of the masks: 64-bit words handled at once.
_BLOCK_WORDS = 1 << 20
_COLUMNS = {"trial": int, "patch": int, "region": int, "samples": int, "dwell_ms": float}


def quantize(kept: pd.DataFrame, regions: Sequence[Regions | None], rule: Quantize) -> pd.DataFrame:
    """Time per trial and region: ``trial``, ``patch``, ``region``, ``samples`` and ``dwell_ms``.

    ``kept`` is as ``Filtered.kept``, and ``regions[i]`` belongs to trial i + 1. A patch is the
    samples of a trial that went to the same regions, so under ``all`` it may have several rows,
    and a sample can still be counted once.
    """
    boxes = [r.boxes if r else np.empty((0, 4)) for r in regions]
    counts = np.array([len(b) for b in boxes], dtype=np.int64)
    if kept.empty or not counts.any():
        return pd.DataFrame(columns=list(_COLUMNS)).astype(_COLUMNS)
    sizes = np.array([(0, 0), *((r.width, r.height) if r else (0, 0) for r in regions)], float)
    corners = np.concatenate(boxes)
    owner = np.repeat(np.arange(1, len(boxes) + 1), counts)
    first_box = np.concatenate([[0, 0], np.cumsum(counts)])
    # Bits go by area and then by number, so the lowest set bit is the smallest box.
    by_area = np.lexsort(((corners[:, 2:] - corners[:, :2]).prod(axis=1), owner))
    corners, number = corners[by_area], by_area - first_box[owner]
    bit = np.arange(len(corners)) - first_box[owner]

    trial = kept.trial.to_numpy().astype(np.int64, copy=False)
    strips, masks = [], []
    for axis, name in enumerate(("x_rel", "y_rel")):
        edges, strip_masks = _strips(corners[:, axis], corners[:, axis + 2], owner, bit)
        position = np.rint(kept[name].to_numpy() * sizes[:, axis][trial] * _MICRO).astype(np.int64)
        strips.append(np.searchsorted(edges, position + trial * _STRIDE, "right"))
        masks.append(strip_masks)

    duration_ms = kept.duration_ms.to_numpy()
    block = max(_BLOCK_WORDS // masks[0].shape[1], 1)
    runs = []
    for start in range(0, len(trial), block):
        rows = slice(start, start + block)
        holding = masks[0][strips[0][rows]] & masks[1][strips[1][rows]]
        runs.append(_runs(trial[rows], holding, duration_ms[rows], rule))
    keys, samples, dwell_ms = (np.concatenate(parts) for parts in zip(*runs, strict=True))

    order = np.lexsort(keys.T[::-1])
    first = _changes(keys[order])
    patches = keys[order[first]]
    words = np.ascontiguousarray(patches[:, 1:], dtype="<u8").view(np.uint8)
    patch, held = np.nonzero(np.unpackbits(words, axis=1, bitorder="little"))
    patch_trial = patches[patch, 0].astype(np.int64)
    return pd.DataFrame(
        {
            "trial": patch_trial,
            "patch": patch,
            "region": number[first_box[patch_trial] + held],
            "samples": np.add.reduceat(samples[order], first)[patch],
            "dwell_ms": np.add.reduceat(dwell_ms[order], first)[patch],
        }
    )


def _strips(
    low: NDArray[np.float64], high: NDArray[np.float64], owner: np.ndarray, bit: np.ndarray
) -> tuple[NDArray[np.int64], NDArray[np.uint64]]:
    """All edges on one axis, sorted, and the mask of the boxes that span the strip before each."""
    edges = np.clip(np.concatenate([low, high]), 0, MAX_IMAGE_SIDE_PX + 1)
    # The first whole position at or past each edge, whichever way the product was rounded.
    micro = np.rint(edges * _MICRO)
    micro += micro / _MICRO < edges
    keys = micro.astype(np.int64) + np.tile(owner, 2) * _STRIDE
    order = np.argsort(keys)
    bits = np.tile(bit, 2)[order]
    toggles = np.zeros((len(keys) + 1, bit.max() // 64 + 1), np.uint64)
    toggles[np.arange(1, len(keys) + 1), bits // 64] = np.uint64(1) << (bits % 64).astype(np.uint64)
    return keys[order], np.bitwise_xor.accumulate(toggles)


def _runs(
    trial: np.ndarray, holding: NDArray[np.uint64], duration_ms: np.ndarray, rule: Quantize
) -> tuple[NDArray[np.uint64], np.ndarray, np.ndarray]:
    """Merge neighbours with the same trial and mask: those two as a key, samples, and time."""
    if rule == "smallest":
        holding &= -holding
        holding[:, 1:][np.logical_or.accumulate(holding[:, :-1] != 0, axis=1)] = 0
    keys = np.column_stack([trial.astype(np.uint64), holding])
    first = _changes(keys)
    return keys[first], np.diff(first, append=len(keys)), np.add.reduceat(duration_ms, first)


def _changes(keys: NDArray[np.uint64]) -> NDArray[np.intp]:
    changed = np.zeros(len(keys), bool)
    changed[0] = True
    for column in keys.T:
        changed[1:] |= column[1:] != column[:-1]
    return np.flatnonzero(changed)
