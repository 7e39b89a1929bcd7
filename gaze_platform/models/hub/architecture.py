"""What an architecture has to do, so that its attention can be read."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from typing import Any, ClassVar, NamedTuple

import torch
from PIL import Image
from torch import Tensor

from gaze_platform.errors import GazeError
from gaze_platform.models.hub.source import Source
from gaze_platform.models.hub.tap import Attended
from gaze_platform.models.map_geometry import Placement
from gaze_platform.settings.hub import HubSettings

MAX_ANSWER_TOKENS = 20
#: What ``relative`` attention is compared with. It also stands in for an empty question.
NEUTRAL = "Write a general description of the image."


class Seen(NamedTuple):
    """A picture, with all the work on it that does not depend on the question."""

    #: [rows, columns]: for each cell of the map, its place among the keys of a layer.
    keys: Tensor
    placement: Placement
    #: Whatever the architecture's ``ask`` needs.
    state: Any


class Asked(NamedTuple):
    """A pass up to the first token of the answer."""

    layers: list[Attended]
    #: The queries whose attention is averaged.
    queries: slice
    #: Of the answer's first token, or of the classes; None for a network that has neither.
    logits: Tensor | None
    #: Takes the answer's next token, and gives the logits of the one after it.
    feed: Callable[[int], Tensor] | None = None


class TooLong(GazeError):
    """A prompt has too many tokens. The caller puts "Question ID" before the message."""


class Architecture(ABC):
    """A family of networks. ``load`` takes options for transformers, and gives the network."""

    #: The tokens that end an answer.
    last_tokens: Collection[int] = ()
    layer_count: int
    notes: tuple[str, ...] = ()

    @abstractmethod
    def __init__(self, source: Source, settings: HubSettings, load: Callable[..., Any]) -> None: ...

    @abstractmethod
    def see(self, picture: Image.Image, all_queries: bool) -> Seen:
        """``all_queries`` says that a reading needs the attention of every position."""

    @abstractmethod
    def ask(self, seen: Seen, question: str) -> Asked:
        """Put a question about a picture."""

    def words(self, tokens: list[int]) -> str | None:
        """The answer as text. None for a classifier, because its class answers no question."""
        return None

    def class_name(self, number: int) -> str:
        return str(number)

    def answer(self, asked: Asked, given: list[int] | None = None) -> tuple[list[int], float]:
        """The greedy answer, or the ``given`` one: its tokens and its log-probability."""
        tokens, total, logits = list[int](), 0.0, asked.logits
        while logits is not None:
            tokens.append(given[len(tokens)] if given else int(logits.argmax()))
            total += float(logits.detach().float().log_softmax(dim=-1)[tokens[-1]])
            done = tokens[-1] in self.last_tokens or len(tokens) == MAX_ANSWER_TOKENS
            with torch.no_grad():
                logits = None if done or not asked.feed else asked.feed(tokens[-1])
        return tokens, total


class WithQuestion(Architecture):
    """A network that answers a question in words."""

    #: How a question is put, unless the settings say otherwise.
    prompt: ClassVar[str] = "{question}"
    #: The transformers class that turns pictures and text into its input.
    processor_class: ClassVar[str] = "AutoProcessor"
    #: How the network is loaded.
    options: ClassVar[dict[str, Any]] = {}

    def __init__(self, source: Source, settings: HubSettings, load: Callable[..., Any]) -> None:
        self.settings, self.processor = settings, source.processor(self.processor_class)
        self.tokenizer, added = self.processor.tokenizer, self.processor.tokenizer.get_added_vocab()
        # Without its files, transformers makes a tokenizer to which every word is unknown.
        if len(self.tokenizer) <= len(added):
            raise GazeError(
                f"{source.name} has no vocabulary. Save its processor into the same folder."
            )
        self._control_tokens = [token for token in added if re.fullmatch(r"<.+>|\[.+\]", token)]
        self.network = load(**self.options)
        self.layer_count = self.network.config.text_config.num_hidden_layers

    def text(self, question: str) -> str:
        """The question in its prompt, with tokens such as ``<image>`` escaped by a space."""
        text = (self.settings.prompt or self.prompt).replace("{question}", question or NEUTRAL)
        for token in self._control_tokens:
            text = text.replace(token, f"{token[0]} {token[1:]}")
        return text

    def require_room(self, tokens: int) -> None:
        """Refuse a prompt that is longer than the context, or than a sliding attention window."""
        config = self.network.config.text_config
        room = config.max_position_embeddings
        room = min(room, getattr(config, "sliding_window", None) or room) - MAX_ANSWER_TOKENS
        if tokens > room:
            raise TooLong(
                f"takes {tokens} tokens, and {self.settings.name} has room for {room}. Shorten it "
                "or the prompt, or use fewer tiles or a smaller picture."
            )

    def words(self, tokens: list[int]) -> str:
        return str(self.tokenizer.decode(tokens, skip_special_tokens=True)).strip()
