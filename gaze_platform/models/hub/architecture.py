"""What an architecture has to do, so that its attention can be read."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from PIL import Image
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from gaze_platform.errors import GazeError
from gaze_platform.models.hub.source import Source
from gaze_platform.models.hub.tap import Attended
from gaze_platform.models.map_geometry import Placement
from gaze_platform.settings.hub import HubSettings

#: What ``relative`` attention is compared with. It also stands in for an empty question.
NEUTRAL = "Write a general description of the image."


class Layout(NamedTuple):
    """Where a picture's tokens lie in it."""

    #: [rows, columns]: for each cell of the map, the place of its token in the prompt.
    keys: Tensor
    placement: Placement


@dataclass(eq=False)
class Shown:
    """The network's inputs for the pass over a picture, which its questions share."""

    inputs: dict[str, Tensor]
    layout: Layout


@dataclass(eq=False)
class Prompt:
    """A question about a picture, as the network gets it."""

    shown: Shown
    #: The tokens that follow the picture.
    tokens: list[int] = field(default_factory=list)
    #: The places among those of the question's own.
    question: list[int] = field(default_factory=list)
    #: The neutral question about the same picture.
    neutral: "Prompt | None" = None


class Said(NamedTuple):
    """A network's answer, or its top class."""

    #: With the token that ends it, unless it was cut off.
    tokens: list[int]
    log_probability: float
    text: str
    cut_off: bool = False


class Queries(NamedTuple):
    """Whose attention is averaged: their positions and their shares, each [batch, n]."""

    places: Tensor
    shares: Tensor

    @staticmethod
    def at(places: Sequence[Sequence[int]], device: torch.device) -> "Queries":
        shares = [[1 / len(own)] * len(own) for own in places]
        return Queries(padded(places).to(device), padded(shares, dtype=torch.float).to(device))


@dataclass
class Trace:
    """What was recorded of a pass over a batch of prompts, for the attribution methods."""

    #: For each layer of attention, its part in each piece of the pass.
    layers: Sequence[Sequence[Attended]]
    layouts: list[Layout]
    #: By the values of the setting ``tokens``: the positions that are meant, in each row.
    places: dict[str, list[list[int]]]
    #: [batch]: the position that chose the answer's first token.
    last: Tensor
    #: With gradients, [batch, steps]: the logit of each token of the answer, or of the top class.
    chosen: Tensor | None = None
    #: Of a convolutional network: its last stage, [batch, channels, rows, columns].
    features: Tensor | None = None
    #: For each row, the row with the neutral question about its picture.
    neutral: list[int] = field(default_factory=list)

    def __post_init__(self) -> None:
        keys = [layout.keys.flatten() for layout in self.layouts]
        self._keys = pad_sequence(keys, batch_first=True).to(self.last.device)

    def at_cells(self, values: Tensor) -> Tensor:
        """From [batch, heads, keys] to [batch, heads, cells]."""
        return values.to(self._keys.device).take_along_dim(self._keys[:, None], dim=2)

    def slopes(self, step: int, by: list[Any]) -> tuple[Tensor, ...]:
        """The gradient of one step's ``chosen`` logit by some tensors of the pass."""
        assert self.chosen is not None
        picked = torch.zeros_like(self.chosen)
        picked[:, step] = 1
        return torch.autograd.grad(self.chosen, by, picked, retain_graph=True)


class Architecture(ABC):
    """A kind of network, made as ``Architecture(source, settings, load)``. ``load()`` gives it."""

    network: Any
    layer_count: int
    #: Whether one pass over a picture serves all its questions.
    shares = True
    notes: tuple[str, ...] = ()
    #: For the methods text: ``whose`` attention is read, and any ``prompt`` and ``picture``.
    described: dict[str, str]

    @abstractmethod
    def prompts(self, picture: Image.Image, questions: Mapping[str, str]) -> list[Prompt]:
        """All the work on the CPU, for questions by their ids. Several threads may do it."""

    @abstractmethod
    def see(self, prompts: Sequence[Prompt], all_queries: bool) -> Any:
        """The pass over these prompts' pictures, which ``answer`` and ``trace`` go on from."""

    @abstractmethod
    def answer(
        self, seen: Any, prompts: Sequence[Prompt], given: Sequence[list[int]] = ()
    ) -> list[Said]:
        """The greedy answers, or the ``given`` ones. Empty for a network that has no answers."""

    @abstractmethod
    def trace(self, seen: Any, prompts: Sequence[Prompt], answers: Sequence[list[int]]) -> Trace:
        """The attention over these prompts, and over as much of their answers as is given."""


class WithQuestion(Architecture):
    """A network that answers a question in words."""

    #: The tokens that end an answer.
    last_tokens: Collection[int]

    def __init__(self, source: Source, settings: HubSettings, template: str) -> None:
        self.settings, self.processor = settings, source.processor()
        self.tokenizer, added = self.processor.tokenizer, self.processor.tokenizer.get_added_vocab()
        # Without its files, transformers makes a tokenizer to which every word is unknown.
        if len(self.tokenizer) <= len(added):
            raise GazeError(
                f"{source.name} has no vocabulary. Save its processor into the same folder."
            )
        self._control_tokens = [token for token in added if re.fullmatch(r"<.+>|\[.+\]", token)]
        self.described = {"prompt": settings.prompt or template}
        context = source.parsed_config().get_text_config().max_position_embeddings
        self._room = context - settings.max_answer_tokens

    def text(self, question: str) -> str:
        """The question in its prompt."""
        return self.escaped(self.described["prompt"].replace("{question}", question or NEUTRAL))

    def escaped(self, text: str) -> str:
        """With a space inside each token such as ``<image>``, so that it stays text."""
        for token in self._control_tokens:
            text = text.replace(token, f"{token[0]} {token[1:]}")
        return text

    def require_room(self, questions: Mapping[str, str], lengths: Sequence[int]) -> None:
        if (longest := max(lengths)) > self._room:
            raise GazeError(
                f"Question {list(questions)[lengths.index(longest)]} takes {longest} tokens, and "
                f"{self.settings.name} has room for {self._room}. Shorten it or the prompt, or "
                "lower tiles, max_pixels or max_answer_tokens."
            )

    def spelled(self, tokens: Sequence[int]) -> str:
        return str(self.tokenizer.decode(tokens, skip_special_tokens=True)).strip()

    def decode(
        self,
        logits: Tensor,
        feed: Callable[[list[int]], Tensor],
        waiting: Sequence[list[int]],
        given: Sequence[list[int]],
    ) -> list[Said]:
        """Write the answers, in step. ``feed`` takes a token for each row, and gives new logits.

        A row first gets the tokens of its prompt that are still ``waiting``.
        """
        answers, totals = [list[int]() for _ in waiting], [0.0] * len(waiting)
        busy, step = set(range(len(waiting))), 0
        while True:
            tokens = logits.argmax(dim=-1).tolist()
            for row in busy:
                known = waiting[row] + (given[row] if given else [])
                tokens[row] = known[step] if step < len(known) else tokens[row]
            picked = torch.tensor(tokens, device=logits.device)[:, None]
            scores = logits.float().log_softmax(dim=-1).gather(1, picked)[:, 0].tolist()
            for row in [row for row in busy if step >= len(waiting[row])]:
                answers[row].append(tokens[row])
                totals[row] += scores[row]
                full = len(answers[row]) == self.settings.max_answer_tokens
                if full or tokens[row] in self.last_tokens:
                    busy.remove(row)
            if not busy:
                break
            logits, step = feed(tokens), step + 1
        return [
            Said(own, total, self.spelled(own), own[-1] not in self.last_tokens)
            for own, total in zip(answers, totals, strict=True)
        ]


def padded(rows: Sequence[Sequence[float]], side: Any = "right", dtype: Any = torch.long) -> Tensor:
    """Rows of any lengths as one tensor, filled with zeros."""
    return pad_sequence([torch.tensor(row, dtype=dtype) for row in rows], True, 0, side)
