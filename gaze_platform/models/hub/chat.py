"""A picture and its questions as a language model's prompts. Nothing here needs the weights."""

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import pad

from gaze_platform.errors import GazeError
from gaze_platform.models.hub.architecture import NEUTRAL, Layout, Prompt, Shown, WithQuestion
from gaze_platform.models.hub.families import TILED, unreadable
from gaze_platform.models.hub.layout import Unplaced, measure, skeleton_of
from gaze_platform.models.hub.source import Source
from gaze_platform.models.hub.tap import tap
from gaze_platform.settings.hub import HubSettings

_PROMPT = "{question} Answer with one word or a short phrase."
#: By ``model_type``, the prompts of networks that were trained without a chat template.
_BARE_PROMPTS = {"paligemma": "answer en {question}"}
_FINER = "in the tiles or the overview that its processor made, whichever was finer"
_DEFAULT_TILES = 2
_TEST_SIZE = (320, 240)


class _Measured(NamedTuple):
    """Of the prompt with the neutral question, for a picture of one size."""

    layout: Layout
    #: In the last axis. Some networks give a token several: in the text, and in the picture.
    positions: Tensor
    #: Whether the picture's tokens attend to the question.
    sees_question: bool


class Chat(WithQuestion):
    """Making one is the test of whether a network can be read."""

    def __init__(self, source: Source, settings: HubSettings) -> None:
        kind = str(source.config.get("model_type"))
        super().__init__(source, settings, _BARE_PROMPTS.get(kind, _PROMPT))
        self._bare, self._pads, self._max_pixels = kind in _BARE_PROMPTS, False, math.inf
        self._tiles = (settings.tiles or _DEFAULT_TILES) if kind in TILED else 0
        self._measured = lru_cache(maxsize=1024)(self._measure)
        try:
            self._test(source)
        except GazeError:
            raise
        except Exception as error:
            raise unreadable(settings.name, error) from error

    def _test(self, source: Source) -> None:
        with torch.device("meta"):
            network = getattr(source.transformers, source.architecture)(source.parsed_config())
        if network.config.is_encoder_decoder or not tap(network.float().get_decoder()):
            raise Unplaced("its language model is no decoder with plain attention")
        self._skeleton = skeleton_of(network)
        blank = self._fitted(Image.new("RGB", _TEST_SIZE, "grey"))
        if self._tiles:
            self.described["picture"] = f"stretched over {self._tiles} × {self._tiles} tiles"
        else:
            small, large = (self._inputs(blank.resize((4 * n, 3 * n))) for n in (16, 400))
            if small["input_ids"].shape != large["input_ids"].shape:
                self._max_pixels = self.settings.max_pixels
                self.described["picture"] = f"at up to {self._max_pixels:,} pixels"
            if self._share_seen(blank.size) < 0.9:
                self._pads, self.described["picture"] = True, "padded to a square"
                self._measured.cache_clear()
            if (share := self._share_seen(blank.size)) < 0.9:
                self.notes = (f"It sees only {share:.0%} of a picture; its maps are 0 outside.",)
        self.shares = not self._measured(self._size(blank)).sees_question
        # Each question's tokens are put in the place of the neutral one's. That must be right.
        [prompt] = self.prompts(blank, {"“Why?”": "Why?"})
        ids = prompt.shown.inputs["input_ids"][0].tolist() + prompt.tokens * self.shares
        if ids != self._inputs(self._fitted(blank), "Why?")["input_ids"][0].tolist():
            raise Unplaced("its processor does not put the question after the picture")
        # And a picture's tokens must stay its own in a batch.
        pair = [self._inputs(Image.radial_gradient("L").convert("RGB")), self._inputs(blank)]
        both = self._skeleton(joined(pair, "cpu", torch.float32))["inputs_embeds"]
        for inputs, together in zip(pair, both, strict=True):
            alone = self._skeleton(inputs)["inputs_embeds"][0]
            if not torch.allclose(together[-len(alone) :], alone, atol=1e-3 * alone.abs().max()):
                raise Unplaced("its pictures get mixed up in a batch")

    def prompts(self, picture: Image.Image, questions: Mapping[str, str]) -> list[Prompt]:
        picture = self._fitted(picture)
        try:
            layout, positions, _ = self._measured(self._size(picture))
        except Unplaced as error:
            size = f"at {picture.width} × {picture.height} pixels, {error}"
            raise unreadable(self.settings.name, size) from error
        inputs = self._inputs(picture) | {"position_ids": positions}
        ids, (usual, _) = inputs["input_ids"][0].tolist(), self._after_the_picture(NEUTRAL)
        found = (at for at in range(len(ids), 0, -1) if ids[at : at + len(usual)] == usual)
        if (start := next(found, 0)) <= layout.keys.max():
            raise unreadable(self.settings.name, "its prompt does not begin with the picture")
        texts = [self._after_the_picture(question) for question in [*questions.values(), ""]]
        texts = [(tokens + ids[start + len(usual) :], places) for tokens, places in texts]
        self.require_room(questions, [start + len(tokens) for tokens, _ in texts[:-1]])
        shared = Shown(_continued(inputs, start, []), layout)
        *prompts, neutral = (Prompt(shared, *text) for text in texts)
        for prompt in [*prompts, neutral]:
            prompt.neutral = None if prompt is neutral else neutral
            if not self.shares:
                prompt.shown = Shown(_continued(inputs, start, prompt.tokens), layout)
        return prompts

    def _fitted(self, picture: Image.Image) -> Image.Image:
        """Stretched over its tiles, or reduced to ``max_pixels``."""
        images = self.processor.image_processor
        if self._tiles > 1:
            side = self._tiles * images.max_image_size["longest_edge"]
            return picture.resize((side, side), images.resample)
        scale = min(1, math.sqrt(self._max_pixels / math.prod(picture.size)))
        return picture.resize([max(1, int(side * scale)) for side in picture.size])

    def _size(self, picture: Image.Image) -> tuple[int, int]:
        """The size at which to measure. Tiles lie alike on every picture."""
        return (_TEST_SIZE[0],) * 2 if self._tiles else picture.size

    def _inputs(self, picture: Image.Image, question: str = NEUTRAL) -> dict[str, Tensor]:
        images, options = self.processor.image_processor, dict[str, Any]()
        if self._tiles:
            options["do_image_splitting"] = self._tiles > 1
        if self._tiles > 1:
            options["size"] = {"longest_edge": self._tiles * images.max_image_size["longest_edge"]}
        if self._pads:  # with the mean colour, as the original LLaVA-1.5 does
            side, colour = max(picture.size), tuple(int(255 * mean) for mean in images.image_mean)
            square = Image.new("RGB", (side, side), colour)
            square.paste(picture, ((side - picture.width) // 2, (side - picture.height) // 2))
            picture = square
        chat, start = self._chat(question), self.tokenizer.bos_token
        if start and chat.startswith(start):
            options["add_special_tokens"] = False
        made = self.processor(
            text=chat, images=[picture], padding=False, return_tensors="pt", **options
        )
        return {name: own for name, own in made.items() if name != "labels"}

    def _measure(self, size: tuple[int, int]) -> _Measured:
        given: dict[str, Any] = {}

        def embed(picture: Image.Image) -> Tensor:
            given.update(self._skeleton(self._inputs(picture)))
            return given["inputs_embeds"]

        layout, has_overview = measure(embed, size)
        if has_overview:
            self.described["views"] = "without the overview tile" if self._tiles else _FINER
        if (positions := given.get("position_ids")) is None:
            positions = torch.arange(given["inputs_embeds"].shape[1])[None]
        mask = given.get("attention_mask")
        mask = mask["full_attention"] if isinstance(mask, dict) else mask
        ahead = mask is not None and mask.ndim == 4 and mask[0, 0, layout.keys.max(), -1]
        return _Measured(layout, positions, bool(ahead))

    def _share_seen(self, size: tuple[int, int]) -> float:
        """What is left of a picture after any central crop."""
        return math.prod(1 - 2 * own[0, 0] for own in self._measured(size).layout.placement)

    def _chat(self, question: str) -> str:
        if self._bare:
            return str(self.processor.image_token) + self.text(question)
        content = [{"type": "image"}, {"type": "text", "text": self.text(question)}]
        turns = [{"role": "user", "content": content}]
        # A model that can think aloud would spend its few tokens on that.
        plain = (
            {"enable_thinking": False}
            if "enable_thinking" in str(self.processor.chat_template)
            else {}
        )
        return str(self.processor.apply_chat_template(turns, add_generation_prompt=True, **plain))

    def _after_the_picture(self, question: str) -> tuple[list[int], list[int]]:
        """The tokens after the picture's mark in a chat, and the places of the question's own."""
        chat, asked = self._chat(question), self.escaped(question or NEUTRAL).strip()
        start = chat.index(asked, self._chat("\0").index("\0"))
        made = self.tokenizer(chat, add_special_tokens=False, return_offsets_mapping=True)
        mark = self.tokenizer.convert_tokens_to_ids(self.processor.image_token)
        after = made.input_ids.index(mark) + 1
        spans = enumerate(made.offset_mapping[after:])
        return made.input_ids[after:], [
            n for n, (a, b) in spans if a < start + len(asked) and start < b
        ]


def _continued(inputs: dict[str, Tensor], start: int, tokens: list[int]) -> dict[str, Tensor]:
    """The inputs up to a place where text begins, and then these tokens of text."""
    found = dict(inputs)
    for name, own in inputs.items():
        if _is_per_token(name):
            more = own[..., start, None].expand(*own.shape[:-1], len(tokens))
            more = more + torch.arange(len(tokens)) * (name == "position_ids")
            more = own.new_tensor([tokens]) if name == "input_ids" else more
            found[name] = torch.cat([own[..., :start], more], dim=-1)
    found["next_position"] = inputs["position_ids"][..., start, None] + len(tokens)
    return found


def joined(each: list[dict[str, Tensor]], device: Any, dtype: Any) -> dict[str, Tensor]:
    """Several pictures' inputs as a batch. Tokens are padded in front, and all else behind."""
    batch = {}
    for name in each[0]:
        per_token, parts = _is_per_token(name) or name == "next_position", []
        largest = [max(sizes) for sizes in zip(*(own[name].shape for own in each), strict=True)]
        for own in (inputs[name] for inputs in each):
            lacks = [most - size for most, size in zip(largest[1:], own.shape[1:], strict=True)]
            sides = (lacks[-1], 0) if per_token else [n for lack in lacks[::-1] for n in (0, lack)]
            parts.append(pad(own.to(device, dtype if own.is_floating_point() else None), sides))
        batch[name] = torch.cat(parts, dim=-2 if per_token else 0)
    return batch


def _is_per_token(name: str) -> bool:
    return name in ("input_ids", "attention_mask", "position_ids") or "token_type" in name
