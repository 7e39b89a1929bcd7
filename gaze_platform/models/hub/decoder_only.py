"""Language models that get the picture as tokens in their prompt."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple

import torch
from PIL import Image
from torch import Tensor

from gaze_platform.models.hub.architecture import NEUTRAL, Asked, Seen, WithQuestion
from gaze_platform.models.hub.families import unreadable
from gaze_platform.models.hub.source import Source
from gaze_platform.models.hub.tap import TAPPED, Attended, Tap
from gaze_platform.models.map_geometry import Placement
from gaze_platform.settings.hub import HubSettings


class _Start(NamedTuple):
    """The pass over a prompt up to the end of its picture, which is the same for any question."""

    layers: list[Attended]
    #: The tokens before the picture.
    opening: list[int]
    #: The position of the next token, which in Qwen-VL is less than the number of tokens so far.
    position: int
    all_queries: bool


class DecoderOnly(WithQuestion):
    """The map is the attention of the prompt's last position, which chooses the first word."""

    prompt = "{question} Answer with one word or a short phrase."
    options: ClassVar[dict[str, Any]] = {"attn_implementation": {"text_config": TAPPED}}

    def __init__(self, source: Source, settings: HubSettings, load: Callable[..., Any]) -> None:
        super().__init__(source, settings, load)
        last = self.network.generation_config.eos_token_id
        self.last_tokens = last if isinstance(last, list) else [last]

    @abstractmethod
    def cells(self, keys: Tensor, inputs: Any, size: tuple[int, int]) -> tuple[Tensor, Placement]:
        """Arrange the places of a picture's tokens as rows and columns, and say where those lie.

        ``inputs`` are the processor's, for a picture of this width and height.
        """

    def shown(self, picture: Image.Image) -> tuple[Image.Image, dict[str, Any]]:
        """What the processor is given: the picture, and options."""
        return picture, {}

    def see(self, picture: Image.Image, all_queries: bool) -> Seen:
        chat, start = self._chat(NEUTRAL), self.tokenizer.bos_token
        shown, options = self.shown(picture)
        inputs = self.processor(
            text=chat,
            images=[shown],
            add_special_tokens=not (start and chat.startswith(start)),
            return_tensors="pt",
            **options,
        )
        opening, closing = self._around_the_picture(chat)
        length = inputs.input_ids.shape[1] - len(closing)
        keys = (inputs.input_ids[0] == self.network.config.image_token_id).nonzero()[:, 0]
        if not len(keys) or inputs.input_ids[0, length:].tolist() != closing:
            raise unreadable(self.settings.name, "its processor gives the picture no clear place")
        self.require_room(length)
        grid, placement = self.cells(keys, inputs, picture.size)
        del inputs["attention_mask"]
        for name in {"input_ids", "mm_token_type_ids"}.intersection(inputs):
            inputs[name] = inputs[name][:, :length]
        network = self.network.base_model
        with Tap(causal=True, all_queries=all_queries).listening() as layers:
            network(**inputs.to(network.device, dtype=network.dtype), use_cache=False)
        position = length + int(getattr(network, "rope_deltas", 0))
        return Seen(grid, placement, _Start(layers, opening, position, all_queries))

    def ask(self, seen: Seen, question: str) -> Asked:
        start: _Start = seen.state
        opening, tokens = self._around_the_picture(self._chat(question))
        if opening != start.opening or not tokens:
            raise unreadable(self.settings.name, "its chat template does not put the picture first")
        self.require_room(start.layers[0].key.shape[1] + len(tokens))
        layers, logits = self._go_on(start.layers, tokens, start.position, start.all_queries)
        past, position = layers, start.position + len(tokens)

        def feed(token: int) -> Tensor:
            nonlocal past, position
            past, following = self._go_on(past, [token], position, all_queries=False)
            position += 1
            return following

        return Asked(layers, slice(-1, None), logits, feed)

    def _go_on(
        self, past: Sequence[Attended], tokens: list[int], position: int, all_queries: bool
    ) -> tuple[list[Attended], Tensor]:
        """The layers after some more tokens, and the logits of the next."""
        ids = torch.tensor([tokens], device=self.network.device)
        positions = torch.arange(position, position + len(tokens), device=ids.device)
        with Tap(True, past, all_queries).listening() as layers:
            states = self.network.get_decoder()(
                input_ids=ids, position_ids=positions[None], use_cache=False
            )
        return layers, self.network.get_output_embeddings()(states.last_hidden_state[0, -1])

    def _chat(self, question: str) -> str:
        content = [{"type": "image"}, {"type": "text", "text": self.text(question)}]
        turn = {"role": "user", "content": content}
        return str(self.processor.apply_chat_template([turn], add_generation_prompt=True))

    def _around_the_picture(self, chat: str) -> tuple[list[int], list[int]]:
        """The tokens before and after the mark that the processor replaces with the picture's."""
        ids = self.tokenizer(chat, add_special_tokens=False).input_ids
        mark = ids.index(self.tokenizer.convert_tokens_to_ids(self.processor.image_token))
        return ids[:mark], ids[mark + 1 :]
