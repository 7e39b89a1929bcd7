"""A model given as a folder of saliency or attention maps."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from PIL import ImageOps

from gaze_platform.errors import GazeError, list_first
from gaze_platform.io.image_files import PICTURES
from gaze_platform.io.limits import MAX_IMAGE_PIXELS
from gaze_platform.io.tables import read_table
from gaze_platform.models.attention import check_values
from gaze_platform.models.base import Prediction
from gaze_platform.models.map_geometry import to_image_frame
from gaze_platform.models.table import check_table_ids, given_answers
from gaze_platform.schemas.input_tables import PREDICTIONS
from gaze_platform.settings.compute import Compute
from gaze_platform.settings.models import MAP_ENDINGS, MapsSettings, map_names
from gaze_platform.stimuli.images import open_stored_image
from gaze_platform.stimuli.regions import StimulusFiles

#: Lossy compression may tint grey by this much.
_GREY_SLACK = 2


class MapsModel:
    """Reads ``<question_id>`` or else ``<image_id>``, as an array or a grey picture."""

    device = ""

    def __init__(self, settings: MapsSettings, stimuli: StimulusFiles, compute: Compute) -> None:
        _file_names(settings.path)
        self.notes: list[str] = []
        self._settings, self._stimuli = settings, stimuli
        self._answers = {}
        if path := settings.predictions:
            self._answers = given_answers(read_table(path, PREDICTIONS).whole(), str(path))

    def predict(self, questions: pd.DataFrame) -> Iterator[Prediction]:
        for question_id, image_id in zip(questions.question_id, questions.image_id, strict=True):
            cells = None
            for path in self._settings.files_of(question_id, image_id):
                place = f"{path}, the map for question {question_id},"
                cells = np.array(as_map(read_map(path), place), dtype=float)
                if self._settings.frame != "stretch":
                    image = self._stimuli.regions(image_id)
                    cells = to_image_frame(cells, self._settings.frame, image.width, image.height)
            yield Prediction(question_id, None, cells, **self._answers.get(question_id, {}))


def _file_names(folder: Path) -> list[str]:
    try:
        return sorted(path.name for path in folder.iterdir())
    except OSError as error:
        raise GazeError(
            f"{folder} is not a folder that can be read ({error.strerror}). Correct the path."
        ) from error


def check_map_ids(
    settings: MapsSettings, questions: pd.DataFrame, image_of: Mapping[str, str]
) -> None:
    """Refuse a folder that has no map for the study, or whose maps are in doubt.

    ``image_of`` has every question of the study, and ``questions`` those that were recorded.
    """
    if len(questions) and not any(settings.files_of(*pair) for pair in image_of.items()):
        pairs = zip(questions.question_id, questions.image_id, strict=True)
        wanted = dict.fromkeys(name for q, i in pairs for name in map_names(q, i, settings.by))
        raise GazeError(
            f"{settings.path} has no map for any question. It has: "
            f"{list_first(_file_names(settings.path)) or 'no files'}. Looked for: "
            f"{list_first(wanted)}, each as {list_first(MAP_ENDINGS, 20, ' or ')}. Rename them."
        )
    if settings.predictions:
        check_table_ids(settings.predictions, image_of)
    images: dict[Path, str] = {}
    for image_id in (key for key in questions.image_id.unique() if "/" in key or "\\" in key):
        for path in settings.files_of("", image_id):
            if images.setdefault(path, image_id) != image_id:
                raise GazeError(
                    f"{path} could be the map of {images[path]} or of {image_id}. Name the maps by "
                    "their questions' ids."
                )

    def read(key: str) -> np.ndarray:
        return read_map(settings.files_of(key, key)[0])

    if settings.by is None:
        has_map = cache(lambda key: bool(settings.files_of(key, key)))
        refuse_ambiguous_ids(questions, image_of, has_map, read, str(settings.path))


def refuse_ambiguous_ids(
    questions: pd.DataFrame,
    image_of: Mapping[str, str],
    has_map: Callable[[str], bool],
    read: Callable[[str], ArrayLike],
    source: str,
) -> None:
    """Refuse maps whose names could be question ids or image ids, if it matters which they are.

    That happens where both are numbered from 0, and in VQA v2: 42000 is a question and an image.
    ``image_of`` has every question of the study.
    """
    ids = zip(questions.question_id.tolist(), questions.image_id.tolist(), strict=True)
    pairs = [(key, image) for key, image in ids if key != image]
    by_question = sum(has_map(key) for key, _ in pairs)
    by_image = sum(has_map(image) for _, image in pairs)
    if not by_question or (by_question == len(pairs) and by_image <= len(pairs) / 2):
        return
    shared = image_of.keys() & image_of.values()
    for key, image in pairs:
        taken = key if has_map(key) else image
        if taken not in shared or not has_map(taken):
            continue
        if not (has_map(key) and has_map(image) and np.array_equal(read(key), read(image))):
            raise GazeError(
                f"{source}: the id {taken} is both a question's and an image's, so the map of "
                f'question {key} is in doubt. Say how the maps are named: by = "question" or '
                'by = "image".'
            )


def as_map(cells: np.ndarray, place: str) -> np.ndarray:
    """An array as a map, indexed [y, x], if it can be one."""
    if cells.ndim > 2 and sum(length > 1 for length in cells.shape) == 2:
        cells = cells.squeeze()
    if cells.size > MAX_IMAGE_PIXELS:
        raise GazeError(
            f"{place} has {cells.size:,} cells; the limit is {MAX_IMAGE_PIXELS:,}. Scale it down."
        )
    if cells.ndim != 2 or not cells.size or cells.dtype.kind not in "fiub":
        raise GazeError(
            f"{place} holds {cells.dtype} values of shape {cells.shape}. Give a map as one number "
            "per cell, in [rows, columns]."
        )
    check_values(cells, place)
    return cells


def read_map(path: Path) -> np.ndarray:
    """The array in a file with one of ``MAP_ENDINGS``."""
    ending = path.suffix.lower()
    if ending in PICTURES:
        return _read_picture(path)
    if ending == ".npy":
        return read_npy(path)
    try:
        arrays = _named_arrays(path, ending)
    except Exception as error:  # each library raises errors of many kinds for a damaged file
        raise GazeError(
            f"{path} cannot be read ({str(error)[:200]}). Save an array of numbers with numpy.save."
        ) from error
    maps = [array for array in arrays.values() if array.squeeze().ndim > 1]
    if len(maps) != 1:
        held = list_first(f"{name} {list(array.shape)}" for name, array in arrays.items())
        raise GazeError(f"{path} holds {held or 'no array'}. Save one map in it, and no other.")
    return maps[0]


def _named_arrays(path: Path, ending: str) -> dict[str, np.ndarray]:
    """The arrays that NumPy, MATLAB or PyTorch saved in one file. None of them may run code."""
    if ending == ".npz":
        with np.load(path) as archive:
            return dict(archive)
    if ending == ".mat":
        import h5py
        from scipy.io import loadmat

        if not h5py.is_hdf5(path):
            return {name: own for name, own in loadmat(path).items() if not name.startswith("__")}
        with h5py.File(path) as file:  # MATLAB 7.3 stores columns first
            return {name: own[()].T for name, own in file.items() if isinstance(own, h5py.Dataset)}
    import torch

    saved = torch.load(path, map_location="cpu", weights_only=True)
    named = saved if isinstance(saved, dict) else {"a tensor": saved}
    return {k: own.detach().double().numpy() for k, own in named.items() if torch.is_tensor(own)}


def read_npy(path: Path) -> np.ndarray:
    """The array in a file, memory-mapped so that its size can be checked before it is read."""
    try:
        return np.asarray(np.lib.format.open_memmap(str(path), mode="r"))
    except Exception as error:  # NumPy reads the header as Python, which can fail in any way
        raise GazeError(
            f"{path} cannot be read ({str(error)[:200]}). Save an array of numbers with numpy.save."
        ) from error


def _read_picture(path: Path) -> np.ndarray:
    with open_stored_image(path) as stored:
        picture = ImageOps.exif_transpose(stored)
        if picture.mode in ("1", "L", "F") or picture.mode.startswith("I"):
            return np.asarray(picture)
        channels = np.asarray(picture.convert("RGBA"))
    if np.ptp(channels[..., :3], axis=2).max() > _GREY_SLACK:
        raise GazeError(
            f"{path} is in colour, and a colour scale cannot be read back as attention. "
            "Save the map in grey, or as .npy."
        )
    grey, opacity = channels[..., 0], channels[..., 3] / 255
    return opacity if np.ptp(opacity) and not grey.any() else grey * opacity  # black on clear
