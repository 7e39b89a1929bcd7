"""Language models that get the picture as tokens in their prompt."""

from functools import partial
from typing import Any, ClassVar

import torch
from PIL import Image
from torch import Tensor

from gaze_platform.errors import GazeError
from gaze_platform.models.hub.architecture import Architecture, Asked, Layer

#: In these, the output of ``v_proj`` is the value vectors as attention uses them.
_LANGUAGE_MODELS = ("llama", "mistral", "qwen2")


class DecoderOnly(Architecture):
    """The map is the attention of the prompt's last position, which chooses the first word.

    As it stands this reads LLaVA (Liu et al. 2023), with one token per patch, row by row.
    """

    prompt = "{question} Answer with one word or a short phrase."

    @classmethod
    def refusal(cls, config: dict[str, Any]) -> str | None:
        language = (config.get("text_config") or {}).get("model_type", "llama")
        if language not in _LANGUAGE_MODELS:
            return f"its language model is {language}, not one of {', '.join(_LANGUAGE_MODELS)}"
        return None

    def layers(self) -> list[Layer]:
        blocks = [layer.self_attn for layer in self.network.get_decoder().layers]
        heads = self.network.config.text_config.num_key_value_heads
        return [Layer(block, block.v_proj, heads) for block in blocks]

    def encode(self, pixels: Tensor) -> Tensor:
        return self.network.get_image_features(pixel_values=pixels).pooler_output[0]

    def ask(self, encoded: Tensor, text: str) -> Asked:
        ids = self._prompt_ids(text).to(encoded.device)
        keys = (ids[0] == self.network.config.image_token_id).nonzero()[:, 0]
        if len(keys) != len(encoded):
            raise GazeError(
                f"Its prompt has {len(keys)} places for the {len(encoded)} tokens of a picture. "
                "Use the processor files that were published with these weights."
            )
        embedded = self.network.get_input_embeddings()(ids)
        embedded[0, keys] = encoded.to(embedded.dtype)
        generate = partial(
            self.network.generate, inputs_embeds=embedded, attention_mask=torch.ones_like(ids)
        )
        return Asked(slice(-1, None), keys, generate, ids.shape[1])

    def _prompt_ids(self, text: str) -> Tensor:
        # Every picture takes the same places, so a blank one spares processing it again.
        blank = Image.new("RGB", (self.network.config.vision_config.image_size,) * 2)
        content = [{"type": "image"}, {"type": "text", "text": text}]
        chat = self.processor.apply_chat_template(
            [{"role": "user", "content": content}], add_generation_prompt=True
        )
        start = self.processor.tokenizer.bos_token
        return self.processor(
            text=chat,
            images=[blank],
            add_special_tokens=not (start and chat.startswith(start)),
            return_tensors="pt",
            do_resize=False,
            **self.image_options,
        ).input_ids


class Idefics3(DecoderOnly):
    """SmolVLM and Idefics3, which merge squares of patches into tokens, still row by row."""

    #: SmolVLM2's own adds only video to this, and needs two more libraries for it.
    processor_class = "Idefics3Processor"
    image_options: ClassVar[dict[str, Any]] = {"do_image_splitting": False}
