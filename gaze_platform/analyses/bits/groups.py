"""The groups of trials for which the bits are given."""

import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from gaze_platform.errors import GazeError, list_first
from gaze_platform.io.tables.header import key
from gaze_platform.metrics.intervals import MIN_IMAGES
from gaze_platform.metrics.lattice import THIRDS, TrialMaps
from gaze_platform.schemas.input_tables import QUESTIONS

_NO_GROUPS = [*QUESTIONS.names, "session", "subject", "reason", "barred"]
_FEW_VALUES = 12


class Part(NamedTuple):
    """One value of a group: some trials, and maybe only one third of their time."""

    value: str
    #: The numbers of the trials, or None for all.
    trials: np.ndarray | None = None
    third: int | None = None

    def bits(self, trial_bits: pd.DataFrame) -> pd.Series:
        """This part's bits by trial, from one comparison of ``TrialBits``."""
        values = trial_bits.to_numpy()
        values = values.mean(axis=1) if self.third is None else values[:, self.third]
        found = pd.Series(values, trial_bits.index)
        return found if self.trials is None else found[np.isin(found.index, self.trials)]


WHOLE = Part("all")
Groups = dict[str, list[Part]]


def with_groups(
    trials: TrialMaps, used: pd.DataFrame, questions: pd.DataFrame, by: Sequence[str]
) -> TrialMaps:
    """The trials with their ``answer_type``, and the columns ``by`` of ``used`` or questions."""
    sources = _sources(trials, used, questions)
    columns = {"answer_type": _as_text(sources[0].answer_type)}
    for name in by if len(trials) else ():
        found = [_as_text(rows[c]) for rows in sources for c in rows if key(c) == key(name)]
        if not found:
            known = list_first(_candidates(sources), 12) or "none"
            raise GazeError(
                f'[groups] by names "{name}", which is no column of the questions or the trials. '
                f"Correct it. Columns that could make groups: {known}."
            )
        columns[name] = functools.reduce(lambda a, b: a.where(a != "", b), found)
        if any(((values != "") & (values != columns[name])).any() for values in found):
            raise GazeError(
                f'[groups] by names "{name}", on which the questions and the trials disagree. '
                "Rename one of the two columns."
            )
    return TrialMaps(trials.rows.assign(**dict.fromkeys(by, "") | columns), trials.parts)


def unused_columns(trials: TrialMaps, used: pd.DataFrame, questions: pd.DataFrame) -> Iterator[str]:
    """A note, if the user's own columns could make groups."""
    if names := _candidates(_sources(trials, used, questions)):
        yield (
            f"The bits are not split by the column {list_first(names)}. To split them, add "
            f'[groups] with by = ["{names[0]}"] to the settings.'
        )


def _sources(trials: TrialMaps, used: pd.DataFrame, questions: pd.DataFrame) -> list[pd.DataFrame]:
    """Each trial's row of the questions, and of the trials."""
    return [
        trials.rows[["question_id"]].merge(questions.drop(columns="answers"), how="left"),
        trials.rows[["session", "trial"]].merge(used, how="left"),
    ]


def _as_text(values: pd.Series) -> pd.Series:
    return values.astype(object).where(values.notna(), "").astype(str).str.strip()


def _candidates(sources: list[pd.DataFrame]) -> list[str]:
    """The user's own columns that hold a few words. The recorder's hold numbers."""
    names = []
    for rows, of_trials in zip(sources, (False, True), strict=True):
        for name in rows.columns.difference(_NO_GROUPS, sort=False):
            if pd.api.types.is_numeric_dtype(rows[name]):
                continue
            values = pd.Series([value for value in _as_text(rows[name]).unique() if value])
            numbers = pd.to_numeric(values, errors="coerce").notna().all()
            if 1 < len(values) <= _FEW_VALUES and not (of_trials and numbers):
                names.append(name)
    return list(dict.fromkeys(names))


def study_groups(trials: TrialMaps, by: Sequence[str]) -> Groups:
    """The groups that are the same for all models. ``by`` are columns of the trials' rows."""
    thirds = [Part(name, third=third) for third, name in enumerate(THIRDS)]
    named = {column: list(_parts(trials, trials.rows[column])) for column in ("answer_type", *by)}
    return {"all": [WHOLE], "answer_type": [], "time": thirds} | named


def answer_groups(trials: TrialMaps, correct: pd.Series) -> Groups:
    """The questions that a model got right, and wrong. ``correct`` is by question id."""
    words = correct.dropna().map({True: "correct", False: "wrong"})
    return {"answers": list(_parts(trials, trials.rows.question_id.map(words)))}


def _parts(trials: TrialMaps, values: pd.Series) -> Iterator[Part]:
    for value, rows in sorted(values.groupby(values).indices.items()):
        if value != "" and len(np.unique(trials.image[rows])) >= MIN_IMAGES:
            yield Part(str(value), rows)
