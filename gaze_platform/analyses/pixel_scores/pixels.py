"""The saliency benchmarks' scores of a map against gaze, pixel by pixel.

NSS, AUC, CC, KL and SIM are as Bylinskii et al. (2019) define them and pysaliency computes them.
The rank correlation at 14 × 14 is that of Das et al. (2016).
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from gaze_platform.metrics.lattice import BLUR, spreading
from gaze_platform.metrics.ranking import spearman

MAX_SIDE_PX = 1024
_COARSE = 14
_EPSILON = 2.2204e-16  # the MIT benchmark's
_TINY = np.finfo(np.float32).tiny
Shape = tuple[int, int]


def pixel_grid(width: float, height: float) -> Shape:
    """The rows and columns on which an image is scored: its own, unless it is very large."""
    scale = min(MAX_SIDE_PX / max(width, height), 1)
    return max(round(height * scale), 1), max(round(width * scale), 1)


def _cell_of(pixels: int, cells: int) -> NDArray[np.intp]:
    """Along one axis, the cell that holds each pixel's centre."""
    return (2 * np.arange(pixels) + 1) * cells // (2 * pixels)


class _Axis(NamedTuple):
    """How a map's cells lie over the pixels along one axis."""

    #: Per pixel, its cell; per cell, its share of the pixels, and of each of 14 blocks.
    cell: NDArray[np.intp]
    share: NDArray[np.float64]
    blocks: NDArray[np.float64]


@lru_cache(maxsize=128)
def _axis(pixels: int, cells: int) -> _Axis:
    cell, blocks = _cell_of(pixels, cells), min(_COARSE, pixels)
    counts = np.bincount(_cell_of(pixels, blocks) * cells + cell).reshape(blocks, cells)
    return _Axis(cell, counts.sum(axis=0) / pixels, counts / counts.sum(axis=1, keepdims=True))


class _Stretched:
    """A map laid over the pixels. Work is done per cell where it can be, since cells are fewer."""

    def __init__(self, cells: np.ndarray, shape: Shape) -> None:
        for axis, pixels in enumerate(shape):
            if cells.shape[axis] > pixels:
                cells = cells.take(_cell_of(pixels, cells.shape[axis]), axis)
        self.cells = cells
        self._down, self._across = map(_axis, shape, cells.shape)

    def mean(self, values: np.ndarray) -> float:
        return float(self._down.share @ (values @ self._across.share.astype(values.dtype)))

    def at(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return self.cells[self._down.cell[rows], self._across.cell[columns]]

    def per_pixel(self, values: np.ndarray, out: np.ndarray) -> np.ndarray:
        if values.shape == out.shape:
            return values
        return values.take(self._across.cell, 1).take(self._down.cell, 0, out, "clip")

    def areas(self) -> np.ndarray | None:
        """Each cell's share of the pixels; None if all have the same."""
        shares = self._down.share, self._across.share
        return np.outer(*shares).ravel() if any(map(np.ptp, shares)) else None

    def coarse(self) -> np.ndarray:
        """The mean in each of 14 × 14 blocks, as one row."""
        rows = self._down.blocks.astype(self.cells.dtype) @ self.cells
        return (rows @ self._across.blocks.T).ravel()


def roc_area(
    positives: np.ndarray, weights: np.ndarray, negatives: np.ndarray, masses: np.ndarray | None
) -> float:
    """The chance that a positive exceeds a negative, with a tie as half. Both are weighted."""
    if masses is None:
        ordered, below = np.sort(negatives), None
    else:
        order = np.argsort(negatives)
        ordered, below = negatives[order], np.concatenate([[0], np.cumsum(masses[order])])
    ends = np.stack([ordered.searchsorted(positives), ordered.searchsorted(positives, "right")])
    shares = ends / len(ordered) if below is None else below[ends] / below[-1]
    return float(shares.mean(axis=0) @ weights / weights.sum())


class Fixations:
    """Gaze as ``weights`` at flat ``pixels`` of a grid, and the scores that need no blur of it."""

    def __init__(self, pixels: np.ndarray, weights: np.ndarray, shape: Shape) -> None:
        pixels, merged = np.unique(pixels, return_inverse=True)
        self.weights = np.bincount(merged, weights) / weights.sum(dtype=float)
        self.shape, self.points = shape, np.divmod(pixels, shape[1])

    def score(self, cells: np.ndarray, elsewhere: np.ndarray | None = None) -> dict[str, float]:
        """NSS and the two AUCs of a map over the whole image.

        ``elsewhere`` is the gaze on other images, as time in cells, for the shuffled AUC.
        """
        model = _Stretched(np.asarray(cells, dtype=float), self.shape)
        seen, mean, nss = model.at(*self.points), model.mean(model.cells), 0.0
        if np.ptp(model.cells):
            values = np.divide(
                model.cells - mean, mean, out=np.empty(model.cells.shape, np.float32)
            )
            deviation = np.sqrt(model.mean(np.square(values, out=values)))
            nss = float(self.weights @ (seen - mean) / mean / deviation)
        auc = roc_area(seen, self.weights, model.cells.ravel(), model.areas())
        return {"nss": nss, "auc": auc, "shuffled_auc": self.shuffled_auc(model.cells, elsewhere)}

    def shuffled_auc(self, cells: np.ndarray, elsewhere: np.ndarray | None) -> float:
        """The ROC area of a map's values under this gaze, against those ``elsewhere``."""
        if elsewhere is None or not elsewhere.any():
            return np.nan
        model = _Stretched(cells, self.shape)
        rows, columns = map(_cell_of, elsewhere.shape, self.shape)
        negatives = model.at(rows[:, None], columns).ravel()
        return roc_area(model.at(*self.points), self.weights, negatives, elsewhere.ravel())


class HumanMap(Fixations):
    """The gaze on one question with its blur, for the scores that compare two maps.

    Both maps are scaled to a mean of 1, and are in single precision wherever no order is at stake.
    """

    def __init__(self, pixels: np.ndarray, weights: np.ndarray, shape: Shape) -> None:
        super().__init__(pixels, weights, shape)
        # Gaze touches few rows and columns, so only those are blurred.
        rows, starts = np.unique(self.points[0], return_index=True)
        columns, column = np.unique(self.points[1], return_inverse=True)
        masses = (self.weights * shape[0] * shape[1]).astype(np.float32)
        counts = sparse.csr_array((masses, column, np.append(starts, len(masses))))
        sigma = BLUR * max(shape)
        across = counts @ spreading(columns, shape[1], sigma)
        self._map = spreading(rows, shape[0], sigma).T @ across
        self._scratch = scratch = self._map - np.float32(1)
        self._deviation = np.sqrt(_mean_product(scratch, scratch))
        np.log(np.maximum(self._map, _TINY, out=scratch), out=scratch)
        self._information = _mean_product(self._map, scratch)
        self._coarse = _Stretched(self._map, shape).coarse()

    def score(self, cells: np.ndarray, elsewhere: np.ndarray | None = None) -> dict[str, float]:
        """All scores of a map over the whole image."""
        return super().score(cells, elsewhere) | self.likeness(cells)

    def likeness(self, cells: np.ndarray) -> dict[str, float]:
        """CC, KL, SIM and the rank correlation. A map of all zeros is scored as a flat one."""
        model = _Stretched(np.asarray(cells, dtype=float), self.shape)
        mean = model.mean(model.cells)
        if not mean:
            return self.likeness(np.ones((1, 1)))
        cc = ranks = 0.0
        values = np.empty(model.cells.shape, np.float32)
        if np.ptp(model.cells):
            np.divide(model.cells - mean, mean, out=values)
            covariance = _mean_product(self._map, model.per_pixel(values, self._scratch))
            deviation = np.sqrt(model.mean(np.square(values, out=values)))
            cc = covariance / (deviation * self._deviation or np.nan)
            ranks = spearman(model.coarse(), self._coarse)
        np.divide(model.cells, mean, out=values)
        np.minimum(self._map, model.per_pixel(values, self._scratch), out=self._scratch)
        sim = float(self._scratch.mean())
        np.log(np.add(values, _EPSILON * self._map.size, out=values), out=values)
        kl = self._information - _mean_product(self._map, model.per_pixel(values, self._scratch))
        return {
            "cc": float(np.clip(cc, -1, 1)),
            "kl": max(kl, 0.0),
            "sim": min(sim, 1.0),
            "rank_correlation_14": ranks,
        }


def _mean_product(first: np.ndarray, second: np.ndarray) -> float:
    """Row by row, because one long sum in single precision would lose digits."""
    return float(np.vecdot(first, second).sum(dtype=float)) / first.size
