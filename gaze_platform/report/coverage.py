"""The map of which subject has a used trial of which question."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import ceil

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gaze_platform.recordings.files import natural_order

MAX_COLUMNS = 400
MAX_SUBJECTS = 60
_MAX_HINTS = 300


@dataclass(frozen=True)
class Strip:
    """One line of the map. ``paths`` has SVG path data, a unit square per cell, for each state."""

    name: str
    count: int
    paths: dict[str, str]
    #: The tooltips: a column, and its text.
    hints: list[tuple[int, str]]


@dataclass(frozen=True)
class Coverage:
    """A column stands for ``per_column`` questions in a row, so that no question is left out."""

    questions: list[str]
    per_column: int
    columns: int
    subjects: list[Strip]
    subjects_left_out: int
    #: The questions that have enough subjects.
    enough: Strip
    #: How many questions have each number of subjects.
    by_subjects: dict[int, int]


def coverage(trials: pd.DataFrame, selected: Iterable[str], min_subjects: int) -> Coverage | None:
    """The map of all recorded and ``selected`` questions; None if there is no trial.

    Of too many subjects, those with the most unused trials are drawn.
    """
    if trials.empty:
        return None
    questions = sorted({*trials.question_id.unique(), *selected}, key=natural_order)
    per_column = ceil(len(questions) / MAX_COLUMNS)
    place = pd.Index(questions).get_indexer(trials.question_id)
    sizes = np.bincount(np.arange(len(questions)) // per_column)
    used = trials.used.to_numpy(bool)
    # The page leaves out why someone was excluded, because pages get passed on.
    reasons = trials.reason.mask(trials.reason.str.startswith("excluded"), "excluded")

    def per_cell(places: NDArray[np.intp]) -> NDArray[np.intp]:
        return np.bincount(places // per_column, minlength=len(sizes))

    def strip(name: str, good: NDArray[np.intp], bad: NDArray[np.intp], hints: list) -> Strip:
        count = per_cell(good)
        failed = per_cell(np.unique(bad)) > count
        states = {"partly": (count > 0) & (count < sizes), "used": count == sizes, "unused": failed}
        return Strip(name, len(good), {s: _path(cells) for s, cells in states.items()}, hints)

    rows_of = trials.groupby("subject").indices
    names = sorted(rows_of, key=natural_order)
    drawn = set(sorted(names, key=lambda name: -(~used[rows_of[name]]).sum())[:MAX_SUBJECTS])
    subjects = []
    for name in (name for name in names if name in drawn):
        rows = rows_of[name]
        good = place[rows[used[rows]]]
        wasted = rows[~np.isin(place[rows], good)]
        told = wasted[: _MAX_HINTS // len(drawn)]
        hints = [
            (place[row] // per_column, f"Question {questions[place[row]]}: {reason}")
            for row, reason in zip(told, reasons.iloc[told], strict=True)
        ]
        subjects.append(strip(name, good, place[wasted], hints))
    viewers = np.bincount(place[used], minlength=len(questions))
    enough = strip("", np.flatnonzero(viewers >= min_subjects), np.empty(0, np.intp), [])
    tally = {int(n): int(c) for n, c in zip(*np.unique(viewers, return_counts=True), strict=True)}
    left_out = len(names) - len(drawn)
    return Coverage(questions, per_column, len(sizes), subjects, left_out, enough, tally)


def _path(cells: NDArray[np.bool_]) -> str:
    runs = np.flatnonzero(np.diff(cells, prepend=False, append=False)).reshape(-1, 2)
    return "".join(f"M{start} 0H{stop}V1H{start}z" for start, stop in runs.tolist())
