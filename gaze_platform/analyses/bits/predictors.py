"""Predictors, which are maps on the lattice, and the six features through which a fit sees one."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from PIL import Image
from pydantic import Field, FiniteFloat, TypeAdapter, ValidationError

from gaze_platform.errors import GazeError
from gaze_platform.io.text import read_json
from gaze_platform.metrics.lattice import (
    CELLS,
    SIDE,
    Cells,
    Numbers,
    map_cells,
    spreading,
    weight_cells,
)
from gaze_platform.metrics.region_index import RegionIndex
from gaze_platform.models.attention import CENTRES, LATTICE, on_lattice
from gaze_platform.stimuli.images import open_image
from gaze_platform.stimuli.regions import Regions

FEATURES = 6
_BLURS = [spreading(np.arange(SIDE), SIDE, sigma) for sigma in (0.75, 2)]
_PRECISION = 10**9
#: Features are kept for so many maps, which take 50 MB. Those of the rest are computed anew.
_KEPT_MAPS = 2048
_AT_ONCE = 16


def model_cells(
    index: RegionIndex, attention: pd.DataFrame, maps: Iterable[tuple[int, np.ndarray]]
) -> tuple[dict[str, Cells], bool, bool]:
    """A model's predictor by question; whether any is of weights; and whether it is cropped."""
    found, margins, weights = {}, set(), index.weights(attention)
    for question, cells in maps:
        found[index.ids[question]] = map_cells(cells)
        margins.add(_attends_to_margins(cells, index.regions[index.image[question]]))
    mapped = len(found)
    for question, key in enumerate(index.ids):
        if key not in found and not np.isnan(own := weights[index.slots_of(question)]).any():
            found[key] = weight_cells(own, index.regions[index.image[question]])
    return found, len(found) > mapped, margins - {None} == {False}


def _attends_to_margins(cells: np.ndarray, image: Regions) -> bool | None:
    """Whether a map is above 0 anywhere outside its picture's central square.

    None where that cannot show: for a square picture, and for a map of zeros.
    """
    half = min(image.width, image.height) / 2
    rows, columns = (abs(CENTRES - 0.5) * side > half + 1 for side in (image.height, image.width))
    points = on_lattice(cells)
    if not (rows.any() or columns.any()) or not points.any():
        return None
    return bool(points[rows].any() or points[:, columns].any())


def edge_cells(image_ids: Iterable[str], find: Callable[[str], Path | None]) -> dict[str, Cells]:
    """By image with a readable picture: how fast its brightness changes."""
    found = {}
    for key in image_ids:
        with suppress(GazeError):
            if path := find(key):
                small = open_image(path).resize((LATTICE, LATTICE), Image.Resampling.BOX)
                found[key] = map_cells(np.hypot(*np.gradient(np.asarray(small) @ np.ones(3) / 3)))
    return found


def read_edges(path: Path) -> dict[str, Cells]:
    """``edge_cells`` from a JSON file."""
    cells = Annotated[list[FiniteFloat], Field(min_length=CELLS, max_length=CELLS)]
    try:
        given = TypeAdapter(dict[str, cells]).validate_python(read_json(path))
    except ValidationError as error:
        raise GazeError(f"{path} is damaged. Unpack the bundle again, or delete it.") from error
    return {key: np.array(own) for key, own in given.items()}


def features(maps: NDArray[np.float64]) -> NDArray[np.float32]:
    """For rows of maps: their level, rank and tail, each under two blurs. [maps, 6, cells]"""
    least, most = maps.min(axis=1, keepdims=True), maps.max(axis=1, keepdims=True)
    flat = most - least <= most / _PRECISION
    level = np.rint((maps - least) / np.where(flat, np.inf, most - least) * _PRECISION)
    rank = _rank_shares(level)
    level /= np.maximum(level.mean(axis=1, keepdims=True), 1)
    raw = np.stack([level, rank, -np.log1p(-rank)], axis=1, dtype=np.float32)
    square = raw.reshape(-1, 3, SIDE, SIDE)
    found = np.concatenate([blur.T @ square @ blur for blur in _BLURS], axis=1)
    found[:, ::3] = np.log(np.float32(0.3) + found[:, ::3])
    found[flat[:, 0]] = 0
    return found.reshape(len(maps), -1, CELLS)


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
    """The features of ``count`` maps, of which ``maps`` gives any by their numbers."""

    def __init__(self, maps: Callable[[Numbers], NDArray[np.float64]], count: int) -> None:
        self._maps = maps
        self._kept = np.empty((min(count, _KEPT_MAPS), FEATURES, CELLS), np.float32)
        for start in range(0, len(self._kept), _AT_ONCE):
            numbers = np.arange(start, min(start + _AT_ONCE, len(self._kept)))
            self._kept[numbers] = features(maps(numbers))

    @classmethod
    def of(cls, maps: Sequence[Cells]) -> "Features":
        return cls(lambda numbers: np.array([maps[n] for n in numbers]), len(maps))

    def __call__(self, numbers: Numbers) -> NDArray[np.float32]:
        found = self._kept.take(numbers, axis=0, mode="clip")
        others = np.flatnonzero(numbers >= len(self._kept))
        for start in range(0, len(others), _AT_ONCE):
            some = others[start : start + _AT_ONCE]
            distinct, each = np.unique(numbers[some], return_inverse=True)
            found[some] = features(self._maps(distinct))[each]
        return found
