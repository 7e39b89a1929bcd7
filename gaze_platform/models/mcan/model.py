"""MCAN as one of a study's models, in memory that does not depend on the number of questions."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from itertools import islice
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray

from gaze_platform.errors import GazeError, counted, list_first
from gaze_platform.models.base import Prediction
from gaze_platform.models.device import ShrinkingBatches, autocast, choose_device, move
from gaze_platform.models.mcan.checkpoint import Checkpoint, question_hashes, read_checkpoint
from gaze_platform.models.mcan.int8 import quantize
from gaze_platform.models.mcan.network import collate
from gaze_platform.models.mcan.vocabulary import MAX_WORDS, tokens_of, words_of
from gaze_platform.settings.compute import Compute
from gaze_platform.settings.mcan import McanSettings
from gaze_platform.stimuli.features import Floats, RegionFeatures
from gaze_platform.stimuli.regions import StimulusFiles

T = TypeVar("T")
R = TypeVar("R")

SEEN_REGIONS = 100
_READERS = 4
#: So many images at a time are sorted by their number of regions, so that batches need little
#: padding. Meanwhile the next ones are read.
_WINDOW = 64
NO_FEATURES = (
    "MCAN needs features for each region, and a grid, a table of boxes or a [detector] gives none. "
    "To make them from the pictures, add a [features] table to study.toml. The released weights "
    "need their own bottom-up features: name those as stimuli.regions."
)
_SEEN_VAL = (
    "This checkpoint does not record its training data. MCAN's released weights have seen VQA v2 "
    "val, so their answers there are not held out."
)
_INT8 = "It ran in int8, so its answers and attention differ slightly from those in float32."
_NO_WORDS = "Some questions have no words, so it gives them neither answer nor attention."
_UNKNOWN_WORDS = (
    "Some questions have words outside its vocabulary, which it reads as one untrained word."
)


class Seen(NamedTuple):
    """The regions of an image that MCAN sees."""

    features: Floats
    #: For each of the image's first 100 regions, whether it has a row in ``features``.
    real: NDArray[np.bool_]


def read_seen(files: RegionFeatures, image_id: str, width: int) -> Seen:
    """The first 100 regions, without those of all zeros, which MCAN takes for padding."""
    features = files.features(image_id)[:SEEN_REGIONS]
    if features.shape[1] != width:
        raise GazeError(
            f"Image {image_id} has features of width {features.shape[1]:,}, but the network takes "
            f"{width:,}. Use the same kind of features for training and for every image."
        )
    real = np.asarray(features.any(axis=1))
    if not real.any():
        raise GazeError(f"Image {image_id} has no features but zeros. Extract them again.")
    return Seen(np.ascontiguousarray(features[real]), real)


def prefetched(read: Callable[[T], R], items: Iterable[T], ahead: int) -> Iterator[R]:
    """``read`` of each item in turn, with threads at work on no more than ``ahead`` further."""
    pool = ThreadPoolExecutor(_READERS)
    waiting: deque[Future[R]] = deque()
    try:
        for item in items:
            waiting.append(pool.submit(read, item))
            if len(waiting) > ahead:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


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


class McanModel:
    """Answers, with the pooling softmax over regions as the attention."""

    def __init__(self, settings: McanSettings, stimuli: StimulusFiles, compute: Compute) -> None:
        if stimuli.features is None:
            raise GazeError(NO_FEATURES)
        self._features = stimuli.features
        self.device = choose_device(compute.device)
        checkpoint = read_checkpoint(settings)
        checkpoint.features.refuse_others(self._features, settings.checkpoint)
        self.held_out = checkpoint.held_out
        self._split, self._words = checkpoint.split, set(checkpoint.words)
        self._words_lacking = checkpoint.network.sizes.words - len(checkpoint.words)
        self._vocabulary = settings.vocabulary
        self._inference = Inference(checkpoint, self.device, compute.precision)
        self.notes = [] if checkpoint.split else [_SEEN_VAL]
        if compute.precision == "int8":
            quantize(checkpoint.network, self.device)
            self.notes.append(_INT8)

    def predict(self, questions: pd.DataFrame) -> Iterator[Prediction]:
        self._check_words(questions)
        hashes = question_hashes(questions.image_id, questions.question)
        seen = set(questions.question_id[np.isin(hashes, self._split.keys)] if self._split else ())
        for prediction in self._inference.predict(questions, self._features):
            yield replace(prediction, trained_on=prediction.question_id in seen)

    def _check_words(self, questions: pd.DataFrame) -> None:
        texts = [words_of(text)[:MAX_WORDS] for text in questions.question]
        unknown = sorted({word for words in texts for word in words} - self._words)
        if unknown and self._words_lacking:
            raise GazeError(
                f"{self._vocabulary} lacks {list_first(unknown)} and is "
                f"{counted(self._words_lacking, 'word')} shorter than the checkpoint's vocabulary, "
                "so the network may know words that it would not be given. Set vocabulary to the "
                "whole one that it was trained with."
            )
        # These notes give no counts, so that all shards of a run give the same note, shown once.
        for note, applies in ((_NO_WORDS, not all(texts)), (_UNKNOWN_WORDS, unknown)):
            if applies and note not in self.notes:
                self.notes.append(note)
