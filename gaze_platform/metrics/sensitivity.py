"""The verdict under each other reasonable choice, and whether the models keep their order."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from gaze_platform.errors import list_first
from gaze_platform.gaze.trials import SLACK_MS
from gaze_platform.metrics.blind import Blind, BlindReader
from gaze_platform.metrics.inputs import ScoringInputs
from gaze_platform.metrics.leave_one_out import vote_arrays_from_looks
from gaze_platform.metrics.variants import (
    GRID,
    NOT_WRONG,
    STUDY,
    Tallies,
    Tally,
    Variant,
    grid_layout,
    model_variants,
    variants,
)
from gaze_platform.metrics.verdict import (
    MIN_JUDGES,
    SLACK,
    Group,
    RankingScorer,
    kinds,
    rankings,
    summarise,
)
from gaze_platform.models.answers import is_correct
from gaze_platform.progress import Track, silent
from gaze_platform.schemas.dataframes import as_table
from gaze_platform.schemas.verdict_tables import SENSITIVITY
from gaze_platform.settings.method import Method

Row = dict[str, Any]


class _CannotRun(Exception):
    """A variant does not apply to this study. The message is the table's ``reason``."""


def sweep(
    inputs: ScoringInputs,
    trials: pd.DataFrame,
    tally: Callable[[], Mapping[str, Tallies]],
    choose: Callable[[pd.DataFrame], pd.DataFrame],
    track: Track = silent,
) -> pd.DataFrame:
    """The ``SENSITIVITY`` table; empty without a model, or a question with three subjects.

    ``trials`` are all of the study's, in order, with ``used``. ``tally`` gives each session's
    ``tallies``, and ``choose`` decides ``used`` anew for trials whose ``kept_ms`` has changed.
    """
    if (
        not inputs.outputs
        or not (trials[trials.used].question_id.value_counts() >= MIN_JUDGES).any()
    ):
        return as_table([], SENSITIVITY)
    study = _Sweep(inputs, trials, tally(), choose, track)
    every = variants(inputs.method)
    rows: list[Row] = []
    order: dict[str, int] = {}
    for variant, method in track(every.items(), "Judging under other choices", len(every)):
        try:
            found = study.verdict(variant, method)
        except _CannotRun as reason:
            rows.append(variant._asdict() | {"reason": str(reason)})
            continue
        ranks = _ranks({row["model"]: row["gain"] for row in found if row["kind"] == "model"})
        order = ranks if variant == STUDY else order
        changed = variant._asdict() | {"same_order": _same_order(order, ranks)}
        rows += [row | changed | {"rank": ranks.get(row["model"])} for row in found]
    return as_table(rows, SENSITIVITY)


def _ranks(scores: Mapping[str, float]) -> dict[str, int]:
    """From 1 for the highest. Equal scores share a rank."""
    return {
        name: 1 + sum(other > score + SLACK for other in scores.values())
        for name, score in scores.items()
    }


def _same_order(first: dict[str, int], second: dict[str, int]) -> bool | None:
    common = first.keys() & second.keys()
    a, b = (_ranks({name: ranks[name] for name in common}) for ranks in (first, second))
    return a == b if len(common) > 1 else None


class _Sweep:
    """Gives the verdict of one variant after another, and keeps what they share."""

    def __init__(
        self,
        inputs: ScoringInputs,
        trials: pd.DataFrame,
        sessions: Mapping[str, Tallies],
        choose: Callable[[pd.DataFrame], pd.DataFrame],
        track: Track,
    ) -> None:
        self._inputs, self._trials, self._choose = inputs, trials, choose
        self._question = inputs.layout.ids.get_indexer(trials.question_id)
        self._sessions = {key: sessions[key] for key in trials.session.unique()}
        self._grid = grid_layout(inputs)
        self._weights = model_variants(inputs, self._grid, track)
        self._reader = BlindReader(inputs.layout, inputs.method.quantize)
        self._ranked = rankings(inputs.layout, inputs.weights)
        self._scorer: RankingScorer = self._scorer_for(STUDY, inputs.method)

    def verdict(self, variant: Variant, method: Method) -> list[Row]:
        """The overall row of each model and baseline, and of people."""
        if variant.choice == "maps" and variant not in self._weights:
            raise _CannotRun("no model gives maps; sharpening weights per region changes no gain")
        same_gaze = variant.choice in ("study", "maps")
        scorer = self._scorer if same_gaze else self._scorer_for(variant, method)
        layout, ranked = scorer.layout, self._ranked
        if variant in self._weights:
            ranked = rankings(layout, self._weights[variant])
        scores, everything = scorer.score(ranked), np.arange(len(layout))
        groups = [Group(*named, "all", "all", everything) for named in kinds(ranked).items()]
        rows = [row for group in groups if (row := summarise(scores, group, layout))]
        if not rows:
            raise _CannotRun("no question has three subjects and a ground truth")
        return rows

    def _scorer_for(self, variant: Variant, method: Method) -> RankingScorer:
        found, trials, reader = self._tallies(variant), self._trials, self._reader
        used = trials.used.to_numpy(bool)
        if variant.choice == "filter":
            kept_ms = np.concatenate([tally.kept_ms for tally in found])
            used = self._choose(trials.assign(kept_ms=kept_ms)).used.to_numpy(bool)
        elif variant == NOT_WRONG:
            used = used & ~self._answered_wrongly()
        elif variant == GRID:
            reader = BlindReader(self._grid, "all")  # cells do not overlap, so either rule will do
        elif variant.choice == "quantize":
            reader = BlindReader(self._inputs.layout, method.quantize)
        rows, question = np.flatnonzero(used), self._question[used]
        dwell = sparse.vstack([tally.dwell_ms for tally in found], "csr")[rows].tocoo()
        looked = (dwell.data > 0) & (dwell.data >= method.min_dwell_ms - SLACK_MS)
        arrays = vote_arrays_from_looks(
            reader.layout, question, dwell.row[looked], dwell.col[looked]
        )
        if variant.choice == "min_dwell_ms":
            return RankingScorer(arrays, self._scorer.blind, method.min_votes)
        cells = sparse.vstack([tally.cells for tally in found], "csr")[rows]
        return RankingScorer(arrays, Blind(reader, cells, question), method.min_votes)

    def _tallies(self, variant: Variant) -> list[Tally]:
        sessions = self._sessions
        if variant.choice == "filter" and not any(variant in own for own in sessions.values()):
            raise _CannotRun("the gaze is given as fixations, which no filter changes")
        found = {key: own.get(variant, own[STUDY]) for key, own in sessions.items()}
        if lacking := [key for key, tally in found.items() if tally is None]:
            raise _CannotRun(
                "this filter works in degrees, and there is no screen for "
                f"{list_first(lacking, 3)}: add a [screen] table to study.toml"
            )
        return [tally for tally in found.values() if tally]

    def _answered_wrongly(self) -> np.ndarray:
        """Per trial. One without an answer, or a right answer to compare it with, is not wrong."""
        questions, trials = self._inputs.questions, self._trials
        right = dict(zip(questions.question_id, questions.answers, strict=True))
        given = list(zip(trials.question_id.tolist(), trials.answer.tolist(), strict=True))
        marks = {
            (q, answer): is_correct(answer or None, right.get(q, ())) for q, answer in set(given)
        }
        correct = pd.array([marks[pair] for pair in given], dtype="boolean")
        if correct[trials.used.to_numpy(bool)].isna().all():
            raise _CannotRun("no used trial has both the subject's answer and a right answer")
        return ~correct.to_numpy(bool, na_value=True)
