"""Layers, which are maps on the lattice, and the six features through which a fit sees one."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydantic import Field, FiniteFloat, TypeAdapter, ValidationError

from gaze_platform.errors import GazeError
from gaze_platform.io.text import read_json
from gaze_platform.metrics.bits.views import CELLS, SIDE, Numbers
from gaze_platform.metrics.layout import grid_of
from gaze_platform.metrics.pixels import spreading
from gaze_platform.models.attention import CENTRES, LATTICE, lattice_spans, on_lattice
from gaze_platform.stimuli.images import open_image
from gaze_platform.stimuli.regions import Regions

#: A value per cell, row by row.
Layer = NDArray[np.float64]
FEATURES = 6
_BLURS = [spreading(np.arange(SIDE), SIDE, sigma) for sigma in (0.75, 2)]
_PRECISION = 10**9
#: Features are kept for so many layers, which take 50 MB. Those of the rest are computed anew.
_KEPT_LAYERS = 2048
_AT_ONCE = 16


def map_layer(cells: np.ndarray, side: int = SIDE) -> Layer:
    """A map over the whole image, read at the 256 × 256 points and averaged in blocks."""
    points = on_lattice(cells).astype(float)
    points /= points.max() or 1  # so that huge values cannot overflow their sum
    block = LATTICE // side
    return points.reshape(side, block, side, block).mean(axis=1).mean(axis=2).ravel()


def attends_to_margins(cells: np.ndarray, image: Regions) -> bool | None:
    """Whether a map is above 0 anywhere outside its picture's central square.

    None where that cannot show: for a square picture, and for a map of zeros.
    """
    half = min(image.width, image.height) / 2
    rows, columns = (abs(CENTRES - 0.5) * side > half + 1 for side in (image.height, image.width))
    points = on_lattice(cells)
    if not (rows.any() or columns.any()) or not points.any():
        return None
    return bool(points[rows].any() or points[:, columns].any())


def weights_layer(weights: np.ndarray, regions: Regions, side: int = SIDE) -> Layer:
    """Each region's weight, spread evenly over the points that its box holds."""
    return spreader(regions, side)(weights)


def spreader(regions: Regions, side: int = SIDE) -> Callable[[np.ndarray], Layer]:
    """``weights_layer`` for many sets of weights on the same regions."""
    top, bottom, left, right = lattice_spans(regions).T[:, :, None]
    edges = np.arange(0, LATTICE + 1, LATTICE // side)
    down, across = (
        np.diff(np.clip(edges, start, stop)) / np.maximum(stop - start, 1)
        for start, stop in ((top, bottom), (left, right))
    )
    return lambda weights: ((down.T * weights) @ across).ravel()


def region_layers(regions: Mapping[str, Regions]) -> dict[str, Layer]:
    """By image, where its boxes are. Empty for a grid, whose cells say nothing of a picture."""
    if all(map(grid_of, regions.values())):
        return {}
    return {image: weights_layer(np.ones(len(own)), own) for image, own in regions.items()}


def edge_layers(image_ids: Iterable[str], find: Callable[[str], Path | None]) -> dict[str, Layer]:
    """By image with a readable picture: how fast its brightness changes."""
    found = {}
    for key in image_ids:
        with suppress(GazeError):
            if path := find(key):
                small = open_image(path).resize((LATTICE, LATTICE), Image.Resampling.BOX)
                found[key] = map_layer(np.hypot(*np.gradient(np.asarray(small).mean(axis=2))))
    return found


def read_edges(path: Path) -> dict[str, Layer]:
    """``edge_layers`` from a JSON file."""
    cells = Annotated[list[FiniteFloat], Field(min_length=CELLS, max_length=CELLS)]
    try:
        given = TypeAdapter(dict[str, cells]).validate_python(read_json(path))
    except ValidationError as error:
        raise GazeError(f"{path} is damaged. Unpack the bundle again, or delete it.") from error
    return {key: np.array(own) for key, own in given.items()}


def features(layers: NDArray[np.float64]) -> NDArray[np.float32]:
    """For rows of layers: their level, rank and tail, each under two blurs. [layers, 6, cells]"""
    least, most = layers.min(axis=1, keepdims=True), layers.max(axis=1, keepdims=True)
    flat = most - least <= most / _PRECISION
    level = np.rint((layers - least) / np.where(flat, np.inf, most - least) * _PRECISION)
    rank = _rank_shares(level)
    level /= np.maximum(level.mean(axis=1, keepdims=True), 1)
    raw = np.stack([level, rank, -np.log1p(-rank)], axis=1, dtype=np.float32)
    square = raw.reshape(-1, 3, SIDE, SIDE)
    found = np.concatenate([blur.T @ square @ blur for blur in _BLURS], axis=1)
    found[:, ::3] = np.log(np.float32(0.3) + found[:, ::3])
    found[flat[:, 0]] = 0
    return found.reshape(len(layers), -1, CELLS)


def _rank_shares(level: NDArray[np.float64]) -> NDArray[np.float32]:
    """(average rank − 0.5) / cells, within each row of whole numbers."""
    # Each number carries its place in its low digits, since sort is faster than argsort.
    keys = np.sort(level.astype(np.int64) * CELLS + np.arange(CELLS))
    ordered, place = keys // CELLS, keys % CELLS
    starts = np.flatnonzero(np.diff(ordered, prepend=-1))
    sizes = np.diff(starts, append=level.size)
    shares = ((starts % CELLS + sizes / 2) / CELLS).astype(np.float32).repeat(sizes)
    ranks = np.empty(level.shape, np.float32)
    np.put_along_axis(ranks, place, shares.reshape(level.shape), axis=1)
    return ranks


class Features:
    """The features of ``count`` layers, of which ``layers`` gives any by their numbers."""

    def __init__(self, layers: Callable[[Numbers], NDArray[np.float64]], count: int) -> None:
        self._layers = layers
        self._kept = np.empty((min(count, _KEPT_LAYERS), FEATURES, CELLS), np.float32)
        for start in range(0, len(self._kept), _AT_ONCE):
            numbers = np.arange(start, min(start + _AT_ONCE, len(self._kept)))
            self._kept[numbers] = features(layers(numbers))

    @classmethod
    def of(cls, layers: Sequence[Layer]) -> "Features":
        return cls(lambda numbers: np.array([layers[n] for n in numbers]), len(layers))

    def __call__(self, numbers: Numbers) -> NDArray[np.float32]:
        found = self._kept.take(numbers, axis=0, mode="clip")
        others = np.flatnonzero(numbers >= len(self._kept))
        for start in range(0, len(others), _AT_ONCE):
            some = others[start : start + _AT_ONCE]
            distinct, each = np.unique(numbers[some], return_inverse=True)
            found[some] = features(self._layers(distinct))[each]
        return found
