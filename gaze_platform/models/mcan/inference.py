"""Running the network over many questions, in memory that does not depend on how many."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch

from gaze_platform.errors import GazeError
from gaze_platform.models.base import Prediction
from gaze_platform.models.device import ShrinkingBatches, autocast, move
from gaze_platform.models.mcan.batch import collate
from gaze_platform.models.mcan.checkpoint import Checkpoint
from gaze_platform.models.mcan.inputs import Seen, prefetched, read_seen
from gaze_platform.models.mcan.vocabulary import tokens_of
from gaze_platform.stimuli.features import RegionFeatures

#: So many images at a time are sorted by their number of regions, so that batches need little
#: padding. Meanwhile the next ones are read.
_WINDOW = 64


class _Asked(NamedTuple):
    question_id: str
    tokens: list[int]
    image: Seen


class Inference:
    """A checkpoint's network, which goes onto the device only once it is asked to predict."""

    def __init__(self, checkpoint: Checkpoint, device: str, precision: str) -> None:
        self._network = checkpoint.network
        self._answers = checkpoint.answers
        self._numbers = {word: number for number, word in enumerate(checkpoint.words)}
        self._device, self._precision = device, precision
        # A CPU is fastest while a batch stays in its cache; a card wants to be kept full.
        self._batches = ShrinkingBatches(32 if device == "cpu" else 512, device)

    def predict(self, questions: pd.DataFrame, files: RegionFeatures) -> Iterator[Prediction]:
        """A prediction per question, reading each image once. One without words gets nothing."""
        move(self._network, self._device).eval()
        by_image: dict[str, list[tuple[str, list[int]]]] = {}
        for row in questions.itertuples(index=False):
            if tokens := tokens_of(row.question, self._numbers):
                by_image.setdefault(row.image_id, []).append((row.question_id, tokens))
            else:
                yield Prediction(row.question_id)
        width = self._network.sizes.feature_width
        images = prefetched(lambda key: (key, read_seen(files, key, width)), by_image, _WINDOW)
        while window := list(islice(images, _WINDOW)):
            window.sort(key=lambda pair: len(pair[1].features))
            asked = [_Asked(*question, seen) for key, seen in window for question in by_image[key]]
            for predictions in self._batches.map(self._answer, asked):
                yield from predictions

    def _answer(self, asked: Sequence[_Asked]) -> list[Prediction]:
        features = [question.image.features for question in asked]
        with torch.inference_mode(), autocast(self._device, self._precision):
            batch = collate([question.tokens for question in asked], features, self._device)
            logits, attention = self._network(batch)
            top, best = logits.max(dim=1)
        # In float32 the sigmoid reaches 1 early, and the most confident answers would tie.
        confidences = top.cpu().double().sigmoid().tolist()
        predictions = []
        for question, row, number, confidence in zip(
            asked, attention.cpu().numpy(), best.tolist(), confidences, strict=True
        ):
            if np.isnan(confidence):
                raise GazeError(
                    f"MCAN's output for question {question.question_id} is not a number. Check "
                    "that its image's features are on the scale that the network was trained on."
                )
            weights = np.zeros(len(question.image.real), dtype=np.float32)
            weights[question.image.real] = row[: len(question.image.features)]
            answer = self._answers[number]
            predictions.append(
                Prediction(question.question_id, weights, answer=answer, confidence=confidence)
            )
        return predictions
