"""Bottom-up region boxes and features: a folder of ``.npz`` files, or one TSV."""

from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from gaze_platform.errors import GazeError
from gaze_platform.study.image_files import ImageFiles


class FeatureFiles(Protocol):
    """Each method raises ``GazeError`` for an image that is missing or unreadable."""

    def boxes(self, image_id: str) -> tuple[float, float, NDArray[np.float32]]:
        """The image's width, its height, and its boxes [regions, 4]."""


class _NpzFolder:
    def __init__(self, folder: Path) -> None:
        self._files = ImageFiles(folder, (".npz",))

    def boxes(self, image_id: str) -> tuple[float, float, NDArray[np.float32]]:
        path = self._files.find(image_id)
        if path is None:
            raise GazeError(f"{self._files.folder} has no .npz file for image {image_id}. Add it.")
        with np.load(path) as arrays:
            return float(arrays["image_w"]), float(arrays["image_h"]), arrays["bbox"]


def is_bottom_up(path: Path) -> bool:
    """Whether ``stimuli.regions`` names features, as opposed to a table of boxes."""
    return path.is_dir()


def open_features(path: Path, cache: Path) -> FeatureFiles:
    """Open the features at ``path``; an index may be kept in the folder ``cache``."""
    return _NpzFolder(path)
