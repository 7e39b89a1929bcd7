"""BLIP for question answering (Li et al. 2022), whose question encoder attends to the picture."""

import re
from typing import Any

import torch
from torch import Tensor

from gaze_platform.models.hub.architecture import Architecture, Asked, Layer


class Blip(Architecture):
    """The map is the cross-attention of all the question's tokens.

    Questions run one at a time, because padding them to one length changes BLIP's answers.
    """

    @staticmethod
    def spelled(decoded: str) -> str:
        """Its tokenizer sets punctuation apart, and ``man ' s`` would match no human answer."""
        inside = r"(?<=\w) ['-] (?=\w)|(?<=\d) ?[:.,] (?=\d)"
        return re.sub(inside, lambda mark: mark[0].strip(), decoded).strip()

    def layers(self) -> list[Layer]:
        blocks = [layer.crossattention.self for layer in self.network.text_encoder.encoder.layer]
        return [Layer(block, block.value, block.num_attention_heads) for block in blocks]

    def encode(self, pixels: Tensor) -> Tensor:
        return self.network.vision_model(pixel_values=pixels).last_hidden_state

    def ask(self, encoded: Tensor, text: str) -> Asked:
        ids = self.processor.tokenizer(text, return_tensors="pt").input_ids.to(encoded.device)
        config = self.network.config.text_config

        def generate(**options: Any) -> Any:
            question = self.network.text_encoder(input_ids=ids, encoder_hidden_states=encoded)
            return self.network.text_decoder.generate(
                input_ids=torch.full((1, 1), config.bos_token_id, device=ids.device),
                encoder_hidden_states=question.last_hidden_state,
                eos_token_id=config.sep_token_id,
                pad_token_id=config.pad_token_id,
                **options,
            )

        # Key 0 is the class token, which is no place in the picture.
        return Asked(slice(None), slice(1, None), generate, ids.shape[1])
