"""What every kind of model is given, and the one type that it returns."""

import pkgutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gaze_platform.settings.compute import Compute
from gaze_platform.settings.models import ModelSettings
from gaze_platform.stimuli.regions import StimulusFiles


@dataclass(frozen=True)
class Prediction:
    """A model's output for one question: ``weights`` or a ``map``, or neither for no attention.

    ``weights`` has one value per region, on any scale. It may stop short of the last region, or
    run past it with zeros. ``map`` is indexed [y, x] and covers the whole image.
    ``trained_on`` says that this question was in the model's training data. Its answer then counts
    as neither right nor wrong.
    """

    question_id: str
    weights: NDArray[np.floating[Any]] | None = None
    map: NDArray[np.floating[Any]] | None = None
    answer: str | None = None
    confidence: float | None = None
    trained_on: bool = False
    #: The model's own mark for its answer, and whether the answer was cut off at a limit.
    correct: bool | None = None
    cut_off: bool = False
    #: Why it has no output for this question, if its picture cannot be read.
    fault: str | None = None
    #: The map's original shape, if it was resampled to be stored.
    given_shape: tuple[int, ...] | None = None
    #: For a scan: each head's map over the whole image, [layers, heads, rows, columns].
    heads: NDArray[np.floating[Any]] | None = None
    #: How much of each layer's weight lies on a few patches; see ``sinks.peak_shares``.
    peaks: NDArray[np.float64] | None = None


def answer_table(predictions: Iterable[Prediction]) -> pd.DataFrame:
    """What the predictions say beside their attention."""
    kinds = {"question_id": str, "answer": object, "confidence": float, "correct": "boolean"}
    kinds |= {"trained_on": bool, "cut_off": bool}
    rows = [[getattr(prediction, name) for name in kinds] for prediction in predictions]
    return pd.DataFrame(rows, columns=list(kinds), dtype=object).astype(kinds)


def training_notes(answers: pd.DataFrame) -> list[str]:
    """A sentence that counts the rows of an ``answer_table`` that were trained on, if any."""
    count = answers.trained_on.eq(True).sum()
    note = (
        f"It was trained on {count:,} of these {len(answers):,} questions. Its answers to those "
        "count as neither right nor wrong."
    )
    return [note] if count else []


class HeldOut(NamedTuple):
    """A network's VQA accuracy, from 0 to 1, on questions that it was not trained on."""

    accuracy: float
    questions: int


class Model(Protocol):
    """A source of attention, built as ``Model(settings, stimuli, compute)``.

    An error that the user can fix is a ``GazeError``, which rejects only this model. A model that
    knows its ``HeldOut`` accuracy has it as the attribute ``held_out``.
    """

    #: Where it runs, such as ``cpu`` or ``cuda:0``; empty for a model that only reads files.
    device: str
    #: What a reader of the results should know about it, a sentence each.
    notes: list[str]

    def predict(self, questions: pd.DataFrame) -> Iterator[Prediction]:
        """One prediction, in any order, per row of question_id, image_id and question.

        A long run calls it several times, each with a piece of the questions. An image's questions
        are next to each other.
        """


def load_model(settings: ModelSettings, stimuli: StimulusFiles, compute: Compute) -> Model:
    """Build the model that ``settings`` describe, importing its code only now."""
    model: Model = pkgutil.resolve_name(settings.implementation)(settings, stimuli, compute)
    return model
