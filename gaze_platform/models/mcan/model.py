"""MCAN as one of a study's models."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from gaze_platform.errors import GazeError
from gaze_platform.models.base import Prediction
from gaze_platform.models.device import choose_device
from gaze_platform.models.mcan.checkpoint import question_hashes, read_checkpoint
from gaze_platform.models.mcan.inference import Inference
from gaze_platform.models.mcan.vocabulary import MAX_WORDS, words_of
from gaze_platform.settings.compute import Compute
from gaze_platform.settings.mcan import PUBLISHED_HEADS, McanSettings
from gaze_platform.stimuli.regions import StimulusFiles

NO_FEATURES = (
    "MCAN needs features for each region, and a grid, a table of boxes or a [detector] gives none. "
    "The released weights need their own bottom-up features: name those as stimuli.regions."
)
_SEEN_VAL = (
    "This checkpoint does not record its training data. MCAN's released weights have seen VQA v2 "
    "val, so their answers there are not held out."
)
_RELEASED_WIDTHS = (512, 1024)
_ASSUMED_HEADS = (
    f"It is run with {PUBLISHED_HEADS} heads, as published. The file cannot confirm that, and "
    "another number gives other results: set heads, beside checkpoint."
)


class McanModel:
    """Answers, with the pooling softmax over regions as the attention."""

    def __init__(self, settings: McanSettings, stimuli: StimulusFiles, compute: Compute) -> None:
        if stimuli.features is None:
            raise GazeError(NO_FEATURES)
        self._features = stimuli.features
        self.device = choose_device(compute.device)
        checkpoint = read_checkpoint(settings)
        self._split, self._words = checkpoint.split, set(checkpoint.words)
        self._words_lacking = len(checkpoint.words) < checkpoint.network.sizes.words
        self._inference = Inference(checkpoint, self.device, compute.precision)
        self.notes = [] if checkpoint.split else [_SEEN_VAL]
        released = checkpoint.network.sizes.width in _RELEASED_WIDTHS
        if not (checkpoint.split or settings.heads or released):
            self.notes.append(_ASSUMED_HEADS)

    def predict(self, questions: pd.DataFrame) -> Iterator[Prediction]:
        self.notes += [note for note in self._caveats(questions) if note not in self.notes]
        return self._inference.predict(questions, self._features)

    def _caveats(self, questions: pd.DataFrame) -> Iterator[str]:
        """The same words for every piece of a run, so that each is said once."""
        keys = question_hashes(questions.image_id, questions.question)
        if self._split and np.isin(keys, self._split.keys).any():
            yield (
                f"Some of these questions are in its training data ({', '.join(self._split.files)})"
                ", so its answers to them are not held out."
            )
        texts = [words_of(text)[:MAX_WORDS] for text in questions.question]
        if not all(texts):
            yield "Some questions have no words, so it gives them neither answer nor attention."
        if not all(self._words.issuperset(words) for words in texts):
            cure = " The vocabulary is shorter than the checkpoint's: give all of it."
            yield (
                "Some questions have words outside its vocabulary, which it reads as one untrained "
                f"word.{cure if self._words_lacking else ''}"
            )
