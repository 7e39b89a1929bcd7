"""``exclusions.csv``, and the trials that each of its rows means."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from gaze_platform.errors import GazeError, list_first
from gaze_platform.io.files import refuse_conflicts
from gaze_platform.io.tables import parse_table, read_content
from gaze_platform.recordings.names import subject_key
from gaze_platform.recordings.sessions import numbers_in
from gaze_platform.schemas.dataframes import as_table
from gaze_platform.schemas.input_tables import EXCLUSIONS

_NAMES_TRIALS = re.compile(r"trial|question|qid|item|image|stim", re.IGNORECASE)
#: What surrounds a session's key when the user pastes the path of one of its files.
_AROUND_KEY = re.compile(
    r"^(.*/)?recordings/|^\./|/\*?$|(\.(trials|gaze|fixations)(\.[ct]sv(\.gz)?)?|\.session\.json)$"
)


@dataclass(frozen=True)
class Excluded:
    #: The user's reason for each excluded row of the study's trials.
    reasons: dict[int, str]
    #: The keys of the sessions that are excluded whole.
    sessions: list[str]
    warnings: list[str]


@dataclass(frozen=True)
class Exclusions:
    """The file's rows, with all four columns, indexed by line."""

    path: Path | None
    rows: pd.DataFrame

    def match(
        self, trials: pd.DataFrame, sessions: pd.DataFrame, copies: Mapping[str, str]
    ) -> Excluded:
        """What the rows exclude. ``copies`` has each copy's original, with which it is excluded.

        A row that matches nothing is an error, since the trial that it meant would vote.
        """
        found, rows_of = Excluded({}, [], []), trials.groupby("session").indices
        unread = set(sessions.session[sessions.status != "ok"])
        for row in self.rows.itertuples():
            place = f"{self.path}, line {row.Index}"
            keys = _sessions_named(row.session, sessions)
            if not keys:
                raise GazeError(
                    f"{place}: no session, folder or subject is named {row.session!r}. Correct the "
                    "row, or delete it. The sessions are: "
                    f"{list_first(sessions.session) or 'none'}."
                )
            twins = [copy for copy, original in copies.items() if original in keys]
            own = trials.iloc[[at for key in {*keys, *twins} for at in rows_of.get(key, ())]]
            if row.question_id:
                own = own[own.question_id == row.question_id]
            if not pd.isna(row.trial):
                own = (
                    own[own.trial == row.trial]
                    if row.question_id
                    else _by_number(own, row.trial, place, keys)
                )
            if not row.question_id and pd.isna(row.trial):
                found.sessions.extend([*keys, *twins])
            # The trials of a rejected or waiting session are not known, so a row may match none of
            # them.
            elif own.empty and unread.isdisjoint(keys):
                raise GazeError(
                    f"{place}: {list_first(keys)} has no trial with this question_id and number. "
                    "Correct the row by the session's trials file, or delete it."
                )
            elif len(own) and not row.question_id:
                found.warnings.append(
                    f"exclusions.csv, line {row.Index}: trial {row.trial}, counted from 1 in order "
                    f"of time, is question {own.question_id.iloc[0]}. Fill in question_id to "
                    "confirm."
                )
            for at in own.index:
                found.reasons.setdefault(at, row.reason)
        return found


def _sessions_named(name: str, sessions: pd.DataFrame) -> list[str]:
    """The session with this key, however written; else all in this folder or of this subject."""
    keys, name = sessions.session.tolist(), name.replace("\\", "/")
    if name in keys:
        return [name]
    folded = subject_key(_AROUND_KEY.sub("", name.lower()))
    return [key for key in keys if subject_key(key) == folded] or [
        key
        for key, subject in zip(keys, sessions.subject, strict=True)
        if subject_key(key).startswith(f"{folded}/") or (subject and subject_key(subject) == folded)
    ]


def _by_number(trials: pd.DataFrame, number: int, place: str, keys: list[str]) -> pd.DataFrame:
    """The trial with this number, unless the number can mean another too."""
    ours, theirs = trials.trial == number, numbers_in(trials, "own_trial") == number
    if len(keys) > 1 or (theirs.any() and (ours != theirs).any()):
        raise GazeError(
            f"{place}: trial {number} can mean several trials of {list_first(keys)}. Name one "
            "session, and fill in question_id. Trials count from 1 in order of time, whatever "
            "numbers the session's own file has."
        )
    return trials[ours]


def read_exclusions(path: Path | None) -> Exclusions:
    """Read the file. A missing or empty file excludes nothing."""
    if path:
        refuse_conflicts(path)
    if not path or not path.exists() or not (content := read_content(path)).strip():
        return Exclusions(path, as_table([], EXCLUSIONS))
    rows = (table := parse_table(path, content, EXCLUSIONS)).whole()
    # Passing over such a column would exclude whole sessions in place of single trials.
    if unread := list(filter(_NAMES_TRIALS.search, table.unused)):
        raise GazeError(
            f"{path}: the column {list_first(unread)} seems to name trials, but is not understood. "
            "Call it question_id or trial, or delete it."
        )
    return Exclusions(path, as_table(rows, EXCLUSIONS).set_axis(rows.index))
