"""COCO-Search18's scanpaths (Chen et al., Scientific Reports 11, 2021), as published."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import pandas as pd
from pydantic import BaseModel, ConfigDict, Field

from gaze_platform.errors import GazeError
from gaze_platform.io.text import read_json, validated
from gaze_platform.recordings.formats.export import Scanpaths
from gaze_platform.schemas.input_tables import QUESTIONS

_SCREEN_PX = (1680, 1050)
_CITATION = (
    "COCO-Search18: Chen, Yang, Ahn, Samaras, Hoai and Zelinsky, COCO-Search18 fixation dataset "
    "for predicting goal-directed attention control, Scientific Reports 11, 2021."
)


class _Scanpath(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True)

    name: str = Field(pattern=r"[0-9]{12}\.jpg$")
    subject: str = Field(pattern=r"^\w+(\.0)?$")
    task: str = Field(pattern=r"^\w[\w ]*$")
    condition: Literal["present", "absent"]
    X: list[float]
    Y: list[float]
    T: list[Annotated[float, Field(ge=0, le=3_600_000)]]
    correct: bool | None = None


def from_searches(path: Path, searches: pd.DataFrame, fixations: pd.DataFrame) -> Scanpaths:
    """The scanpaths without their first fixation, which the experiment put on the centre.

    ``searches`` has ``subject``, ``image_id`` and ``task``; and as 1, 0 or NaN for not known,
    whether the target was ``present`` and the response ``correct``. People saw only the target's
    category, so the questions' wording is ours.
    """
    words = {1: "yes", 0: "no"}
    rows = searches.assign(
        question_id=searches.image_id + "-" + searches.task.str.replace(" ", "-"),
        question=[f"Is there {'an' if t[0] in 'aeiou' else 'a'} {t}?" for t in searches.task],
        answer_type="yes/no",
        answer=searches.present.map(words).fillna(""),
    )
    said = (1 - (searches.present - searches.correct).abs()).map(words).fillna("")
    return Scanpaths(
        path,
        "coco-search18",
        rows[["subject", "question_id"]].assign(answer=said),
        fixations[fixations.trial.duplicated()],
        rows[QUESTIONS.names].drop_duplicates("question_id"),
        citation=_CITATION,
        notes=(f"left out the imposed first fixation of each of {len(rows):,} scanpaths.",),
    )


def read_coco_search18(path: Path) -> Scanpaths:
    """One of its authors' JSON files, whose positions are on their screen."""
    advice = (
        "The JSON that can be imported is COCO-Search18's: a list of scanpaths with name, subject, "
        "task, condition, X, Y and T."
    )
    listed = validated(list[_Scanpath], read_json(path), path, advice)
    whole = [one for one in listed if len(one.X) == len(one.Y) == len(one.T)]
    rows = [
        (trial, *fixation)
        for trial, one in enumerate(whole)
        for fixation in zip(one.X, one.Y, one.T, strict=True)
    ]
    if not any(one.X[1:] for one in whole):
        raise GazeError(f"{path} has no fixations beyond the imposed first. Fetch it again.")
    searches = pd.DataFrame(
        {
            "subject": one.subject.removesuffix(".0"),
            "image_id": str(int(one.name[-16:-4])),
            "task": one.task,
            "present": one.condition == "present",
            "correct": one.correct,
        }
        for one in whole
    )
    fixations = pd.DataFrame(rows, columns=["trial", "x", "y", "duration_ms"])
    found = from_searches(path, searches.astype({"present": float, "correct": float}), fixations)
    uneven = len(listed) - len(whole)
    notes = (f"left out {uneven:,} scanpaths whose X, Y and T differ in length.",) * bool(uneven)
    return replace(found, screen_px=_SCREEN_PX, notes=found.notes + notes)
