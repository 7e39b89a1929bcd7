"""MCAN as one of a study's models."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from gaze_platform.errors import GazeError, counted, list_first
from gaze_platform.models.base import Prediction
from gaze_platform.models.device import choose_device
from gaze_platform.models.mcan.checkpoint import question_hashes, read_checkpoint
from gaze_platform.models.mcan.inference import Inference
from gaze_platform.models.mcan.int8 import quantize
from gaze_platform.models.mcan.vocabulary import MAX_WORDS, words_of
from gaze_platform.settings.compute import Compute
from gaze_platform.settings.mcan import McanSettings
from gaze_platform.stimuli.regions import StimulusFiles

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
        # These notes give no counts, so that all pieces of a run give the same note, shown once.
        for note, applies in ((_NO_WORDS, not all(texts)), (_UNKNOWN_WORDS, unknown)):
            if applies and note not in self.notes:
                self.notes.append(note)
