"""The other reasonable choices, and what each makes of the gaze."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from gaze_platform.errors import list_first
from gaze_platform.gaze.drift import has_dots
from gaze_platform.gaze.filtering import filter_session
from gaze_platform.gaze.quantize import quantize
from gaze_platform.gaze.trials import choose_trials
from gaze_platform.io.limits import MAX_REGIONS
from gaze_platform.metrics.bits.views import third_shares
from gaze_platform.metrics.blind import Sparse, cell_times
from gaze_platform.metrics.packing import packed, unpacked
from gaze_platform.models.answers import is_correct
from gaze_platform.recordings.sessions import Session
from gaze_platform.settings.method import Method, Quantize, Screen
from gaze_platform.settings.stimuli import Grid
from gaze_platform.stimuli.regions import Regions


class Variant(NamedTuple):
    """One choice, and what it is changed to."""

    choice: str
    value: str


class CannotRun(Exception):
    """A variant needs something that the study lacks. The message is the table's ``reason``."""


STUDY = Variant("study", "")
GRIDS = {Variant("regions", f"grid:{c}x{r}"): Grid(c, r) for c, r in ((4, 3), (8, 6), (16, 12))}
SHARPER, FLATTER = Variant("maps", "sharper"), Variant("maps", "flatter")
NOT_WRONG = Variant("trials", "not-wrong")
#: The choices under which a session is filtered again.
REFILTERED = ("filter", "drift")
_OPTIONS = {
    "quantize": get_args(Quantize),
    "min_dwell_ms": (0, 60, 100, 200),
    **{choice: get_args(Method.model_fields[choice].annotation) for choice in REFILTERED},
}


def variants(method: Method) -> dict[Variant, Method]:
    """The study and each variant of it, with its method."""
    changed = {
        Variant(choice, str(value)): method.model_copy(update={choice: value})
        for choice, values in _OPTIONS.items()
        for value in values
        if value != getattr(method, choice)
    }
    return {STUDY: method} | changed | dict.fromkeys((*GRIDS, SHARPER, FLATTER, NOT_WRONG), method)


def other_rule(rule: Quantize) -> Quantize:
    return "all" if rule == "smallest" else "smallest"


@dataclass(frozen=True)
class Tally:
    """All that the verdict needs of one session under one variant. It is far smaller than gaze."""

    kept_ms: NDArray[np.float64]
    #: A row per trial: its milliseconds on each region, and its ``cell_times``.
    dwell_ms: Sparse
    cells: Sparse
    #: Under ``STUDY`` only: its ``third_shares``.
    thirds: Sparse | None = None


#: A session's tally under the variants that change it; None for one that it lacks the screen for.
Tallies = dict[Variant, Tally | None]


def tallies(
    session: Session, shown: Sequence[Regions | None], method: Method, screen: Screen | None
) -> Tallies:
    """Filter and quantize a session under each variant. ``shown`` has each trial's regions."""
    filtered = filter_session(session, method, screen)
    kept, kept_ms = filtered.kept, filtered.kept_ms
    cells, other = cell_times(kept, len(shown)), other_rule(method.quantize)
    found: Tallies = {
        STUDY: Tally(
            kept_ms, _dwell(kept, shown, method.quantize), cells, third_shares(kept, len(shown))
        ),
        Variant("quantize", other): Tally(kept_ms, _dwell(kept, shown, other), cells),
        **{v: Tally(kept_ms, _on_grid(kept, len(shown), g), cells) for v, g in GRIDS.items()},
    }
    matters = {"filter": not session.of_fixations, "drift": has_dots(session.trials)}
    for variant, changed in variants(method).items():
        if not matters.get(variant.choice):
            continue
        found[variant] = None
        if session.of_fixations or changed.fixation_filter is None or session.info.screen or screen:
            again = filter_session(session, changed, screen)
            found[variant] = Tally(
                again.kept_ms,
                _dwell(again.kept, shown, method.quantize),
                cell_times(again.kept, len(shown)),
            )
    return found


def tally_table(found: Tallies) -> pd.DataFrame:
    """A session's tallies, to be stored."""
    rows = [
        (*variant, t.kept_ms, *map(packed, (t.dwell_ms, t.cells, t.thirds)))
        if t
        else (*variant, [], b"", b"", b"")
        for variant, t in found.items()
    ]
    return pd.DataFrame(rows, columns=["choice", "value", "kept_ms", "dwell_ms", "cells", "thirds"])


def read_tallies(table: pd.DataFrame) -> Tallies:
    """The inverse of ``tally_table``."""
    once = cache(unpacked)  # variants share cells
    return {
        Variant(choice, value): Tally(kept_ms, *map(once, matrices)) if matrices[0] else None
        for choice, value, kept_ms, *matrices in table.to_numpy().tolist()
    }


def _dwell(kept: pd.DataFrame, shown: Sequence[Regions | None], rule: Quantize) -> Sparse:
    patches = quantize(kept, shown, rule)
    places = patches.trial.to_numpy(np.int32) - 1, patches.region.to_numpy(np.int32)
    dwell = sparse.csr_array((patches.dwell_ms.to_numpy(), places), shape=(len(shown), MAX_REGIONS))
    return dwell.copy()  # which lets go of the room that the patches took


def _on_grid(kept: pd.DataFrame, trials: int, grid: Grid) -> Sparse:
    column, row = (
        np.minimum((kept[name].to_numpy() * count).round(9).astype(np.int32), count - 1)
        for name, count in zip(("x_rel", "y_rel"), grid, strict=True)
    )
    places = kept.trial.to_numpy(np.int32) - 1, row * grid.columns + column
    dwell = sparse.csr_array((kept.duration_ms.to_numpy(), places), shape=(trials, MAX_REGIONS))
    return dwell.copy()


@dataclass(frozen=True)
class VariantGaze:
    """A study's trials under each variant."""

    #: All trials in order, with ``used``; and the known questions, with their ``answers``.
    trials: pd.DataFrame
    questions: pd.DataFrame
    #: By session, in the order of the trials.
    sessions: Mapping[str, Tallies]
    min_gaze_ms: float

    @cached_property
    def _counting(self) -> list[str]:
        """The sessions that some filter could use. An excluded one decides nothing."""
        return self.trials.session[self.trials.barred == ""].unique().tolist()

    def can_differ(self, variant: Variant) -> bool:
        """No filter changes fixations, and no correction changes a session without dots."""
        tallied = any(variant in self.sessions[key] for key in self._counting)
        return tallied or variant.choice not in REFILTERED

    def under(self, variant: Variant) -> tuple[NDArray[np.intp], Sparse, Sparse]:
        """The rows of the trials that are used, and their ``dwell_ms`` and ``cells``."""
        given = {key: own[STUDY] for key, own in self.sessions.items()}
        given |= {key: self.sessions[key].get(variant, given[key]) for key in self._counting}
        if lacking := [key for key, tally in given.items() if tally is None]:
            raise CannotRun(
                "this filter works in degrees, and there is no screen for "
                f"{list_first(lacking, 3)}: add a [screen] table to study.toml"
            )
        found, trials = [tally for tally in given.values() if tally], self.trials
        if variant.choice in REFILTERED:
            kept_ms = np.concatenate([tally.kept_ms for tally in found])
            trials = choose_trials(trials.assign(kept_ms=kept_ms), self.min_gaze_ms)
        used = trials.used.to_numpy(bool)
        rows = np.flatnonzero(used & ~self._answered_wrongly() if variant == NOT_WRONG else used)
        dwell_ms = sparse.vstack([tally.dwell_ms for tally in found], "csr")
        return rows, dwell_ms[rows], sparse.vstack([tally.cells for tally in found], "csr")[rows]

    def _answered_wrongly(self) -> NDArray[np.bool_]:
        """Per trial. One without an answer, or a right answer to compare it with, is not wrong."""
        questions, trials = self.questions, self.trials
        right = dict(zip(questions.question_id, questions.answers, strict=True))
        given = list(zip(trials.question_id.tolist(), trials.answer.tolist(), strict=True))
        marks = {
            (q, answer): is_correct(answer or None, right.get(q, ())) for q, answer in set(given)
        }
        correct = pd.array([marks[pair] for pair in given], dtype="boolean")
        if correct[trials.used.to_numpy(bool)].isna().all():
            raise CannotRun("no used trial has both the subject's answer and a right answer")
        return ~correct.to_numpy(bool, na_value=True)
