"""COCO-Search18's scanpaths (Chen et al., Scientific Reports 11, 2021), as published."""

from pathlib import Path
from typing import Annotated, Literal

import pandas as pd
from pydantic import BaseModel, ConfigDict, Field

from gaze_platform.errors import GazeError
from gaze_platform.io.text import read_json, validated
from gaze_platform.recordings.formats.export import Scanpaths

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

    @property
    def image_id(self) -> str:
        return str(int(self.name[-16:-4]))

    @property
    def question_id(self) -> str:
        return f"{self.image_id}-{self.task.replace(' ', '-')}"

    @property
    def question(self) -> tuple[str, ...]:
        """The row for the questions table. People saw only the category, so the wording is ours."""
        article = "an" if self.task[0] in "aeiou" else "a"
        truth = "yes" if self.condition == "present" else "no"
        return self.question_id, self.image_id, f"Is there {article} {self.task}?", "yes/no", truth

    @property
    def trial(self) -> tuple[str, ...]:
        said = "yes" if (self.condition == "present") == self.correct else "no"
        answer = "" if self.correct is None else said
        return self.subject.removesuffix(".0"), self.question_id, answer


def read_coco_search18(path: Path) -> Scanpaths:
    """The scanpaths without their first fixation, which the experiment put on the centre."""
    advice = (
        "The JSON that can be imported is COCO-Search18's: a list of scanpaths with name, subject, "
        "task, condition, X, Y and T."
    )
    listed = validated(list[_Scanpath], read_json(path), path, advice)
    whole = [one for one in listed if len(one.X) == len(one.Y) == len(one.T)]
    rows = [
        (trial, *fixation)
        for trial, one in enumerate(whole)
        for fixation in zip(one.X[1:], one.Y[1:], one.T[1:], strict=True)
    ]
    if not rows:
        raise GazeError(f"{path} has no fixations beyond the imposed first. Fetch it again.")
    notes = [f"left out the imposed first fixation of each of {len(whole):,} scanpaths."]
    if uneven := len(listed) - len(whole):
        notes.append(f"left out {uneven:,} scanpaths whose X, Y and T differ in length.")
    questions = pd.DataFrame(
        [one.question for one in whole],
        columns=["question_id", "image_id", "question", "answer_type", "answer"],
    )
    return Scanpaths(
        path,
        "coco-search18",
        pd.DataFrame([one.trial for one in whole], columns=["subject", "question_id", "answer"]),
        pd.DataFrame(rows, columns=["trial", "x", "y", "duration_ms"]),
        questions.drop_duplicates("question_id"),
        citation=_CITATION,
        screen_px=_SCREEN_PX,
        notes=tuple(notes),
    )
