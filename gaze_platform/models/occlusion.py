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
    """A model's answer, and how likely it finds that on one picture."""

    #: In the form in which it is ``given`` back to the model.
    value: Any
    words: str
    log_probability: float


class Probed(Protocol):
    """A model that can say how likely its own answer is on another picture."""

    def answers(
        self, picture: Image.Image, rows: Sequence[Occluded], given: Sequence[Any] = ()
    ) -> list[Answer | None]:
        """The ``given`` answers on this picture, or else its own. None where it has none."""


def hidden(picture: Image.Image, cells: NDArray[np.bool_]) -> Image.Image:
    """The picture with these cells filled with its mean colour."""
    mask = Image.fromarray(cells).resize(picture.size, Image.Resampling.NEAREST)
    colour = np.asarray(picture).mean(axis=(0, 1)).round().astype(int)
    return Image.composite(Image.new("RGB", picture.size, tuple(colour)), picture, mask)


def occlude(model: Probed, picture: Image.Image, rows: Sequence[Occluded]) -> list[dict[str, Any]]:
    """For each question on a picture: its ``answer``, its ``log_probability`` and the ``falls``.

    Questions that get the same masked picture are asked together, so that a network sees it once.
    """
    answers = model.answers(picture, rows)
    asked = [(row, own) for row, own in zip(rows, answers, strict=True) if own]
    scores = {row.question_id: [own.log_probability] for row, own in asked}
    for way in range(len(rows[0].masks)):
        alike: dict[bytes, list[tuple[Occluded, Any]]] = {}
        for row, answer in asked:
            alike.setdefault(row.masks[way].tobytes(), []).append((row, answer.value))
        for pairs in alike.values():
            some, values = zip(*pairs, strict=True)
            given = model.answers(hidden(picture, some[0].masks[way]), some, values)
            for row, again in zip(some, given, strict=True):
                scores[row.question_id].append(again.log_probability if again else math.nan)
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
