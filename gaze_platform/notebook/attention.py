"""Models given as a DataFrame of weights, or as arrays by id."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeAlias, get_args

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from gaze_platform.errors import GazeError, list_first
from gaze_platform.models.attention import check_shapes
from gaze_platform.models.base import Prediction
from gaze_platform.models.map_geometry import to_image_frame
from gaze_platform.models.maps import as_map, refuse_ambiguous_ids
from gaze_platform.models.table import WeightTable, given_answers
from gaze_platform.notebook.validation import checked_frame
from gaze_platform.schemas.input_tables import PREDICTIONS, WEIGHTS
from gaze_platform.settings import RESERVED_NAMES
from gaze_platform.settings.models import By, Frame, map_names
from gaze_platform.stimuli.regions import Regions

Attention: TypeAlias = pd.DataFrame | Mapping[Any, ArrayLike]
_UNANSWERED: dict[str, Any] = dict.fromkeys(("answer", "confidence", "correct"))


def read_models(
    models: Mapping[str, Attention],
    answers: Mapping[str, pd.DataFrame],
    questions: pd.DataFrame,
    regions: Mapping[str, Regions],
    by: By | None = None,
    frame: Frame | Mapping[str, Frame] | None = None,
) -> dict[str, dict[str, Prediction]]:
    """By name, each model's prediction for each question. ``regions`` is by question id."""
    if by not in (None, *get_args(By)):
        raise GazeError(f'by is {by!r}. Give "question" or "image".')
    for label, given in (("models", models), ("predictions", answers)):
        if not isinstance(given, Mapping):
            raise GazeError(f'{label} is a {type(given).__name__}. Give a dict: {{"name": ...}}.')
    frames = frame if isinstance(frame, Mapping) else dict.fromkeys(models, frame)
    if wrong := [own for own in frames.values() if own not in (None, *get_args(Frame))]:
        raise GazeError(f'frame is {wrong[0]!r}. Give "stretch", "pad" or "center-crop".')
    for label, named in (("predictions", answers), ("frame", frames)):
        if strays := named.keys() - models.keys():
            raise GazeError(
                f"{label} has {list_first(strays)}, and models has not. Name them alike."
            )
    found = {}
    for name, attention in models.items():
        if not isinstance(name, str) or name in RESERVED_NAMES or not name.strip():
            taken = ", ".join(RESERVED_NAMES)
            raise GazeError(
                f"A model cannot be named {name!r}. Name it with text, but not {taken}."
            )
        each = _predictions(
            attention, questions, regions, by, frames.get(name), f"models[{name!r}]"
        )
        if name in answers:
            source = f"predictions[{name!r}]"
            said = given_answers(checked_frame(answers[name], PREDICTIONS, source), source)
            for key in said.keys() & each.keys():
                each[key] = replace(each[key], **_UNANSWERED | said[key])
        found[name] = each
    return found


def _predictions(
    attention: Attention,
    questions: pd.DataFrame,
    regions: Mapping[str, Regions],
    by: By | None,
    frame: Frame | None,
    source: str,
) -> dict[str, Prediction]:
    if isinstance(attention, pd.DataFrame):
        table = WeightTable(checked_frame(attention, WEIGHTS, source), source)
        each = {key: table.prediction(key, regions[key]) for key in questions.question_id}
    elif isinstance(attention, Mapping):
        arrays = {str(key): values for key, values in attention.items()}
        image_of = dict(zip(questions.question_id, questions.image_id, strict=True))
        each = {}
        for key, image_id in image_of.items():
            given = next((arrays[k] for k in map_names(key, image_id, by) if k in arrays), None)
            each[key] = _from_array(key, given, f"{source}, question {key},")
        if by is None:
            refuse_ambiguous_ids(
                questions, image_of, arrays.__contains__, arrays.__getitem__, source
            )
        try:
            check_shapes((p.map.shape, regions[k]) for k, p in each.items() if p.map is not None)
            for key, own in each.items():
                if own.map is not None:
                    size = regions[key].width, regions[key].height
                    each[key] = replace(own, map=to_image_frame(own.map, frame, *size))
        except GazeError as error:
            raise GazeError(f"{source}: {error}") from None
    else:
        raise GazeError(
            f"{source} is a {type(attention).__name__}. Give a DataFrame of question_id, region "
            "and weight, or a dict from question or image ids to maps."
        )
    if each and all(p.weights is None and p.map is None for p in each.values()):
        raise GazeError(
            f"{source} has none of the fixations' questions ({list_first(each, 3)}). Write the ids "
            "alike."
        )
    return each


def _from_array(question_id: str, given: ArrayLike | None, place: str) -> Prediction:
    if given is None:
        return Prediction(question_id)
    try:
        cells = np.asarray(given)
    except (TypeError, ValueError, RuntimeError) as error:
        raise GazeError(f"{place} is no array ({error}). Give a NumPy array.") from error
    return Prediction(question_id, map=as_map(cells, place))
