"""Which part of a picture a network sees, found by measuring its processor."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image
from torch import Tensor

from gaze_platform.models.hub.families import unreadable
from gaze_platform.models.map_geometry import Placement, spans
from gaze_platform.settings.models import Frame

_WIDTH, _HEIGHT = 512, 256
#: As a share of the picture's side. The usual resize to 256 and crop to 224 is out by 0.06.
_TOLERANCE = 0.02


def measure_frame(process: Callable[[Image.Image], ArrayLike], side: int) -> Frame | None:
    """How ``process`` fits a picture into a square of ``side`` pixels; None for any other way.

    It is given a wide picture in which red rises with x and green with y, so that each pixel
    that comes out, from 0 to 255, tells where it came from.
    """
    red, green = np.meshgrid(np.arange(_WIDTH) * 256 // _WIDTH, np.arange(_HEIGHT))
    probe = Image.fromarray(np.dstack([red, green, green]).astype(np.uint8))
    seen = np.asarray(process(probe), dtype=float).squeeze() / 255
    if seen.shape != (3, side, side):
        return None
    x, y = np.meshgrid(*[(np.arange(side) + 0.5) / side] * 2)
    origins: dict[Frame, list[np.ndarray]] = {
        "stretch": [x, y],
        "center-crop": [x / 2 + 0.25, y],
        "pad": [x, 2 * y - 0.5],
    }
    for frame, origin in origins.items():
        clear_of_padding = np.abs(origin[1] - 0.5) < 0.35
        if np.abs(seen[:2] - origin)[:, clear_of_padding].max() < _TOLERANCE:
            return frame
    return None


def covered(vision: Any) -> float:
    """The share of a tile's side that its patches cover: 27 of 14 pixels cover 378 of 384."""
    side, patch = (np.ravel(size)[0] for size in (vision.image_size, vision.patch_size))
    return float(1 - side % patch / side)


class OneSquare:
    """The geometry of a network that sees any picture as one square, with these vision settings."""

    def __init__(self, name: str | Path, processor: Any, vision: Any) -> None:
        def process(picture: Image.Image) -> Any:
            plain = {"do_rescale": False, "do_normalize": False}
            return processor.image_processor(picture, return_tensors="pt", **plain).pixel_values

        if (frame := measure_frame(process, vision.image_size)) is None:
            raise unreadable(
                name,
                "its processor does not stretch, pad or centre-crop a picture to one square of "
                f"{vision.image_size} pixels",
            )
        self._name, self._frame, self._covered = name, frame, covered(vision)
        cropped = "It sees only a picture's central square; its maps are 0 outside."
        self.notes = (cropped,) if frame == "center-crop" else ()

    def cells(self, keys: Tensor, size: tuple[int, int]) -> tuple[Tensor, Placement]:
        """For tokens that come row by row, from a picture of this width and height."""
        side = math.isqrt(len(keys))
        if side * side != len(keys):
            raise unreadable(self._name, f"its {len(keys)} tokens for a picture are no square")
        square = Placement(*[spans(side, self._covered)] * 2)
        return keys.reshape(side, side), square.framed(self._frame, *size)
