"""Which part of a picture a network sees, found by measuring its processor."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from gaze_platform.models.attention import CENTRES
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


def over_square(cells: np.ndarray, side: int, patch: int) -> np.ndarray:
    """The map over the network's whole input, of which patches may leave a margin unseen.

    27 patches of 14 pixels cover 378 of 384, from the top left.
    """
    if side % patch == 0:
        return cells
    index = (CENTRES * side / (side - side % patch) * len(cells)).astype(int).clip(max=len(cells))
    return np.pad(cells, (0, 1))[np.ix_(index, index)]
