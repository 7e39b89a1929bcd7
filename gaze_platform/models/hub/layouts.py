"""How each family of language models lays a picture out as tokens.

Where a model also gets a small overview of the picture, the map is of the tiles alone.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from gaze_platform.models.hub.decoder_only import DecoderOnly
from gaze_platform.models.hub.framing import OneSquare, covered
from gaze_platform.models.hub.source import Source
from gaze_platform.models.map_geometry import Placement, Spans, spans
from gaze_platform.settings.hub import HubSettings

_DEFAULT_TILES = 2


class Llava(DecoderOnly):
    """LLaVA (Liu et al. 2023): one square, with a token per patch, row by row."""

    def __init__(self, source: Source, settings: HubSettings, load: Callable[..., Any]) -> None:
        super().__init__(source, settings, load)
        self._square = OneSquare(source.name, self.processor, self.network.config.vision_config)
        self.notes = self._square.notes

    def cells(self, keys: Tensor, inputs: Any, size: tuple[int, int]) -> tuple[Tensor, Placement]:
        return self._square.cells(keys, size)


class Idefics3(DecoderOnly):
    """SmolVLM and Idefics3. The picture is stretched to a square of ``tiles`` by ``tiles``."""

    #: SmolVLM2's own processor differs only in taking videos, for which it needs more libraries.
    processor_class = "Idefics3Processor"

    @property
    def _tiles(self) -> int:
        return self.settings.tiles or _DEFAULT_TILES

    def shown(self, picture: Image.Image) -> tuple[Image.Image, dict[str, Any]]:
        if self._tiles == 1:
            return picture, {"do_image_splitting": False}
        images = self.processor.image_processor
        side = self._tiles * images.max_image_size["longest_edge"]
        options = {"do_image_splitting": True, "size": {"longest_edge": side}}
        return picture.resize((side, side), images.resample), options

    def cells(self, keys: Tensor, inputs: Any, size: tuple[int, int]) -> tuple[Tensor, Placement]:
        return _tiled(keys, self._tiles, self._tiles, self.network.config.vision_config)


class InternVl(DecoderOnly):
    """InternVL stretches the picture over the rows and columns of tiles that suit its shape."""

    processor_class = "InternVLProcessor"

    def cells(self, keys: Tensor, inputs: Any, size: tuple[int, int]) -> tuple[Tensor, Placement]:
        from transformers.models.got_ocr2.image_processing_pil_got_ocr2 import (
            get_optimal_tiled_canvas,
        )

        images = self.processor.image_processor
        tile = images.size["height"], images.size["width"]
        columns, rows = get_optimal_tiled_canvas(
            size[::-1], tile, images.min_patches, images.max_patches
        )
        return _tiled(keys, rows, columns, self.network.config.vision_config)


def _tiled(keys: Tensor, rows: int, columns: int, vision: Any) -> tuple[Tensor, Placement]:
    """For tokens that come tile by tile, followed by an overview if there are several tiles."""
    tiles = rows * columns
    side = math.isqrt(len(keys) // (tiles + (tiles > 1)))
    squares = keys.reshape(tiles + (tiles > 1), side, side)[:tiles]
    grid = squares.reshape(rows, columns, side, side).transpose(1, 2).reshape(rows * side, -1)
    return grid, Placement(*(spans(side, covered(vision), count) for count in (rows, columns)))


class QwenVl(DecoderOnly):
    """Qwen2-VL, 2.5 and 3 stretch the picture to the nearest whole tokens, row by row."""

    #: The processors of Qwen2.5-VL and Qwen3-VL differ from this one only for videos.
    processor_class = "Qwen2VLProcessor"

    def cells(self, keys: Tensor, inputs: Any, size: tuple[int, int]) -> tuple[Tensor, Placement]:
        merged = self.network.config.vision_config.spatial_merge_size
        rows, columns = (inputs.image_grid_thw[0, 1:] // merged).tolist()
        return keys.reshape(rows, columns), Placement.even(rows, columns)


class LlavaOnevision(DecoderOnly):
    """It centres the picture on tiles, trims the empty rows, and may shrink what is left.

    To find where each token lies, the network's own packing function is run on the patches'
    coordinates in place of their features.
    """

    processor_class = "LlavaOnevisionProcessor"

    def cells(self, keys: Tensor, inputs: Any, size: tuple[int, int]) -> tuple[Tensor, Placement]:
        from transformers.image_processing_utils import select_best_resolution

        config, vision = self.network.config, self.network.config.vision_config
        canvas = select_best_resolution(size[::-1], config.image_grid_pinpoints)
        scale = min(canvas[0] / size[1], canvas[1] / size[0])
        side, centres = vision.image_size // vision.patch_size, []
        for length, shown in zip(canvas, (size[1] * scale, size[0] * scale), strict=True):
            own = spans(side, covered(vision), length // vision.image_size).mean(axis=1)
            centres.append(torch.tensor((own - 0.5) * length / shown + 0.5).reshape(-1, side))
        tiles = [torch.cartesian_prod(ys, xs) for ys in centres[0] for xs in centres[1]]
        nowhere = torch.full_like(tiles[0], torch.nan)  # the overview, and the end of each row
        [places], _ = self.network.base_model.pack_image_features(
            [torch.stack([nowhere, *tiles])],
            inputs.image_sizes,
            nowhere[0],
            config.vision_aspect_ratio,
        )
        placed = places[:, 0].isfinite()
        rows = int((~placed).sum()) - len(nowhere)
        places = places[placed].reshape(rows, -1, 2).numpy()
        placement = Placement(_around(places[:, 0, 0]), _around(places[0, :, 1]))
        return keys[placed].reshape(rows, -1), placement


def _around(centres: np.ndarray) -> Spans:
    """Each cell reaches halfway to its neighbours, and the outer ones to the picture's edge."""
    edges = np.concatenate([[0], (centres[1:] + centres[:-1]) / 2, [1]])
    return np.column_stack([edges[:-1], edges[1:]])
