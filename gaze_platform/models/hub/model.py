"""``kind = "hub"``: a pretrained model's answers, and where in the picture it looked."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import torch
from PIL import Image

from gaze_platform.errors import GazeError
from gaze_platform.models.base import Prediction
from gaze_platform.models.device import ShrinkingBatches, autocast, choose_device
from gaze_platform.models.hub import reading
from gaze_platform.models.hub.architecture import NEUTRAL, Architecture, Asked, Seen, TooLong
from gaze_platform.models.hub.blip import Blip
from gaze_platform.models.hub.families import family_of
from gaze_platform.models.hub.layouts import Idefics3, InternVl, Llava, LlavaOnevision, QwenVl
from gaze_platform.models.hub.picture_only import PictureOnly
from gaze_platform.models.hub.source import Source
from gaze_platform.models.hub.tap import TAPPED, attend
from gaze_platform.models.occlusion import Answer, Occluded
from gaze_platform.models.sinks import peak_shares
from gaze_platform.settings.compute import Compute
from gaze_platform.settings.hub import HubSettings
from gaze_platform.stimuli.images import open_image
from gaze_platform.stimuli.regions import StimulusFiles

R = TypeVar("R")
_READERS: dict[str, type[Architecture]] = {
    reader.__name__: reader
    for reader in (Blip, Idefics3, InternVl, Llava, LlavaOnevision, PictureOnly, QwenVl)
}


@dataclass
class _Picture:
    """The picture at hand, and what its questions share."""

    key: object
    seen: Seen
    #: By reading, each head's map under the neutral question.
    neutral: dict[str, np.ndarray] = field(default_factory=dict)
    #: Of a network that gets no question: its one prediction for each reading.
    predictions: list[Prediction] | None = None


class HubModel:
    """Runs over each picture once, and then over its questions one by one."""

    def __init__(self, settings: HubSettings, stimuli: StimulusFiles, compute: Compute) -> None:
        self._family = family_of(settings)
        self.device = choose_device(compute.device)
        self._settings, self._stimuli, self._precision = settings, stimuli, compute.precision
        self._source = source = Source(settings)
        source.transformers.AttentionInterface.register(TAPPED, attend)
        with source.running("a test picture"):
            self._architecture = _READERS[self._family.reader](source, settings, self._load)
        self._layers(settings)
        self._readings = [settings]
        self._picture: _Picture | None = None
        self.notes = [f"{source.label}.", *self._architecture.notes]

    def _load(self, **options: Any) -> Any:
        dtype = torch.bfloat16 if self._precision == "bf16" else torch.float32
        if self._family.network == "ViTModel":  # few checkpoints have a pooler; no map needs one
            options["add_pooling_layer"] = False
        network = self._source.network(self._family.network, self.device, dtype=dtype, **options)
        return network.requires_grad_(False)

    def also_read(self, other: HubSettings) -> bool:
        """Compute another model's reading in the same pass. False if its settings are invalid."""
        with suppress(GazeError):
            family_of(other)
            self._layers(other)
            self._readings.append(other)
            self._picture = None
            return True
        return False

    def predict(self, questions: pd.DataFrame) -> Iterator[Prediction]:
        return (own for own, *_ in self.predict_each(questions))

    def predict_each(self, questions: pd.DataFrame) -> Iterator[list[Prediction]]:
        """For each question: its own prediction, and then those of ``also_read``."""
        for row in questions.itertuples():
            work = partial(self._predict, row.question_id, row.image_id, row.question)
            yield self._attempt(work, row.question_id)

    def own_answer(self, picture: Image.Image, row: Occluded) -> Answer:
        """For the probe. A classifier's answer is its top class."""
        tokens, score = self._answer(picture, row, None)
        words = self._architecture.words(tokens)
        words = self._architecture.class_name(tokens[0]) if words is None else words
        return Answer(tokens, words, score)

    def log_probability(self, picture: Image.Image, row: Occluded, answer: list[int]) -> float:
        """For the probe: how likely an answer from ``own_answer`` is on another picture."""
        return self._answer(picture, row, answer)[1]

    def _answer(
        self, picture: Image.Image, row: Occluded, given: list[int] | None
    ) -> tuple[list[int], float]:
        def work() -> tuple[list[int], float]:
            asked = self._ask(self._see(picture, lambda: picture).seen, row.question)
            with autocast(self.device, self._precision):
                return self._architecture.answer(asked, given)

        return self._attempt(work, row.question_id)

    def _attempt(self, work: Callable[[], R], question_id: str) -> R:
        try:
            with self._source.running(f"question {question_id}"), torch.no_grad():
                return ShrinkingBatches(1, self.device).attempt(work, count=1)[0]
        except TooLong as error:
            raise GazeError(f"Question {question_id} {error}") from error

    def _wants(self, attention: str) -> bool:
        return any(settings.attention == attention for settings in self._readings)

    def _see(self, key: object, opened: Callable[[], Image.Image]) -> _Picture:
        """Run the network over a picture. The last one is cached for its further questions."""
        if self._picture is None or self._picture.key != key:
            self._picture = None  # so that two are never in memory together
            with autocast(self.device, self._precision):
                seen = self._architecture.see(opened(), self._wants("rollout"))
            self._picture = _Picture(key, seen._replace(keys=seen.keys.to(self.device)))
        return self._picture

    def _ask(self, seen: Seen, question: str, gradients: bool = False) -> Asked:
        with torch.set_grad_enabled(gradients), autocast(self.device, self._precision):
            return self._architecture.ask(seen, question)

    def _predict(self, question_id: str, image_id: str, question: str) -> list[Prediction]:
        picture = self._see(image_id, lambda: open_image(self._stimuli.required_picture(image_id)))
        if picture.predictions:
            return [replace(same, question_id=question_id) for same in picture.predictions]
        asked = self._ask(picture.seen, question, self._wants("gradient"))
        heads = self._heads(asked, picture)
        with autocast(self.device, self._precision):
            tokens, log_probability = self._architecture.answer(asked)
        answer = self._architecture.words(tokens)
        confidence = None if answer is None else math.exp(log_probability)
        said = Prediction(question_id, answer=answer, confidence=confidence)
        found = [self._read(said, own, asked, heads, picture) for own in self._readings]
        picture.predictions = None if self._family.asks else found
        return found

    def _heads(self, asked: Asked, picture: _Picture) -> dict[str, np.ndarray]:
        """By reading: each head's map, [layers, heads, rows, columns]."""
        keys = picture.seen.keys
        found = _plain_heads(asked, keys)
        if self._family.asks and not picture.neutral:
            picture.neutral = _plain_heads(self._ask(picture.seen, NEUTRAL), keys)
        if self._wants("gradient"):
            found["gradient"] = reading.gradient(asked, keys).cpu().numpy()
        if self._wants("relative"):
            found["relative"] = reading.relative(found["raw"], picture.neutral["raw"])
        return found

    def _read(
        self,
        said: Prediction,
        settings: HubSettings,
        asked: Asked,
        by_reading: dict[str, np.ndarray],
        picture: _Picture,
    ) -> Prediction:
        """The answer, with the attention as these settings read it."""
        of_heads = "raw" if settings.attention == "rollout" else settings.attention
        numbers, heads, seen = self._layers(settings), by_reading[of_heads], picture.seen
        if settings.attention == "rollout":
            layers = [asked.layers[n] for n in numbers]
            cells = reading.rollout(layers, asked.queries, seen.keys).cpu().numpy()
        else:
            cells = heads[numbers].mean(axis=(0, 1))
        if not (np.isfinite(cells).all() and np.isfinite(heads).all()):
            raise GazeError(
                f"{settings.name} gives attention that is not a number for question "
                f"{said.question_id}. Its weights may be damaged; fetch them again."
            )
        # A gradient or a ratio is meant to be high on a few cells, so that shows no sink.
        may_sink = of_heads not in ("gradient", "relative")
        checked, neutral = None if settings.scan else numbers, picture.neutral.get(of_heads)
        return replace(
            said,
            map=seen.placement.map(cells),
            heads=seen.placement.heads(heads) if settings.scan else None,
            peaks=peak_shares(heads, checked, neutral) if may_sink else None,
        )

    def _layers(self, settings: HubSettings) -> list[int]:
        count = self._architecture.layer_count
        numbers = settings.layers or range(count)
        if not all(-count <= number < count for number in numbers):
            raise GazeError(
                f"layers = {numbers}, but {settings.name} has layers 0 to {count - 1}. Choose "
                "among those; -1 is the last."
            )
        return sorted({number % count for number in numbers})


def _plain_heads(asked: Asked, keys: torch.Tensor) -> dict[str, np.ndarray]:
    raw = reading.raw(asked, keys)
    weighted = reading.value_weighted(raw, asked, keys)
    return {"raw": raw.cpu().numpy(), "value-weighted": weighted.cpu().numpy()}
