"""Fixations in image coordinates, as the one long session that the method's steps take."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from gaze_platform.errors import GazeError
from gaze_platform.notebook.validation import checked_frame
from gaze_platform.recordings.info import SessionInfo
from gaze_platform.recordings.sessions import Session
from gaze_platform.schemas.input_tables import QUESTION_ID, SUBJECT
from gaze_platform.schemas.schema import Column, Schema
from gaze_platform.stimuli.regions import Regions

_FIXATIONS = Schema(
    "fixations",
    "One fixation",
    (
        SUBJECT,
        QUESTION_ID,
        Column("x_px", "number", "Pixels of the original image, from the left", blank=True),
        Column("y_px", "number", "The same, from the top", blank=True),
        Column("duration_ms", "number", "How long it lasted"),
        Column("image_id", "text", "The question's image", optional=True),
        Column("trial", "integer", "Tells showings of one question apart", optional=True),
        Column("answer", "text", "The subject's answer", optional=True, blank=True),
    ),
)
_TRIAL = ["subject", "trial", "question_id"]


def read_fixations(fixations: pd.DataFrame) -> pd.DataFrame:
    """Checked rows in order of subject and trial, with ``trial`` counted from 1 over all."""
    rows = checked_frame(fixations, _FIXATIONS, "fixations")
    if len(negative := rows.index[rows.duration_ms < 0]):
        raise GazeError(f"fixations, row {negative[0]}: duration_ms is negative. Correct it.")
    if rows[["x_px", "y_px"]].abs().max(axis=1).quantile(0.9) <= 1.5:
        raise GazeError("fixations: x_px and y_px run from 0 to 1. Multiply by the image's size.")
    rows = rows.assign(**{name: "" for name in ("trial", "answer") if name not in rows})
    rows = rows.assign(trial=rows.groupby(_TRIAL).ngroup() + 1).sort_values("trial", kind="stable")
    answered = rows[rows.answer != ""].drop_duplicates(["trial", "answer"])
    if len(second := answered.index[answered.trial.duplicated()]):
        raise GazeError(
            f"fixations, row {second[0]}: a second answer of this subject to this question. "
            "Give one, or tell the showings apart with a column trial."
        )
    answers = dict(zip(answered.trial, answered.answer, strict=True))
    return rows.assign(
        answer=pd.array([answers.get(trial, "") for trial in rows.trial.tolist()], object)
    )


def as_session(rows: pd.DataFrame, regions: Mapping[str, Regions]) -> Session:
    """Each picture is drawn at its own size in the corner. ``regions`` is by question id."""
    # A made-up clock with a tick for each fixation, slow enough that none outlasts its trial.
    tick_s = np.ceil(rows.duration_ms.to_numpy().max(initial=0) / 1000) + 1
    time_s = np.arange(len(rows)) * tick_s
    first = np.flatnonzero(~rows.trial.duplicated())
    trials = rows.iloc[first][[*_TRIAL, "answer"]].reset_index(drop=True)
    sizes = [
        (r.width, r.height) if r else (np.inf, np.inf) for r in map(regions.get, trials.question_id)
    ]
    width, height = np.reshape(sizes, (-1, 2)).T
    trials = trials.assign(
        start_s=first * tick_s,
        end_s=np.append(first, len(rows))[1:] * tick_s,
        image_left_px=0.0,
        image_top_px=0.0,
        image_width_px=width,
        image_height_px=height,
    )
    position = rows[["x_px", "y_px"]]
    samples = position.where(position.notna().all(axis=1), axis=0)
    samples = samples.assign(time_s=time_s, duration_ms=rows.duration_ms).reset_index(drop=True)
    return Session(trials, samples, True, SessionInfo())
