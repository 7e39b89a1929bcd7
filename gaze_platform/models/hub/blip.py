"""BLIP for question answering (Li et al. 2022), whose question encoder attends to the picture."""

import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import torch
from PIL import Image
from torch import Tensor

from gaze_platform.models.hub.architecture import Asked, Seen, WithQuestion
from gaze_platform.models.hub.framing import OneSquare
from gaze_platform.models.hub.source import Source
from gaze_platform.models.hub.tap import Attended, for_gradient
from gaze_platform.settings.hub import HubSettings


class Blip(WithQuestion):
    """The map is the cross-attention of all the question's tokens.

    Questions run one at a time, because padding them to one length changes BLIP's answers.
    """

    def __init__(self, source: Source, settings: HubSettings, load: Callable[..., Any]) -> None:
        super().__init__(source, settings, load)
        self.last_tokens = [self.network.config.text_config.sep_token_id]
        self._square = OneSquare(source.name, self.processor, self.network.config.vision_config)
        self.notes = self._square.notes

    @staticmethod
    def spelled(decoded: str) -> str:
        """Remove the tokenizer's spaces around punctuation: ``man ' s`` matches no human answer."""
        inside = r"(?<=\w) ['-] (?=\w)|(?<=\d) ?[:.,] (?=\d)"
        return re.sub(inside, lambda mark: mark[0].strip(), decoded).strip()

    def words(self, tokens: list[int]) -> str:
        return self.spelled(super().words(tokens))

    def see(self, picture: Image.Image, all_queries: bool) -> Seen:
        pixels = self.processor.image_processor(picture, return_tensors="pt").pixel_values
        pixels = pixels.to(self.network.device, self.network.dtype)
        patches = self.network.vision_model(pixel_values=pixels).last_hidden_state
        # Key 0 is the class token, which is no place in the picture.
        return Seen(*self._square.cells(torch.arange(1, patches.shape[1]), picture.size), patches)

    def ask(self, seen: Seen, question: str) -> Asked:
        ids = self.tokenizer(self.text(question), return_tensors="pt").input_ids
        ids = ids.to(self.network.device)
        self.require_room(ids.shape[1])
        with self._cross_attention() as layers:
            encoded = self.network.text_encoder(input_ids=ids, encoder_hidden_states=seen.state)
        answer: list[int] = []

        def feed(token: int) -> Tensor:
            answer.append(token)
            return self.network.text_decoder(
                input_ids=ids.new_tensor([answer]),
                encoder_hidden_states=encoded.last_hidden_state,
                use_cache=False,
            ).logits[0, -1]

        return Asked(layers, slice(None), feed(self.network.config.text_config.bos_token_id), feed)

    @contextmanager
    def _cross_attention(self) -> Iterator[list[Attended]]:
        """BLIP computes its attention itself, so hooks take the place of the tap."""
        layers: list[Attended] = []
        projected: dict[str, Tensor] = {}

        def keep(name: str, module: Any, inputs: Any, output: Tensor) -> None:
            projected[name] = output[0].detach()

        def add(block: Any, inputs: Any, output: Any) -> None:
            size = block.attention_head_size
            query, key, value = (
                projected[name].unflatten(1, (-1, size)).transpose(0, 1)
                for name in ("query", "key", "value")
            )
            layers.append(Attended(query, key, value, size**-0.5, False, for_gradient(output[0])))

        with ExitStack() as hooks:
            for layer in self.network.text_encoder.encoder.layer:
                block = layer.crossattention.self
                hooks.enter_context(block.register_forward_hook(add))
                for name in ("query", "key", "value"):
                    hooks.enter_context(
                        getattr(block, name).register_forward_hook(partial(keep, name))
                    )
            yield layers
