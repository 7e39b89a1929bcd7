"""Vision transformers that get no question: ViT, DINOv2, and the towers of SigLIP and CLIP."""

from collections.abc import Callable
from typing import Any

import torch
from PIL import Image

from gaze_platform.models.hub.architecture import Architecture, Asked, Seen
from gaze_platform.models.hub.source import Source
from gaze_platform.models.hub.tap import TAPPED, Tap
from gaze_platform.models.map_geometry import Placement, spans
from gaze_platform.settings.hub import HubSettings


class PictureOnly(Architecture):
    """The map is the class token's attention; in SigLIP, which has none, that of all patches.

    The whole picture is stretched to the size that the processor would have cropped it to.
    """

    def __init__(self, source: Source, settings: HubSettings, load: Callable[..., Any]) -> None:
        self._processor = source.processor("AutoImageProcessor")
        self._network = load(attn_implementation=TAPPED)
        self.layer_count = self._network.config.num_hidden_layers
        blank = self._processor(Image.new("RGB", (256, 256)), return_tensors="pt")
        self._height, self._width = blank.pixel_values.shape[-2:]

    def see(self, picture: Image.Image, all_queries: bool) -> Seen:
        stretched = picture.resize((self._width, self._height), self._processor.resample)
        pixels = self._processor(
            stretched, do_resize=False, do_center_crop=False, return_tensors="pt"
        ).pixel_values
        patch = self._network.config.patch_size
        rows, columns = self._height // patch, self._width // patch
        placement = Placement(
            spans(rows, rows * patch / self._height), spans(columns, columns * patch / self._width)
        )
        # The patches come last, after the class token and any registers.
        keys = torch.arange(-rows * columns, 0).reshape(rows, columns)
        return Seen(keys, placement, pixels.to(self._network.device, self._network.dtype))

    def ask(self, seen: Seen, question: str) -> Asked:
        with Tap(causal=False, all_queries=True).listening() as layers:
            output = self._network(pixel_values=seen.state)
        has_class_token = layers[0].key.shape[1] > seen.keys.numel()
        logits = output.logits[0] if "logits" in output else None
        return Asked(layers, slice(0, 1) if has_class_token else slice(None), logits)

    def class_name(self, number: int) -> str:
        return str(self._network.config.id2label[number])
