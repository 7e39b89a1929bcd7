"""A model's outputs, saved in a folder so that they can be scored without the model.

``outputs.json`` has each question's answer and weights, and names the ``.npy`` files of its maps.
"""

import hashlib
import io
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError

from gaze_platform.errors import GazeError
from gaze_platform.io.text import read_json
from gaze_platform.models.attention import check_values
from gaze_platform.models.base import Prediction
from gaze_platform.models.maps import as_map, read_npy

INDEX = "outputs.json"
#: A name with no folder in it.
_File = Annotated[str, StringConstraints(pattern=r"^\w+\.npy$")]


class _Output(BaseModel):
    """The fields of a ``Prediction``."""

    model_config = ConfigDict(extra="forbid", ser_json_inf_nan="constants")

    answer: str | None = None
    confidence: float | None = None
    trained_on: bool = False
    correct: bool | None = None
    cut_off: bool = False
    weights: list[float] | None = None
    map: _File | None = None
    given_shape: tuple[int, int] | None = None
    heads: _File | None = None
    peaks: _File | None = None


class _Index(BaseModel):
    model_config = ConfigDict(ser_json_inf_nan="constants")

    #: Where the outputs were computed, what was noted then, and the accuracy on held-out questions.
    device: str = ""
    notes: list[str] = []
    held_out: tuple[float, int] | None = None
    questions: dict[str, _Output]


def save_outputs(folder: Path, predictions: Iterable[Prediction], **metadata: Any) -> None:
    """Save the predictions without any rounding. Equal maps share a file."""
    folder.mkdir(parents=True)

    def saved(values: np.ndarray | None) -> str | None:
        if values is None:
            return None
        np.save(file := io.BytesIO(), _narrowest(values), allow_pickle=False)
        name = f"{hashlib.sha256(file.getvalue()).hexdigest()[:20]}.npy"
        (folder / name).write_bytes(file.getvalue())
        return name

    outputs = {
        p.question_id: _Output.model_validate(
            {name: getattr(p, name) for name in _Output.model_fields}
            | {name: saved(getattr(p, name)) for name in ("map", "heads", "peaks")}
            | {"weights": None if p.weights is None else p.weights.tolist()}
        )
        for p in predictions
    }
    index = _Index(questions=outputs, **metadata)
    (folder / INDEX).write_bytes(index.model_dump_json(exclude_defaults=True).encode())


def _narrowest(values: np.ndarray) -> np.ndarray:
    """In the smallest type that loses nothing."""
    with np.errstate(invalid="ignore", over="ignore"):
        narrow = (values.astype(kind) for kind in (np.uint8, np.float16, np.float32))
        return next((own for own in narrow if np.array_equal(own, values)), values)


class SavedModel:
    """Reads what ``save_outputs`` wrote."""

    def __init__(self, folder: Path) -> None:
        self._folder, path = folder, folder / INDEX
        try:
            self._index = _Index.model_validate(read_json(path))
        except ValidationError as error:
            fault = error.errors()[0]
            place = ".".join(map(str, fault["loc"])) or "its content"
            raise GazeError(f"{path}, {place}: {fault['msg']}. Unpack the bundle again.") from error
        self.metadata = self._index.model_dump(mode="json", exclude={"questions"})

    def predictions(self, ids: Iterable[str], heads: bool) -> Iterator[Prediction]:
        for key in ids:
            given = self._index.questions.get(key, _Output())
            cells = self._array(given.map)
            arrays: dict[str, Any] = {
                "weights": None if given.weights is None else np.array(given.weights),
                "map": None if cells is None else as_map(cells, f"{self._folder}, {given.map},"),
                "heads": self._array(given.heads if heads else None),
                "peaks": self._array(given.peaks),
            }
            yield Prediction(key, **dict(given) | arrays)

    def _array(self, name: str | None) -> np.ndarray | None:
        if name is None:
            return None
        values = np.array(read_npy(self._folder / name), dtype=float)
        check_values(values, str(self._folder / name))
        return values
