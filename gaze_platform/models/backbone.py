"""``[features]``: each region's features from a pretrained backbone, and its box."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from gaze_platform.errors import GazeError
from gaze_platform.models.device import ShrinkingBatches, autocast
from gaze_platform.models.hub.source import Source
from gaze_platform.settings.hub import Features
from gaze_platform.stimuli.features import Floats
from gaze_platform.stimuli.regions import Regions

#: By ``model_type``: the options to load it, and to run it on a picture of any shape.
_FAMILIES: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "dinov2": ({}, {}),
    "resnet": ({}, {}),
    "vit": ({"add_pooling_layer": False}, {"interpolate_pos_encoding": True}),
}
_RESNET_STRIDE = 32


def pooled(cells: NDArray[np.floating[Any]], regions: Regions) -> Floats:
    """A row per region: the mean of ``cells`` over its box, and then the box's four corners.

    ``cells`` is [rows, columns, channels], and covers the whole image. A cell counts by its area
    inside the box. The mean is scaled to a root mean square of 1, and the corners run from -2 to
    2 across the image, so that all numbers are of one size whatever the backbone.
    """
    corners = (regions.boxes / ([regions.width, regions.height] * 2)).clip(0, 1)
    down = _shares(corners[:, 1], corners[:, 3], cells.shape[0])
    across = _shares(corners[:, 0], corners[:, 2], cells.shape[1])
    means = np.einsum("ry,rx,yxc->rc", down, across, cells, optimize=True)
    sizes = np.sqrt(np.square(means).mean(axis=1, keepdims=True))
    return np.hstack([means / sizes.clip(min=1e-12), 4 * corners - 2], dtype=np.float32)


def _shares(starts: np.ndarray, ends: np.ndarray, count: int) -> NDArray[np.float64]:
    """The share of each span that lies in each of ``count`` equal cells from 0 to 1."""
    edges, sliver = np.linspace(0, 1, count + 1), 1e-9  # so that a box of width 0 gets a cell
    inside = np.minimum(ends[:, None] + sliver, edges[1:]) - np.maximum(
        starts[:, None] - sliver, edges[:-1]
    )
    inside = inside.clip(min=0)
    return inside / inside.sum(axis=1, keepdims=True)


class Backbone:
    """Sees a whole picture once, uncropped and in its own shape.

    It takes one picture at a time, in float32, so that features depend neither on the batch nor on
    ``compute.precision``. A checkpoint must get the same features that it was trained on.
    """

    def __init__(self, settings: Features, device: str) -> None:
        import torch

        self._size, self._device = settings.size, device
        self._source = source = Source(settings)
        family = source.config.get("model_type")
        if family not in _FAMILIES:
            raise GazeError(
                f"features.name: {settings.name} is of the type {family}, whose features cannot be "
                "placed on a picture. Name a DINOv2, a ViT or a ResNet, such as "
                f'"{Features().name}".'
            )
        load_options, self._run_options = _FAMILIES[family]
        processor = source.image_processor()
        self._mean, self._spread = np.array([processor.image_mean, processor.image_std], "f4")
        self._network = source.network("AutoModel", device, dtype=torch.float32, **load_options)
        self._stride: int = getattr(self._network.config, "patch_size", _RESNET_STRIDE)

    def features(self, picture: Image.Image, regions: Regions) -> Floats:
        """One row per region."""
        with self._source.running("a picture"):
            [cells] = ShrinkingBatches(1, self._device).attempt(lambda: self._cells(picture), 1)
        return pooled(cells, regions)

    def _cells(self, picture: Image.Image) -> Floats:
        import torch

        scale = self._size / max(picture.size) / self._stride
        columns, rows = (max(1, round(side * scale)) for side in picture.size)
        size = (columns * self._stride, rows * self._stride)
        colours = np.asarray(picture.resize(size, Image.Resampling.BICUBIC), "f4") / 255
        pixels = torch.from_numpy((colours - self._mean) / self._spread).permute(2, 0, 1)[None]
        with torch.inference_mode(), autocast(self._device, "float32"):
            output = self._network(pixels.to(self._device), **self._run_options)
        hidden = output.last_hidden_state[0].cpu().numpy()
        if hidden.ndim == 3:  # a ResNet's [channels, rows, columns]
            return hidden.transpose(1, 2, 0)
        return hidden[1:].reshape(rows, columns, -1)  # the first is the class token
