"""The saliency benchmarks' scores of a map against gaze, pixel by pixel.

NSS, AUC, CC, KL and SIM are as Bylinskii et al. (2019) define them and pysaliency computes them.
The rank correlation at 14 × 14 is that of Das et al. (2016).
"""

from functools import cached_property, lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import sparse

from gaze_platform.metrics.ranking import spearman

#: The blur's standard deviation, as a share of the image's longer side.
BLUR = 0.03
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


class _Stretched:
    """A map laid over the pixels. Work is done per cell where it can be, since cells are fewer."""

    def __init__(self, cells: np.ndarray, shape: Shape) -> None:
        self._cell_of = []
        for axis, pixels in enumerate(shape):
            cell = _cell_of(pixels, cells.shape[axis])
            if cells.shape[axis] > pixels:
                cells, cell = cells.take(cell, axis), np.arange(pixels)
            self._cell_of.append(cell)
        self.cells, self.shape, self.size = cells, shape, shape[0] * shape[1]
        self._extents = [np.bincount(cell).astype(cells.dtype) for cell in self._cell_of]

    def mean(self, values: np.ndarray) -> float:
        return float(self._extents[0] @ values @ self._extents[1]) / self.size

    def at(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return self.cells[self._cell_of[0][rows], self._cell_of[1][columns]]

    def per_pixel(self, values: np.ndarray) -> NDArray[np.float32]:
        values = values.astype(np.float32)
        if values.shape == self.shape:
            return values
        return values.take(self._cell_of[1], 1).take(self._cell_of[0], 0)

    def areas(self) -> np.ndarray | None:
        """The pixels in each cell; None if all have as many."""
        even = all(np.ptp(extent) == 0 for extent in self._extents)
        return None if even else np.outer(*self._extents).ravel()

    def coarse(self) -> np.ndarray:
        """The mean in each of 14 × 14 blocks, as one row."""
        shares = []
        for cell, count in zip(self._cell_of, self.cells.shape, strict=True):
            blocks = min(_COARSE, len(cell))
            pairs = _cell_of(len(cell), blocks) * count + cell
            pixels = np.bincount(pairs, minlength=blocks * count).reshape(blocks, count)
            shares.append((pixels / pixels.sum(axis=1, keepdims=True)).astype(self.cells.dtype))
        return (shares[0] @ self.cells @ shares[1].T).ravel()


def roc_area(
    positives: np.ndarray, weights: np.ndarray, negatives: np.ndarray, masses: np.ndarray | None
) -> float:
    """The chance that a positive exceeds a negative, with a tie as half. Both are weighted."""
    if masses is None:
        ordered, below = np.sort(negatives), None
    else:
        order = np.argsort(negatives)
        ordered, below = negatives[order], np.concatenate([[0], np.cumsum(masses[order])])
    ends = np.stack([np.searchsorted(ordered, positives, side) for side in ("left", "right")])  # type: ignore[call-overload]
    shares = ends / len(ordered) if below is None else below[ends] / below[-1]
    return float(shares.mean(axis=0) @ weights / weights.sum())


class HumanMap:
    """The gaze on one question: ``weights`` at flat ``pixels`` of a grid, and their blur."""

    def __init__(self, pixels: np.ndarray, weights: np.ndarray, shape: Shape) -> None:
        self._shape, self._weights = shape, weights / weights.sum(dtype=float)
        self._points = np.divmod(pixels, shape[1])
        # Gaze touches few rows and columns, so only those are blurred.
        (rows, row), (columns, column) = (np.unique(p, return_inverse=True) for p in self._points)
        counts = sparse.csr_array((self._weights.astype(np.float32), (row, column)))
        sigma = BLUR * max(shape)
        across = counts @ spreading(columns, shape[1], sigma)
        self.density = spreading(rows, shape[0], sigma).T @ across
        centred = self.density - np.float32(1 / self.density.size)
        self._spread = np.sqrt(_dot(centred, centred))
        self._entropy = -_dot(self.density, np.log(np.maximum(self.density, _TINY)))

    @cached_property
    def _coarse(self) -> np.ndarray:
        return _Stretched(self.density, self._shape).coarse()

    def score(self, cells: np.ndarray, elsewhere: np.ndarray | None = None) -> dict[str, float]:
        """The scores of a map over the whole image; none if it is 0 on every pixel.

        ``elsewhere`` is the gaze on other images, as time in cells, for the shuffled AUC.
        """
        model = _Stretched(np.asarray(cells, dtype=float), self._shape)
        peak = model.cells.max()
        if not peak:
            return {}
        flat = model.cells.min() == peak
        scaled = model.cells / peak
        mean = model.mean(scaled)
        centred = scaled - mean
        deviation = np.nan if flat else np.sqrt(model.mean(centred * centred))
        density = scaled / (mean * model.size)
        seen = model.at(*self._points)
        covariance = np.nan if flat else _dot(self.density, model.per_pixel(centred / deviation))
        surprise = np.log((density + _EPSILON).astype(np.float32))
        return {
            "nss": 0.0 if flat else float(self._weights @ (seen / peak - mean) / deviation),
            "auc": roc_area(seen, self._weights, model.cells.ravel(), model.areas()),
            "shuffled_auc": self._shuffled_auc(model, seen, elsewhere),
            "cc": covariance / (self._spread * np.sqrt(model.size) or np.nan),
            "kl": max(-self._entropy - _dot(self.density, model.per_pixel(surprise)), 0.0),
            "sim": float(np.minimum(self.density, model.per_pixel(density)).sum()),
            "rank_correlation_14": np.nan if flat else spearman(self._coarse, model.coarse()),
        }

    def _shuffled_auc(
        self, model: _Stretched, seen: np.ndarray, elsewhere: np.ndarray | None
    ) -> float:
        if elsewhere is None or not elsewhere.any():
            return np.nan
        rows, columns = map(_cell_of, elsewhere.shape, self._shape)
        negatives = model.at(rows[:, None], columns).ravel()
        return roc_area(seen, self._weights, negatives, elsewhere.ravel())


def _dot(first: NDArray[np.float32], second: NDArray[np.float32]) -> float:
    """Row by row, because one long sum in single precision would lose digits."""
    return float(np.vecdot(first, second).sum(dtype=float))
