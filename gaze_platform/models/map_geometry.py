"""Moving a map from the square that a model saw to the whole image."""

import numpy as np

from gaze_platform.models.attention import CENTRES
from gaze_platform.settings.models import Frame


def to_image_frame(cells: np.ndarray, frame: Frame, width: float, height: float) -> np.ndarray:
    """A map that covers exactly the image.

    Under ``pad`` the image was centred in a square, and the margins are dropped. Under
    ``center-crop`` the model saw the centred square, and what lies outside it is 0.
    """
    if frame == "stretch":
        return cells
    side = max(width, height) if frame == "pad" else min(width, height)
    rows, columns = (
        np.floor((CENTRES * size + (side - size) / 2) / side * count).astype(int)
        for size, count in zip((height, width), cells.shape, strict=True)
    )
    bordered = np.pad(cells, 1)
    return bordered[np.clip(rows, -1, len(cells)) + 1][:, np.clip(columns, -1, cells.shape[1]) + 1]
