"""``kind = "python"``: the user's own class ``Model``, which sees and returns only plain values."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from PIL import Image

from gaze_platform.errors import GazeError, list_first
from gaze_platform.models.attention import LATTICE, on_lattice
from gaze_platform.models.base import Prediction
from gaze_platform.models.custom_code import UserCode
from gaze_platform.models.custom_files import FilesRead
from gaze_platform.models.device import choose_device
from gaze_platform.models.map_geometry import Placement, to_image_frame
from gaze_platform.models.occlusion import Answer, Occluded
from gaze_platform.models.sinks import peak_shares
from gaze_platform.settings.compute import Compute
from gaze_platform.settings.hub import PythonSettings
from gaze_platform.stimuli.images import open_image
from gaze_platform.stimuli.regions import StimulusFiles

_KEYS = ("map", "maps", "weights", "answer", "confidence")


class CustomModel:
    """Calls ``Model(device, **options)`` once, then ``predict(image, question, boxes)``."""

    def __init__(self, settings: PythonSettings, stimuli: StimulusFiles, compute: Compute) -> None:
        self.device = choose_device(compute.device)
        self.notes: list[str] = []
        self._settings, self._stimuli = settings, stimuli
        for path in settings.files():
            if not path.exists():
                raise GazeError(f"{path} does not exist. Correct the path in study.toml.")
        self._load()
        if self.read.changed:  # the weights may have been replaced while they were read
            del self._model
            self._load()

    @property
    def read(self) -> FilesRead:
        """The files that its code has read so far."""
        return self._code.read

    def _load(self) -> None:
        path, options = self._settings.path, copy.deepcopy(self._settings.options)
        self._code = UserCode(path)
        kind = getattr(self._code.module, "Model", None)
        if not callable(kind):
            raise GazeError(
                f"{path} has no class Model. Give it one, with __init__(self, device) and "
                "predict(self, image, question, boxes)."
            )
        with self._code.running("in Model(device, **options)"):
            self._model = kind(self.device, **options)

    def predict(self, questions: pd.DataFrame) -> Iterator[Prediction]:
        for image_id, asked in questions.groupby("image_id", sort=False):
            path = self._stimuli.required_picture(image_id)
            try:
                picture = open_image(path)
            except GazeError as fault:
                yield from (Prediction(key, fault=str(fault)) for key in asked.question_id)
                continue
            boxes = self._boxes(picture, image_id)
            for key, question in zip(asked.question_id, asked.question, strict=True):
                yield self._predict(picture, key, question, boxes)

    def answers(
        self, picture: Image.Image, rows: Sequence[Occluded], given: Sequence[str] = ()
    ) -> list[Answer | None]:
        """For the probe."""
        if not hasattr(self._model, "log_probability"):
            raise GazeError(
                f"{self._settings.path}: to be probed, its Model needs a method "
                "log_probability(self, image, question, boxes, answer). Add it."
            )
        boxes = self._boxes(picture, rows[0].image_id)
        asked = (self._predict(picture, row.question_id, row.question, boxes) for row in rows)
        said: Sequence[str | None] = given or [found.answer for found in asked]
        return [
            None if own is None else Answer(own, own, self._log_probability(picture, row, own))
            for row, own in zip(rows, said, strict=True)
        ]

    def _log_probability(self, picture: Image.Image, row: Occluded, answer: str) -> float:
        boxes, call = self._boxes(picture, row.image_id), "(image, question, boxes, answer)"
        with self._code.running(f"in log_probability{call}, question {row.question_id}"):
            score = self._model.log_probability(picture.copy(), row.question, boxes, answer)
            return float(np.asarray(_plain(score), float).item())

    def _boxes(self, picture: Image.Image, image_id: str) -> NDArray[np.float64]:
        """The boxes in the picture's pixels. It may be a scaled copy of the original image."""
        regions = self._stimuli.regions(image_id)
        return regions.boxes * (
            [picture.width / regions.width, picture.height / regions.height] * 2
        )

    def _predict(
        self, picture: Image.Image, key: str, question: str, boxes: NDArray[np.float64]
    ) -> Prediction:
        with self._code.running(f"in predict(image, question, boxes), question {key}"):
            result = self._model.predict(picture.copy(), question, boxes.copy())
        try:
            return self._prediction(key, result, len(boxes), picture.size)
        except ValueError as error:
            raise GazeError(f"{self._settings.path}, question {key}: {error}") from error

    def _prediction(self, key: str, result: Any, boxes: int, size: tuple[int, int]) -> Prediction:
        if not isinstance(result, Mapping):
            raise ValueError(
                f'predict returned {type(result).__name__}. Return a dict, as {{"map": array}}.'
            )
        if unknown := [repr(name) for name in result if name not in _KEYS]:
            raise ValueError(
                f"predict returned the key {list_first(unknown)}. Use: {', '.join(_KEYS)}."
            )
        cells = _numbers(result, "map", "an array [height, width]", 2)
        heads = _numbers(result, "maps", "an array [layers, heads, height, width]", 4)
        if cells is None and heads is not None:
            cells = heads.mean(axis=(0, 1))
        weights = _numbers(result, "weights", "an array with one number per box", 1)
        confidence = _numbers(result, "confidence", "one number", 0)
        answer = result.get("answer")
        if cells is not None and weights is not None:
            raise ValueError("predict returned both a map and weights. Return one of them.")
        if weights is not None and len(weights) != boxes:
            raise ValueError(f"there are {len(weights)} weights for {boxes} boxes. Give one each.")
        if confidence is not None and confidence > 1:
            raise ValueError(f"the confidence is {confidence:g}. Give a probability, from 0 to 1.")
        if answer is not None and not isinstance(answer, str):
            raise ValueError(f"the answer is {type(answer).__name__}. Give it as text.")
        frame, scanned = self._settings.frame, None
        if self._settings.scan and heads is not None:
            placement = Placement.even(*heads.shape[2:]).framed(frame, *size)
            scanned = placement.heads(heads / (heads.max() or 1))  # any scale must fit float32
        elif self._settings.scan and (cells is not None or weights is not None):
            raise ValueError('scan = true needs "maps", an array [layers, heads, height, width].')
        shape = None
        if cells is not None:
            shape = (cells := to_image_frame(cells, frame, *size)).shape
            cells = on_lattice(cells) if cells.size > LATTICE**2 else cells  # no finer than is read
        return Prediction(
            key,
            weights=weights,
            map=cells,
            given_shape=shape,
            heads=scanned,
            peaks=None if heads is None else peak_shares(heads, None),
            answer=answer,
            confidence=None if confidence is None else float(confidence),
        )


def _plain(value: Any) -> Any:
    """Turn tensors into arrays, also inside lists and tuples, such as one of layers."""
    if isinstance(value, list | tuple):
        return [_plain(part) for part in value]
    return value.detach().cpu().double().numpy() if hasattr(value, "detach") else value


def _numbers(
    result: Mapping[str, Any], name: str, form: str, dimensions: int
) -> NDArray[np.float64] | None:
    """A copy of one entry, which may be a list, an array or a tensor on any device."""
    value = result.get(name)
    if value is None:
        return None
    try:
        numbers = np.array(_plain(value), dtype=float)
    except (TypeError, ValueError, RuntimeError) as error:
        raise ValueError(f'"{name}" cannot be read as numbers ({error}). Give {form}.') from error
    given = list(numbers.shape)
    # Drop leading axes of length 1, such as a batch's.
    while numbers.ndim > dimensions and len(numbers) == 1:
        numbers = numbers[0]
    # A map of one row or column is a list of patches that was never reshaped.
    if (
        numbers.ndim != dimensions
        or not numbers.size
        or (dimensions > 1 and 1 in numbers.shape[-2:])
    ):
        raise ValueError(f'"{name}" has the shape {given}. Give {form}.')
    if not (np.isfinite(numbers) & (numbers >= 0)).all():
        raise ValueError(f'"{name}" is negative, infinite or NaN. Give numbers of 0 or more.')
    return numbers
