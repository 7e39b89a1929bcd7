"""The shape of public data sets: everyone's fixations on the images, in one table."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from gaze_platform.errors import GazeError
from gaze_platform.io.tables.header import Header
from gaze_platform.recordings.files import natural_order
from gaze_platform.recordings.formats import clock
from gaze_platform.recordings.formats.export import Hints, Scanpaths
from gaze_platform.recordings.formats.layout import places_of, require_named
from gaze_platform.recordings.formats.tabular import read_roles, require_filled
from gaze_platform.recordings.sanity import refuse

_NEEDED = {
    "subject": "subject (subject|participant)(id)?",
    "question_id": "questionid",
    "x": "x xpx",
    "y": "y ypx",
    "duration": "durationms duration([uμ]?s)?",
}
_OPTIONAL = {"trial": "trial", "image_id": "imageid", "question": "question", "answer": "answer"}
#: The median of any real set of fixations is well within these.
_TYPICAL_MS = (10, 10_000)


def find_columns(path: Path, header: Header, named: Mapping[str, str]) -> dict[str, int] | None:
    """The places of the columns, if this line is the header of such a table."""
    places = places_of(path, header, _NEEDED | _OPTIONAL, named)
    if "time" in named or not places.keys() >= _NEEDED.keys():
        return None
    require_named(path, header, named, places)
    return places


def read_fixation_table(
    path: Path, content: bytes, header: Header, places: dict[str, int], hints: Hints
) -> Scanpaths:
    """A trial is a subject's rows for one question, and for one ``trial`` if there is that."""
    table = read_roles(path, content, header, places)
    rows = table.rows
    if rows.empty:
        raise GazeError(f"{path} has a header but no fixations. Fetch it again.")
    require_filled(path, rows, {"subject", "question_id", "duration", "image_id"}, places)
    keys = [role for role in ("subject", "question_id", "trial") if role in rows]
    if "trial" in rows:  # which showing came first decides which one votes
        order = sorted(rows.trial.unique(), key=natural_order)
        rows = rows.iloc[np.argsort(pd.Index(order).get_indexer(rows.trial), kind="stable")]
    trial = rows.groupby(keys, sort=False).ngroup()
    trials = rows.loc[~trial.duplicated(), keys[:2]].reset_index(drop=True)
    lost = rows.x.isna() | rows.y.isna()
    fixations = pd.DataFrame(
        {
            "trial": trial,
            "x": rows.x.mask(lost),
            "y": rows.y.mask(lost),
            "duration_ms": _duration_ms(path, rows, header.names[places["duration"]], hints),
        }
    )
    reach = np.maximum(fixations.x.abs(), fixations.y.abs()).median()
    return Scanpaths(
        path,
        "fixation-table",
        trials=trials.assign(
            answer=_answers(path, rows, trial).reindex(trials.index, fill_value="")
        ),
        fixations=fixations.sort_values("trial", kind="stable"),
        questions=_questions(path, table.rows),
        position_unit=hints.position_unit or ("fraction" if reach <= 1.5 else "px"),
        cut_rows=table.cut_rows,
    )


def _duration_ms(path: Path, rows: pd.DataFrame, name: str, hints: Hints) -> pd.Series:
    unit = hints.time_unit or clock.unit_named(name)
    if unit is None:
        raise GazeError(f"{path}: {name!r} does not say its unit. Give it with --time-unit.")
    duration_ms = rows.duration * (1000 / clock.PER_SECOND[unit])
    if not _TYPICAL_MS[0] <= duration_ms.median() <= _TYPICAL_MS[1]:
        raise GazeError(
            f"{path}: read as {unit}, its fixations typically last {duration_ms.median():g} ms. "
            f"Give the unit of {name!r} with --time-unit."
        )
    wrong = ~duration_ms.between(0, 3_600_000)
    refuse(wrong, path, f"{name} is negative, or over an hour. Correct or delete the row.")
    return duration_ms


def _answers(path: Path, rows: pd.DataFrame, trial: pd.Series) -> pd.Series:
    """The subject's answer by trial, which may stand on one of its rows or on all."""
    given = rows.reindex(columns=["answer"], fill_value="").assign(trial=trial)
    given = given[given.answer != ""].drop_duplicates()
    refuse(
        given.trial.duplicated(),
        path,
        "a second answer of this subject to this question. Give one, or tell the showings apart "
        "with a column trial.",
    )
    return given.set_index("trial").answer


def _questions(path: Path, rows: pd.DataFrame) -> pd.DataFrame:
    """For a study that has none. Without ``image_id``, a question is named after its picture."""
    given = rows.filter(["question_id", "image_id"]).drop_duplicates()
    repeated = given.question_id.duplicated()
    refuse(repeated, path, "its question_id has another image_id above. Give each pair its own id.")
    return given.assign(
        image_id=given.get("image_id", given.question_id),
        question=rows.question[given.index] if "question" in rows else "",
        answer_type="",
        answer="",
    )
