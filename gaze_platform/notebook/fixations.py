"""Fixations in image coordinates, as the one long session that the method's steps take."""

import warnings
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from gaze_platform.errors import GazeError, list_first
from gaze_platform.io.notes import collected_notes
from gaze_platform.io.tables import Table
from gaze_platform.io.tables.header import Header
from gaze_platform.notebook.validation import checked_frame, flat_frame, is_plain
from gaze_platform.recordings.formats import fixation_table
from gaze_platform.recordings.formats.export import Hints
from gaze_platform.recordings.formats.fixation_table import check_frame, ends_ms
from gaze_platform.recordings.info import SessionInfo
from gaze_platform.recordings.sessions import Session
from gaze_platform.schemas.schema import Schema
from gaze_platform.stimuli.regions import Regions

_NAME = Path("fixations")
_GAP_MS = 1e-3
_OF_FIXATIONS = ["x", "y", "duration_ms", "onset_ms", "in_pixels"]


def checked_fixations(fixations: pd.DataFrame) -> pd.DataFrame:
    """A row per fixation, as ``gaze import`` reads it, with the columns of its trial.

    They are in order of subject and trial, with ``trial`` counted from 1 over all.
    """
    table, names = _checked(fixations)
    # The order of the trials decides nothing.
    rows = table.sort_values(
        list(table.filter(["subject", "question_id", "image_id"])), kind="stable"
    )
    with collected_notes() as notes:
        scanpaths = fixation_table.scanpaths_of(Table(_NAME, rows), names, Hints())
    for note in notes:
        warnings.warn(note, stacklevel=3)
    trials = scanpaths.trials.sort_values("subject", kind="stable")
    numbers = pd.Series(np.arange(len(trials)) + 1, trials.index)
    if "image_id" in (asked := scanpaths.questions):
        images = dict(zip(asked.question_id, asked.image_id, strict=True))
        trials = trials.assign(image_id=trials.question_id.map(images).astype(str))
    rows = scanpaths.fixations.assign(in_pixels=scanpaths.position_unit == "px")
    rows = rows.join(trials.drop(columns=_OF_FIXATIONS, errors="ignore"), on="trial")
    rows = rows.assign(trial=numbers[rows.trial].to_numpy())
    return rows.sort_values("trial", kind="stable")


def _checked(fixations: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, str]]:
    """The columns that the reader takes, and the name of each role's."""
    frame = flat_frame(fixations, "fixations")
    names = frame.columns.tolist()
    places = fixation_table.find_columns(_NAME, Header(names, ",", 1, 0), {})
    if lacking := fixation_table.lacking(places):
        raise GazeError(
            f"fixations has no column {list_first(lacking)}. It has: {list_first(names, 12)}."
        )
    wanted = {
        place: column
        for place, column in fixation_table.columns_at(names, places).items()
        if place in places.values() or is_plain(frame.iloc[:, place])
    }
    frame = frame.iloc[:, list(wanted)].set_axis([c.name for c in wanted.values()], axis=1)
    rows = checked_frame(frame, Schema("fixations", "", tuple(wanted.values())), "fixations")
    return rows, {role: names[place] for role, place in places.items()}


def as_session(rows: pd.DataFrame, regions: Mapping[str, Regions]) -> Session:
    """A session in which each picture is shown at its own size, at the screen's top left.

    ``regions`` is by question id.
    """
    # A made-up clock, with a slot for each trial that none outlasts.
    until_s = ends_ms(rows, _GAP_MS) / 1000
    slot_s = np.ceil(until_s.to_numpy().max(initial=0)) + 1
    time_s = ((rows.trial - 1) * slot_s + until_s - (rows.duration_ms + _GAP_MS) / 1000).round(7)
    first = np.flatnonzero(~rows.trial.duplicated())
    trials = rows.iloc[first].drop(columns=[*_OF_FIXATIONS, "image_id"], errors="ignore")
    trials = trials.reset_index(drop=True)
    sizes = [
        (r.width, r.height) if r else (np.inf, np.inf) for r in map(regions.get, trials.question_id)
    ]
    width, height = np.reshape(sizes, (-1, 2)).T
    known = np.isfinite(width)[rows.trial - 1]
    if not rows.in_pixels.all():
        width, height = np.ones((2, len(trials)))
    across, down = rows.x / width[rows.trial - 1], rows.y / height[rows.trial - 1]
    check_frame(_NAME, across[known], down[known], rows.question_id[known])
    trials = trials.assign(
        start_s=(trials.trial - 1) * slot_s,
        end_s=trials.trial * slot_s,
        image_left_px=0.0,
        image_top_px=0.0,
        image_width_px=width,
        image_height_px=height,
    )
    samples = {"x_px": rows.x, "y_px": rows.y, "time_s": time_s, "duration_ms": rows.duration_ms}
    return Session(trials, pd.DataFrame(samples).reset_index(drop=True), True, SessionInfo())
