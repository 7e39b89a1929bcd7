"""Questions, regions and areas from DataFrames."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from gaze_platform.errors import GazeError, list_first
from gaze_platform.notebook.validation import checked_frame, flat_frame
from gaze_platform.schemas.dataframes import among
from gaze_platform.schemas.input_tables import AREAS, CORNERS, QUESTIONS, REGIONS
from gaze_platform.schemas.schema import Schema
from gaze_platform.settings.stimuli import Grid
from gaze_platform.stimuli import regions as boxes
from gaze_platform.stimuli.areas import read_areas, with_outlines
from gaze_platform.stimuli.masks import as_text
from gaze_platform.stimuli.regions import Regions

Areas: TypeAlias = pd.DataFrame | Mapping[Any, Mapping[Any, Any]] | str | os.PathLike[str]
_SIZE = ["image_width", "image_height"]
# There are no pictures to take sizes from, and no use for a question's wording.
_BOXES = [
    replace(c, optional=False, blank=False)
    for c in REGIONS.columns
    if c.name in ("image_id", *CORNERS, *_SIZE)
]
_FURTHER = (c for c in REGIONS.columns if c.name in ("region", "question_id", "label"))
_REGIONS = replace(REGIONS, columns=(*_BOXES, *_FURTHER))
_IMAGES = Schema("images", "One image", tuple(c for c in _BOXES if c.name not in CORNERS))
_QUESTIONS = replace(QUESTIONS, columns=tuple(c for c in QUESTIONS.columns if c.name != "question"))


def grid_regions(images: pd.DataFrame, columns: int, rows: int) -> pd.DataFrame:
    """Equal cells over each image, numbered row by row: ``regions`` for a study without boxes.

    ``images`` has ``image_id``, ``image_width`` and ``image_height``, and may repeat an image.
    """
    if not all(isinstance(count, int | np.integer) and count > 0 for count in (columns, rows)):
        raise GazeError(f"A grid of {columns!r} by {rows!r} cells: give whole numbers from 1.")
    sizes = checked_frame(images, _IMAGES, "images").drop_duplicates()
    _refuse_repeats(sizes.image_id, "images", "has more than one size. Give it one")
    grid = Grid(int(columns), int(rows))
    cells = [boxes.grid_cells(w, h, grid).boxes for w, h in sizes[_SIZE].to_numpy()]
    corners = dict(zip(CORNERS, np.concatenate([np.empty((0, 4)), *cells]).T, strict=True))
    table = sizes.loc[sizes.index.repeat(columns * rows)].assign(**corners)
    return table[[column.name for column in _BOXES]].reset_index(drop=True)


def _refuse_repeats(ids: pd.Series, name: str, problem: str) -> None:
    if len(repeated := ids[ids.duplicated()].unique()):
        raise GazeError(f"{name}: {ids.name} {list_first(repeated)} {problem}.")


def checked_regions(regions: pd.DataFrame, image_ids: pd.Series) -> dict[str, Regions]:
    """The regions of these images."""
    table = boxes.RegionTable(checked_frame(regions, _REGIONS, "regions"), image_ids.unique)
    if lacking := sorted(key for key in image_ids.unique() if not table.names_of(key)):
        raise GazeError(
            f"regions has no boxes for image {list_first(lacking)}. Its ids are "
            f"{list_first(table.rows_of, 3)}. Add the boxes, or write the ids alike."
        )
    return {key: table.regions(key, f"regions, image {key}") for key in image_ids.unique()}


def checked_areas(areas: Areas) -> pd.DataFrame:
    """As ``read_areas`` gives them."""
    if isinstance(areas, str | os.PathLike):
        return read_areas(Path(areas).expanduser())
    if isinstance(areas, Mapping) and all(isinstance(own, Mapping) for own in areas.values()):
        masks = [(str(k), str(label), _mask(m)) for k in areas for label, m in areas[k].items()]
        return pd.DataFrame(masks, columns=["name", "label", "outline"])
    rows, as_cells = flat_frame(areas, "areas"), {"polygon": _polygon, "mask": _mask}
    cells = {n: rows[n].map(make, "ignore") for n, make in as_cells.items() if n in rows}
    return with_outlines(checked_frame(rows.assign(**cells), AREAS, "areas"), "areas")


def _polygon(corners: Any) -> str:
    return " ".join(map(str, np.ravel(np.array(corners, object))))


def _mask(given: Any) -> str:
    if not isinstance(given, str) and np.ndim(given) != 2:
        raise GazeError(f"areas has a mask of shape {np.shape(given)}. Give it as [rows, columns].")
    return given if isinstance(given, str) else as_text(np.asarray(given) > 0)


def checked_questions(questions: pd.DataFrame | None, fixations: pd.DataFrame) -> pd.DataFrame:
    """The known questions among the fixations': question_id, image_id, answer_type, answers."""
    shown = fixations.filter(["question_id", "image_id"]).drop_duplicates()
    if questions is not None:
        rows = checked_frame(questions, _QUESTIONS, "questions")
    elif "image_id" in shown:
        rows = shown
    else:
        raise GazeError("fixations has no column image_id. Add it, or give questions as well.")
    rows = rows[among(rows.question_id, shown.question_id)]
    rows = rows.reindex(columns=_QUESTIONS.names, fill_value="")
    described = rows.drop(columns="answer").drop_duplicates()
    _refuse_repeats(
        described.question_id,
        "fixations" if questions is None else "questions",
        "has more than one image or answer type. Give each question its own id",
    )
    if "image_id" in shown:
        both = pd.concat([described[list(shown)], shown]).drop_duplicates()
        _refuse_repeats(
            both.question_id, "fixations", "has another image in questions. Correct one"
        )
    answers: dict[str, list[str]] = {key: [] for key in described.question_id}
    for question_id, answer in zip(rows.question_id, rows.answer, strict=True):
        answers[question_id] += [answer] if answer else []
    described = described.assign(answers=pd.Series(list(answers.values()), described.index, object))
    return described.sort_values(["image_id", "question_id"], ignore_index=True)
