"""The work behind ``look``: a network that may be the caller's own, and a map for each word."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from gaze_platform.models.hub.architecture import Said, WithQuestion
from gaze_platform.models.hub.model import HubModel
from gaze_platform.models.hub.source import Source
from gaze_platform.settings.hub import HubSettings


def word_maps(
    model: HubModel, settings: HubSettings, picture: Image.Image, question: str
) -> tuple[Said | None, list[str], np.ndarray]:
    """The answer, the words that are read, and the maps: the whole one, and then each word's."""
    settings, reader = model.family.completed(settings), model.architecture
    with model.running("the picture"):
        [([prompt], said, trace)] = model.passes(reader.prompts(picture, {"1": question}))
        places, *neutral = trace.places[str(settings.tokens)]
        words = [(own.text, list(range(len(places)))) for own in said]
        if isinstance(reader, WithQuestion):
            asked, answer = [prompt.tokens[at] for at in prompt.question], said[0].tokens
            words = words_of(
                reader, asked if settings.tokens == "question" else answer[: len(places)]
            )
        maps = []
        for own in [places, *([places[n] for n in numbers] for _, numbers in words)]:
            heads, layers = model.maps(trace, settings, [own, *neutral])
            maps.append(trace.layouts[0].placement.map(heads[0][layers].mean(axis=(0, 1))))
    return next(iter(said), None), [word for word, _ in words], np.stack(maps)


def words_of(reader: WithQuestion, tokens: Sequence[int]) -> list[tuple[str, list[int]]]:
    """Each word of a text, with the numbers of the tokens that spell it."""
    ends = [len(reader.spelled(tokens[:count])) for count in range(len(tokens) + 1)]
    # A token that only completes a character adds nothing to the length.
    spans = {
        number: (min(start, end - 1), end)
        for number, (start, end) in enumerate(pairwise(ends))
        if reader.tokenizer.decode(tokens[number], skip_special_tokens=True).strip()
    }
    return [
        (word[0], [n for n, (a, b) in spans.items() if a < word.end() and word.start() < b])
        for word in re.finditer(r"\S+", reader.spelled(tokens))
    ]


class Loaded(Source):
    """A network and its processor that the caller has in memory."""

    def __init__(self, network: Any, processor: Any) -> None:
        import transformers

        self._network, self._processor = network, processor
        self.name, self.transformers = type(network).__name__, transformers
        self._folder = Path(network.name_or_path)
        self.config = network.config.to_dict() | {"architectures": [self.name]}

    @contextmanager
    def borrowed(self) -> Iterator[str]:
        """Gives the network's device. Afterwards its mode and its attention are as they were."""
        modes = [(module, module.training) for module in self._network.modules()]
        parts = [module for module, _ in modes if hasattr(module, "set_attn_implementation")]
        kinds = [part.config._attn_implementation for part in parts]
        try:
            yield str(self._network.eval().device)
        finally:
            with self._quiet():
                for part, kind in zip(parts, kinds, strict=True):
                    part.set_attn_implementation(kind)
            for module, mode in modes:
                module.training = mode

    def parsed_config(self) -> Any:
        return deepcopy(self._network.config)

    def image_processor(self) -> Any:
        return getattr(self._processor, "image_processor", self._processor)

    def processor(self) -> Any:
        return self._processor

    def network(self, kind: str, device: str, dtype: Any, **options: Any) -> Any:
        return self._network if kind == self.name else self._network.vision_model
