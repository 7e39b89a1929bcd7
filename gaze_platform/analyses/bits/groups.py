"""The groups of trials for which the bits are given."""

import functools
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from gaze_platform.errors import GazeError, list_first
from gaze_platform.io.notes import note
from gaze_platform.io.tables import read_table
from gaze_platform.io.tables.header import key
from gaze_platform.metrics.intervals import MIN_IMAGES
from gaze_platform.metrics.lattice import TrialMaps
from gaze_platform.metrics.study_gaze import StudyGaze
from gaze_platform.recordings.names import subject_key
from gaze_platform.schemas.input_tables import QUESTIONS, SUBJECTS

_NO_GROUPS = [*QUESTIONS.names, "session", "subject", "reason", "unusable_because"]
_FEW_VALUES = 12
#: Of a group with more values than this, each is compared with the rest and not with each other.
_MOST_PAIRED = 6


class Part(NamedTuple):
    """One value of a group: some trials, and maybe only one window of their time."""

    value: str
    #: The numbers of the trials, or None for all.
    trials: np.ndarray | None = None
    #: From 1, or 0 for all of their time.
    window: int = 0

    def bits(self, trial_bits: pd.DataFrame) -> pd.Series:
        """This part's bits by trial, from one comparison of ``TrialBits``."""
        found = trial_bits[self.window].dropna()
        return found if self.trials is None else found[np.isin(found.index, self.trials)]


WHOLE = Part("all")
Groups = dict[str, list[Part]]


def read_subjects(path: Path | None, used: pd.DataFrame, needed: bool) -> pd.DataFrame:
    """The rows of ``subjects.csv`` for the ``used`` trials' subjects, spelled as they are there."""
    names = {subject_key(name): name for name in used.subject.unique()}
    try:
        if path and path.exists():
            rows = read_table(path, SUBJECTS, further=True).whole()
            rows = rows.assign(subject=rows.subject.map(subject_key).map(names))
            rows = rows.dropna(subset="subject").drop_duplicates().astype(str)
            if len(twice := rows.subject[rows.subject.duplicated()]):
                raise GazeError(f"{path} has several rows for {list_first(twice)}. Keep one.")
            if needed and (lacking := list_first(sorted({*names.values()} - {*rows.subject}))):
                note(f"{path.name} has no row for {lacking}, who are in none of its groups.")
            return rows
    except GazeError as fault:
        if needed:
            raise
        note(str(fault))
    return used[["subject"]].head(0)


def with_groups(gaze: StudyGaze, subjects: pd.DataFrame, by: Sequence[str]) -> TrialMaps:
    """The trials with ``answer_type``, and the columns ``by`` of questions, trials or subjects."""
    trials = gaze.trials
    sources = [
        trials.rows[["question_id"]].merge(gaze.questions.drop(columns="answers"), how="left"),
        trials.rows[["session", "trial"]].merge(gaze.used, how="left"),
        trials.rows[["subject"]].merge(subjects, how="left"),
    ]
    if not by and (names := _candidates(sources)):
        note(
            f"The bits are not split by the column {list_first(names)}. To split them, add "
            f'[groups] with by = ["{names[0]}"] to the settings.'
        )
    columns = {"answer_type": _as_text(sources[0].answer_type)}
    for name in by if len(trials) else ():
        found = [_as_text(rows[c]) for rows in sources for c in rows if key(c) == key(name)]
        if not found:
            known = list_first(_candidates(sources), 12) or "none"
            raise GazeError(
                f'[groups] by names "{name}", which is no column of the questions or the trials, '
                f"nor of subjects.csv. Correct it. Columns that could make groups: {known}."
            )
        columns[name] = functools.reduce(lambda a, b: a.where(a != "", b), found)
        if any(((values != "") & (values != columns[name])).any() for values in found):
            raise GazeError(
                f'[groups] by names "{name}", on which the questions and the trials disagree, or '
                "either and subjects.csv. Rename one of the two columns."
            )
    return TrialMaps(trials.rows.assign(**dict.fromkeys(by, "") | columns), trials.parts)


def _as_text(values: pd.Series) -> pd.Series:
    return values.astype(object).where(values.notna(), "").astype(str).str.strip()


def _candidates(sources: list[pd.DataFrame]) -> list[str]:
    """The user's own columns that hold a few words. The recorder's hold numbers."""
    names = []
    for rows, of_trials in zip(sources, (False, True, False), strict=True):
        for name in rows.columns.difference(_NO_GROUPS, sort=False):
            if pd.api.types.is_numeric_dtype(rows[name]):
                continue
            values = pd.Series([value for value in _as_text(rows[name]).unique() if value])
            numbers = pd.to_numeric(values, errors="coerce").notna().all()
            if 1 < len(values) <= _FEW_VALUES and not (of_trials and numbers):
                names.append(name)
    return list(dict.fromkeys(names))


def study_groups(trials: TrialMaps, by: Sequence[str], windows: Sequence[str]) -> Groups:
    """The groups that are the same for all models. ``by`` are columns of the trials' rows."""
    time = [Part(name, window=number) for number, name in enumerate(windows, 1)]
    named = {name: list(parts_by(trials, trials.rows[name])) for name in ("answer_type", *by)}
    return {"all": [WHOLE], "answer_type": [], "time": time} | named


def answer_groups(trials: TrialMaps, correct: pd.Series) -> Groups:
    """The questions that a model got right, and wrong. ``correct`` is by question id."""
    words = correct.dropna().map({True: "correct", False: "wrong"})
    return {"answers": list(parts_by(trials, trials.rows.question_id.map(words)))}


def pairs(parts: list[Part]) -> Iterable[tuple[Part, Part]]:
    """The values of one group that are compared."""
    if len(parts) <= _MOST_PAIRED or parts[0].window:
        return combinations(parts, 2)
    every = np.concatenate([part.trials for part in parts if part.trials is not None])
    return ((p, Part("the rest", np.setdiff1d(every, np.asarray(p.trials)))) for p in parts)


def parts_by(trials: TrialMaps, values: pd.Series) -> Iterator[Part]:
    for value, rows in sorted(values.groupby(values).indices.items()):
        if value != "" and len(np.unique(trials.image[rows])) >= MIN_IMAGES:
            yield Part(str(value), rows)
