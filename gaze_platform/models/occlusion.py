"""Asking a model about a picture with parts of it hidden."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from gaze_platform.errors import GazeError


class Occluded(NamedTuple):
    """A question, and a mask of cells to hide for each way of hiding: [ways, rows, columns]."""

    question_id: str
    image_id: str
    question: str
    masks: NDArray[np.bool_]


class Answer(NamedTuple):
    """A model's own answer on the whole picture."""

    #: In the form that the model's ``log_probability`` takes.
    value: Any
    words: str
    log_probability: float


class Probed(Protocol):
    """A model that can say how likely its own answer is on another picture."""

    def own_answer(self, picture: Image.Image, row: Occluded) -> Answer | None:
        """The model's answer on the whole picture, or None if it gives no answer."""

    def log_probability(self, picture: Image.Image, row: Occluded, answer: Any) -> float:
        """The natural logarithm of the probability of that answer on this picture."""


def hidden(picture: Image.Image, cells: NDArray[np.bool_]) -> Image.Image:
    """The picture with these cells filled with its mean colour."""
    mask = Image.fromarray(cells).resize(picture.size, Image.Resampling.NEAREST)
    colour = np.asarray(picture).mean(axis=(0, 1)).round().astype(int)
    return Image.composite(Image.new("RGB", picture.size, tuple(colour)), picture, mask)


def occlude(model: Probed, picture: Image.Image, rows: Sequence[Occluded]) -> list[dict[str, Any]]:
    """For each question on a picture: its ``answer``, its ``log_probability`` and the ``falls``.

    Questions that get the same masked picture are asked in a row, so that a network can reuse its
    work on that picture.
    """
    answers = [model.own_answer(picture, row) for row in rows]
    asked = [(row, own) for row, own in zip(rows, answers, strict=True) if own]
    scores = {row.question_id: [own.log_probability] for row, own in asked}
    for way in range(len(rows[0].masks)):
        for row, answer in asked:
            score = model.log_probability(hidden(picture, row.masks[way]), row, answer.value)
            scores[row.question_id].append(score)
    found: dict[str, dict[str, Any]] = {}
    for row, answer in asked:
        whole, *others = own = scores[row.question_id]
        if not all(math.isfinite(score) and score <= 1e-6 for score in own):
            raise GazeError(
                f"The log-probabilities of its answer to question {row.question_id} are "
                f"{', '.join(f'{score:g}' for score in own)}. Each must be finite, and 0 or less."
            )
        falls = [whole - score for score in others]
        found[row.question_id] = {"answer": answer.words, "log_probability": whole, "falls": falls}
    return [found.get(row.question_id, {}) for row in rows]
