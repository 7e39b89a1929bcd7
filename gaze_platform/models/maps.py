"""A model given as a folder of saliency or attention maps."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import ImageOps

from gaze_platform.errors import GazeError
from gaze_platform.models.attention import check_values
from gaze_platform.models.base import Prediction
from gaze_platform.models.frames import to_image_frame
from gaze_platform.models.table import given_answers
from gaze_platform.study.images import opened
from gaze_platform.study.input_tables import PREDICTIONS
from gaze_platform.study.limits import MAX_IMAGE_PIXELS
from gaze_platform.study.regions import StimulusFiles
from gaze_platform.study.settings.compute import Compute
from gaze_platform.study.settings.models import MapsSettings
from gaze_platform.study.tables import read_table


class MapsModel:
    """Reads ``<question_id>`` or else ``<image_id>``, as ``.npy`` or ``.png``."""

    device = ""

    def __init__(self, settings: MapsSettings, stimuli: StimulusFiles, compute: Compute) -> None:
        if not settings.path.is_dir():
            raise GazeError(f"{settings.path} is not a folder. Correct the model's path.")
        self.notes: list[str] = []
        self._settings, self._stimuli = settings, stimuli
        self._answers = {}
        if path := settings.predictions:
            self._answers = given_answers(read_table(path, PREDICTIONS).whole(), str(path))

    def predict(self, questions: pd.DataFrame) -> Iterator[Prediction]:
        for question_id, image_id in zip(questions.question_id, questions.image_id, strict=True):
            cells = None
            for path in self._settings.files_of(question_id, image_id):
                cells = read_map(path)
                check_values(cells, f"{path}, the map for question {question_id},")
                if self._settings.frame != "stretch":
                    image = self._stimuli.regions(image_id)
                    cells = to_image_frame(cells, self._settings.frame, image.width, image.height)
            yield Prediction(question_id, None, cells, *self._answers.get(question_id, ()))


def read_map(path: Path) -> np.ndarray:
    """A map as floats, indexed [y, x]."""
    cells = _read_png(path) if path.suffix == ".png" else _read_npy(path)
    if cells.ndim > 2 and sum(length > 1 for length in cells.shape) == 2:
        cells = cells.squeeze()
    if cells.ndim != 2 or not 0 < cells.size <= MAX_IMAGE_PIXELS or cells.dtype.kind not in "fiub":
        raise GazeError(
            f"{path} holds {cells.dtype} values of shape {cells.shape}. Save one number per cell, "
            "as [rows, columns]."
        )
    return np.array(cells, dtype=float)


def _read_npy(path: Path) -> np.ndarray:
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except (OSError, ValueError, EOFError) as error:
        raise GazeError(
            f"{path} cannot be read ({error}). Save a plain array of numbers with numpy.save."
        ) from error


def _read_png(path: Path) -> np.ndarray:
    with opened(path) as stored:
        picture = ImageOps.exif_transpose(stored)
        if picture.mode in ("1", "L", "F") or picture.mode.startswith("I"):
            return np.asarray(picture)
        channels = np.asarray(picture.convert("RGBA"))
    if (channels[..., 1:3] != channels[..., :1]).any():
        raise GazeError(
            f"{path} is in colour, and a colour scale cannot be read back as attention. "
            "Save the map in grey, or as .npy."
        )
    return channels[..., 0] * (channels[..., 3] / 255)
