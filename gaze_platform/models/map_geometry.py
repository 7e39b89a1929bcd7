"""Moving a map from the cells that a model saw to the whole image."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gaze_platform.errors import GazeError
from gaze_platform.models.attention import CENTRES, LATTICE
from gaze_platform.settings.models import Frame

#: Along one axis, each cell's start and end, as shares of the image: [cells, 2].
Spans = NDArray[np.float64]
#: To save space, a head's map is stored at 32 × 32 at most. The bits use no finer grid.
_HEAD_SIDE = 32


def spans(count: int, covered: float = 1, tiles: int = 1) -> Spans:
    """The spans of ``count`` equal cells per tile, over the first ``covered`` share of each."""
    edges = (np.arange(tiles)[:, None] + np.linspace(0, covered, count + 1)) / tiles
    return np.column_stack([edges[:, :-1].ravel(), edges[:, 1:].ravel()])


class Placement(NamedTuple):
    """Where a model's rows and columns of cells lie. What no cell covers gets 0."""

    down: Spans
    across: Spans

    @staticmethod
    def even(rows: int, columns: int) -> "Placement":
        """Equal cells that cover exactly the image."""
        return Placement(spans(rows), spans(columns))

    def framed(self, frame: Frame | None, width: float, height: float) -> "Placement":
        """Convert spans over a padded or cropped square to spans over the image."""
        if frame in (None, "stretch"):
            return self
        side = max(width, height) if frame == "pad" else min(width, height)
        down, across = (self.down - 0.5) * side / height, (self.across - 0.5) * side / width
        return Placement(down + 0.5, across + 0.5)

    def read(self, cells: np.ndarray, side: int) -> np.ndarray:
        """Maps in the last two axes, read at the lattice's points and averaged to this ``side``."""
        points = CENTRES.reshape(side, -1, 1)
        down, across = (
            ((own[:, 0] <= points) & (points < own[:, 1])).mean(axis=1).astype(cells.dtype)
            for own in self
        )
        return down @ cells @ across.T

    def map(self, cells: np.ndarray) -> np.ndarray:
        """A map that covers exactly the image."""
        return cells if self._is_even() else self.read(cells, LATTICE)

    def heads(self, cells: np.ndarray) -> NDArray[np.float32]:
        """As ``map``, for [layers, heads, rows, columns], with at most 1,024 cells per head."""
        small = self._is_even() and len(self.down) * len(self.across) <= _HEAD_SIDE**2
        return (cells if small else self.read(cells, _HEAD_SIDE)).astype(np.float32)

    def _is_even(self) -> bool:
        return all(np.allclose(own, spans(len(own))) for own in self)


def to_image_frame(
    cells: np.ndarray, frame: Frame | None, width: float, height: float
) -> np.ndarray:
    """A map that covers exactly the image.

    Under ``pad`` the image was centred in a square, and the margins are dropped. Under
    ``center-crop`` the model saw the centred square, and what lies outside it is 0. A square map
    of an image that is not square could be any of the three, so it needs a ``frame``.
    """
    if frame is None and len(cells) == cells.shape[1] > 1 and abs(np.log(width / height)) > 0.02:
        raise GazeError(
            f"A map of {len(cells)} × {len(cells)} is square, and its image of {width:g} × "
            f'{height:g} is not. Say how the model saw it: frame = "stretch" (the whole image), '
            '"pad" (centred in a square) or "center-crop" (only the square at its centre).'
        )
    if frame in (None, "stretch"):
        return cells
    side = max(width, height) if frame == "pad" else min(width, height)
    rows, columns = (
        np.floor((CENTRES * size + (side - size) / 2) / side * count).astype(int)
        for size, count in zip((height, width), cells.shape, strict=True)
    )
    bordered = np.pad(cells, 1)
    return bordered[np.clip(rows, -1, len(cells)) + 1][:, np.clip(columns, -1, cells.shape[1]) + 1]
