"""``kind = "python"``: the user's own class ``Model``, which sees and returns only plain values."""

import copy
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gaze_platform.errors import GazeError, list_first
from gaze_platform.models.base import Prediction
from gaze_platform.models.custom_code import UserCode
from gaze_platform.models.custom_files import FilesRead
from gaze_platform.models.device import choose_device
from gaze_platform.models.map_geometry import to_image_frame
from gaze_platform.settings.compute import Compute
from gaze_platform.settings.hub import PythonSettings
from gaze_platform.stimuli.images import open_image
from gaze_platform.stimuli.regions import StimulusFiles

_KEYS = ("map", "weights", "answer", "confidence")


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
        if self.read.changed:  # were the weights replaced while they were read?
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
            picture = open_image(self._stimuli.required_picture(image_id))
            regions = self._stimuli.regions(image_id)
            # The file may be a smaller copy of the image that the boxes were drawn on.
            scale = [picture.width / regions.width, picture.height / regions.height] * 2
            for key, question in zip(asked.question_id, asked.question, strict=True):
                with self._code.running(f"in predict(image, question, boxes), question {key}"):
                    result = self._model.predict(picture.copy(), question, regions.boxes * scale)
                try:
                    prediction = self._prediction(key, result, len(regions), picture.size)
                except ValueError as error:
                    raise GazeError(f"{self._settings.path}, question {key}: {error}") from error
                yield prediction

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
        return Prediction(
            key,
            weights=weights,
            map=None if cells is None else to_image_frame(cells, self._settings.frame, *size),
            answer=answer,
            confidence=None if confidence is None else float(confidence),
        )


def _numbers(
    result: Mapping[str, Any], name: str, form: str, dimensions: int
) -> NDArray[np.float64] | None:
    """A copy of one entry, which may be a list, an array or a tensor on any device."""
    value = result.get(name)
    if value is None:
        return None
    try:
        if hasattr(value, "detach"):
            value = value.detach().cpu().double().numpy()
        numbers = np.array(value, dtype=float)
    except (TypeError, ValueError, RuntimeError) as error:
        raise ValueError(f'"{name}" cannot be read as numbers ({error}). Give {form}.') from error
    # A batch of one is as good as its only member.
    while numbers.ndim > dimensions and len(numbers) == 1:
        numbers = numbers[0]
    # A map of one row or column is a list of patches that was never reshaped.
    if numbers.ndim != dimensions or min(numbers.shape, default=1) < max(dimensions, 1):
        raise ValueError(f'"{name}" has the shape {list(np.shape(value))}. Give {form}.')
    if not (np.isfinite(numbers) & (numbers >= 0)).all():
        raise ValueError(f'"{name}" is negative, infinite or NaN. Give numbers of 0 or more.')
    return numbers
