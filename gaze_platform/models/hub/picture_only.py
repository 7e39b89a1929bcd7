"""Networks that get no question: vision transformers, and convolutional classifiers."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from gaze_platform.models.hub.architecture import Architecture, Layout, Prompt, Said, Shown, Trace
from gaze_platform.models.hub.families import CONVOLUTIONAL
from gaze_platform.models.hub.source import Source
from gaze_platform.models.hub.tap import Attended, listening, tap
from gaze_platform.models.map_geometry import Placement, spans
from gaze_platform.settings.hub import HubSettings


class _Seen(NamedTuple):
    layers: list[Attended]
    #: The last stage of a convolutional network.
    features: Tensor
    logits: Tensor | None


class PictureOnly(Architecture):
    """The map is the class token's attention, or that of all patches where there is none.

    The whole picture is stretched to the size that the processor would have cropped it to.
    """

    def __init__(self, source: Source, settings: HubSettings, load: Callable[..., Any]) -> None:
        self._processor, self.network = source.image_processor(), load()
        self._convolves = source.config["model_type"] in CONVOLUTIONAL
        self.layer_count = 0 if self._convolves else self.network.config.num_hidden_layers
        if not self._convolves:
            tap(self.network)
        blank = self._processor(Image.new("RGB", (256, 256)), return_tensors="pt")
        self._size = tuple(blank.pixel_values.shape[:-3:-1])
        patch = self._size[0] if self._convolves else self.network.config.patch_size
        self._layout = patches_of(self._size, patch)
        self.described = {"picture": "stretched to {} × {} pixels".format(*self._size)}
        # What the processor makes of each level of each colour, so that the card can look it up.
        greys = Image.fromarray(np.arange(256, dtype=np.uint8)[None]).convert("RGB")
        as_it_is = {"do_resize": False, "do_center_crop": False, "return_tensors": "pt"}
        levels = self._processor(greys, **as_it_is).pixel_values
        self._levels = levels.reshape(1, 3, 256).to(self.network.device, self.network.dtype)

    def prompts(self, picture: Image.Image, questions: Mapping[str, str]) -> list[Prompt]:
        pixels = np.array(picture.resize(self._size, self._processor.resample))
        return [Prompt(Shown({"pixels": torch.from_numpy(pixels)}, self._layout))] * len(questions)

    def see(self, prompts: Sequence[Prompt], all_queries: bool) -> _Seen:
        pixels = torch.stack([prompt.shown.inputs["pixels"] for prompt in prompts])
        pixels = pixels.to(self.network.device).permute(0, 3, 1, 2)
        pixels = self._levels.take_along_dim(pixels.flatten(2).long(), dim=2).reshape(pixels.shape)
        stages: list[Tensor] = []
        hook = self.network.base_model.register_forward_hook(lambda *io: stages.append(io[2][0]))
        with hook, listening() as layers:
            output = self.network(pixels.requires_grad_(self._convolves))
        return _Seen(layers, stages[0], output.get("logits"))

    def answer(
        self, seen: _Seen, prompts: Sequence[Prompt], given: Sequence[list[int]] = ()
    ) -> list[Said]:
        if seen.logits is None:
            return []
        scores = seen.logits.detach().float().log_softmax(dim=-1).cpu()
        classes = [own[0] for own in given] or scores.argmax(dim=-1).tolist()
        names = self.network.config.id2label
        return [
            Said([n], float(own[n]), str(names[n])) for n, own in zip(classes, scores, strict=True)
        ]

    def trace(self, seen: _Seen, prompts: Sequence[Prompt], answers: Sequence[list[int]]) -> Trace:
        if self._convolves:
            layout, places = patches_of(seen.features.shape[:1:-1], 1), [0]
            self.described |= {"whose": "the last stage", "attention": "grad-cam"}
        else:
            # The patches come last, after the class token and any registers.
            first = seen.layers[0].key.shape[2] - self._layout.keys.numel()
            layout = self._layout._replace(keys=self._layout.keys + first)
            places = [0] if first else list(range(layout.keys.numel()))
            self.described["whose"] = "the class token" if first else "all patches"
        count, layers = len(prompts), [[layer] for layer in seen.layers]
        last = torch.full([count], places[-1], device=self.network.device)
        chosen = None if seen.logits is None else seen.logits.amax(dim=-1, keepdim=True)
        return Trace(
            layers, [layout] * count, {"last": [places] * count}, last, chosen, seen.features
        )


def patches_of(size: Sequence[int], patch: int, first: int = 0) -> Layout:
    """Patches row by row, from the ``first`` token on, on a picture of this width and height."""
    columns, rows = (side // patch for side in size)
    down, across = spans(rows, rows * patch / size[1]), spans(columns, columns * patch / size[0])
    return Layout(first + torch.arange(rows * columns).reshape(rows, -1), Placement(down, across))
