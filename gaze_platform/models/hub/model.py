"""``kind = "hub"``: a pretrained model's answers, and where in the picture it looked."""

import math
import pkgutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
import torch
from PIL import Image
from torch.nn.attention import SDPBackend, sdpa_kernel

from gaze_platform.errors import GazeError
from gaze_platform.models.base import Prediction
from gaze_platform.models.device import FittedBatches, autocast, choose_device
from gaze_platform.models.hub import attribution
from gaze_platform.models.hub.architecture import Architecture, Prompt, Queries, Said, Trace
from gaze_platform.models.hub.families import family_of
from gaze_platform.models.hub.source import Source
from gaze_platform.models.occlusion import Answer, Occluded
from gaze_platform.models.sinks import peak_shares
from gaze_platform.settings.attribution import METHODS
from gaze_platform.settings.compute import Compute
from gaze_platform.settings.hub import HubSettings
from gaze_platform.stimuli.images import open_image

#: Each question needs a copy of its picture's keys and values. So this many are asked at a time.
_QUESTIONS_PER_PICTURE = 4
#: Of attention. cuDNN's is left out, because it makes a new plan for every length of prompt.
_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
_MEMORY_ADVICE = 'Lower max_pixels or tiles, or set compute.precision = "bf16".'


class HubModel:
    """One load and one pass serve all its ``readings``: settings that differ in the map alone."""

    def __init__(
        self, settings: HubSettings, stimuli: Any, compute: Compute, source: Source | None = None
    ) -> None:
        self.family = family = family_of(settings, source.config if source else None)
        self.device, self._stimuli = choose_device(compute.device), stimuli
        self._source = source = source or Source(settings)
        own = "auto" if self.device != "cpu" and compute.precision == "auto" else torch.float32
        options: dict[str, Any] = {"dtype": torch.bfloat16 if compute.precision == "bf16" else own}
        if family.network in ("ViTModel", "DeiTModel"):  # few checkpoints have a pooler
            options["add_pooling_layer"] = False
        reader = pkgutil.resolve_name(f"{__package__}.{family.reader}")
        with source.running("a test picture"):
            self.architecture: Architecture = reader(
                source, settings, lambda: source.network(family.network, self.device, **options)
            )
        self._layers(settings)
        self._readings = [family.completed(settings)]
        self.batches = FittedBatches(self.device, _MEMORY_ADVICE)
        self.notes = [f"{source.label}.", *self.architecture.notes]

    @property
    def described(self) -> dict[str, str]:
        """How it really ran, for the methods text."""
        precision = str(self.architecture.network.dtype).removeprefix("torch.")
        return self.architecture.described | {"precision": precision}

    def also_read(self, other: HubSettings) -> bool:
        """Compute another model's maps in the same pass. False if its settings are invalid."""
        with suppress(GazeError):
            self._layers(other)
            self._readings.append(family_of(other).completed(other))
            return True
        return False

    def predict(self, questions: pd.DataFrame) -> Iterator[Prediction]:
        return (own for own, *_ in self.predict_each(questions))

    def predict_each(self, questions: pd.DataFrame) -> Iterator[list[Prediction]]:
        """For each question in turn: its own prediction, and then those of ``also_read``."""
        rows = questions[["image_id", "question_id", "question"]].to_numpy().tolist()
        pictures = (list(own) for _, own in groupby(rows, lambda row: row[0]))
        for found in self.batches.prefetched(self._prepare, self._predict, pictures):
            yield from found

    def _prepare(self, rows: list[list[str]]) -> list[tuple[str, Prompt | str]]:
        """Each of a picture's questions, with its prompt or with the picture's fault."""
        path = self._stimuli.required_picture(rows[0][0])
        questions = {key: text for _, key, text in rows}
        try:
            picture = open_image(path)
        except GazeError as fault:
            return [(key, str(fault)) for key in questions]
        with self._source.failing_on(str(path)):
            return list(zip(questions, self.architecture.prompts(picture, questions), strict=True))

    def _predict(self, batch: Sequence[list[tuple[str, Prompt | str]]]) -> list[list[Prediction]]:
        asked = [pair for picture in batch for pair in picture]
        found: dict[object, Sequence[Prediction]] = {
            own: [Prediction("", fault=own)] * len(self._readings)
            for _, own in asked
            if isinstance(own, str)
        }
        prompts = list(dict.fromkeys(own for _, own in asked if isinstance(own, Prompt)))
        with self.running(f"question {asked[0][0]}"):
            for some, said, trace in self.passes(prompts) if prompts else ():
                each = [list(self._read(trace, own, said, len(some))) for own in self._readings]
                found |= zip(some, zip(*each, strict=True), strict=True)
        return [[replace(one, question_id=key) for one in found[own]] for key, own in asked]

    @contextmanager
    def running(self, what: str) -> Iterator[None]:
        """Use the network in here. Its weights have their precision, so nothing is cast."""
        exact, kernels = autocast(self.device, "float32"), sdpa_kernel(_KERNELS)
        with self._source.running(what), torch.no_grad(), exact, kernels:
            yield

    def passes(self, prompts: list[Prompt]) -> Iterator[tuple[list[Prompt], list[Said], Trace]]:
        """Some of the prompts at a time, with their answers. The neutral ones end the trace."""
        architecture, methods = self.architecture, [METHODS[r.attention] for r in self._readings]
        gradients = any(method.gradients for method in methods)
        all_queries = any(method.all_queries for method in methods)
        whole_answers = any(own.tokens == "answer" for own in self._readings)
        size = _QUESTIONS_PER_PICTURE * len({prompt.neutral or prompt for prompt in prompts})
        for start in range(0, len(prompts), size):
            asked = prompts[start : start + size]
            rows = asked + list(dict.fromkeys(p.neutral for p in asked if p.neutral))
            if not (start and architecture.shares):
                with torch.set_grad_enabled(gradients):
                    seen = architecture.see(prompts if architecture.shares else rows, all_queries)
            said = architecture.answer(seen, asked)
            answers = [own.tokens for own in said if whole_answers]
            with torch.set_grad_enabled(gradients):
                trace = architecture.trace(seen, rows, answers + [[]] * (len(rows) - len(answers)))
            trace.neutral = [rows.index(prompt.neutral or prompt) for prompt in rows]
            yield asked, said, trace

    def maps(
        self, trace: Trace, settings: HubSettings, places: Sequence[Sequence[int]]
    ) -> tuple[list[np.ndarray], list[int]]:
        """Each row's [layers, heads, rows, columns], and the layers of that which make its map.

        Unless the settings ask for a scan, the heads are averaged before they leave the card.
        """
        method, numbers = METHODS[settings.attention], self._layers(settings)
        if not method.per_head:
            trace, numbers = replace(trace, layers=[trace.layers[n] for n in numbers]), [0]
        heads = getattr(attribution, method.function)(trace, Queries.at(places, trace.last.device))
        heads = (heads if settings.scan else heads.mean(dim=2, keepdim=True)).cpu().numpy()
        if not np.isfinite(heads).all():
            raise GazeError(
                f"{settings.name} gives attention that is not a number. Set compute.precision = "
                '"float32", or fetch its weights again.'
            )
        return [
            own[..., : keys.numel()].reshape(*own.shape[:2], *keys.shape)
            for own, (keys, _) in zip(heads, trace.layouts, strict=True)
        ], numbers

    def _read(
        self, trace: Trace, settings: HubSettings, said: list[Said], count: int
    ) -> Iterator[Prediction]:
        """The first ``count`` rows' answers, with their attention as these settings read it."""
        places, sinks_in = trace.places[str(settings.tokens)], METHODS[settings.attention].sinks_in
        maps, numbers = sinks, checked = self.maps(trace, settings, places)
        if sinks_in not in (settings.attention, None):
            other = settings.model_copy(update={"attention": sinks_in})
            sinks, checked = self.maps(trace, other, places)
        for row, (_, placement) in enumerate(trace.layouts[:count]):
            found: dict[str, Any] = {"map": placement.map(maps[row][numbers].mean(axis=(0, 1)))}
            if settings.scan:
                found["heads"] = placement.heads(maps[row])
            if sinks_in:
                neutral = sinks[trace.neutral[row]]
                found["peaks"] = peak_shares(
                    sinks[row], None if settings.scan else checked, neutral
                )
            if "question" in self.family.has:  # a class answers no question
                _, score, found["answer"], found["cut_off"] = said[row]
                found["confidence"] = math.exp(score)
            yield Prediction("", **found)

    def _layers(self, settings: HubSettings) -> list[int]:
        count = self.architecture.layer_count
        numbers = settings.layers or range(count)
        if not all(-count <= number < count for number in numbers):
            raise GazeError(
                f"layers = {numbers}, but {settings.name} has layers 0 to {count - 1}. Choose "
                "among those; -1 is the last."
            )
        return sorted({number % count for number in numbers})

    def answers(
        self, picture: Image.Image, rows: Sequence[Occluded], given: Sequence[list[int]] = ()
    ) -> list[Answer | None]:
        """For the probe. A classifier's answer is its top class."""
        reader, questions = self.architecture, {row.question_id: row.question for row in rows}

        def work() -> list[Said]:
            with self.running(f"question {rows[0].question_id}"):
                prompts = reader.prompts(picture, questions)
                return reader.answer(reader.see(prompts, False), prompts, given)

        [said] = self.batches.attempt(work, count=1)
        return [Answer(own.tokens, own.text, own.log_probability) for own in said]
