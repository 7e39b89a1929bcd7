"""The other reasonable choices, and what each makes of the gaze."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from gaze_platform.errors import counted
from gaze_platform.gaze.drift import has_dots
from gaze_platform.gaze.filtering import filter_session
from gaze_platform.gaze.quantize import quantize
from gaze_platform.gaze.trials import choose_trials
from gaze_platform.io.limits import MAX_REGIONS
from gaze_platform.metrics.blind import cell_times
from gaze_platform.metrics.lattice import Sparse
from gaze_platform.metrics.region_index import RegionIndex
from gaze_platform.metrics.study_gaze import packed, unpacked
from gaze_platform.models.answers import is_correct
from gaze_platform.recordings.sessions import Session
from gaze_platform.schemas.dataframes import as_table
from gaze_platform.schemas.session_tables import VARIANT_DWELL
from gaze_platform.settings.method import Method, Quantize, Screen
from gaze_platform.settings.stimuli import Grid
from gaze_platform.stimuli.regions import Regions


class Variant(NamedTuple):
    """One choice, and what it is changed to."""

    choice: str
    value: str

    @property
    def name(self) -> str:
        """For a stored table."""
        return f"{self.choice}-{self.value.replace(':', '')}"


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


class SessionDwell(NamedTuple):
    """All that the sweeps need of one session under one variant. It is far smaller than gaze."""

    kept_ms: NDArray[np.float64]
    #: A row per trial: its milliseconds on each region, and its ``cell_times``.
    dwell_ms: Sparse
    cells: Sparse


def dwell_table(
    session: Session,
    filtered: Mapping[str, pd.DataFrame],
    shown: Sequence[Regions | None],
    method: Method,
    screen: Screen | None,
) -> pd.DataFrame:
    """A session's ``VARIANT_DWELL``. ``shown`` has each trial's regions."""
    kept, kept_ms = filtered["kept"], filtered["trials"].kept_ms.to_numpy()
    cells, other = packed(cell_times(kept, len(shown))), other_rule(method.quantize)
    dwells = {STUDY: _dwell(kept, shown, method.quantize)}
    dwells[Variant("quantize", other)] = _dwell(kept, shown, other)
    dwells |= {variant: _on_grid(kept, len(shown), grid) for variant, grid in GRIDS.items()}
    rows: list[object] = [
        (*variant, kept_ms, packed(own), cells) for variant, own in dwells.items()
    ]
    matters = {"filter": not session.of_fixations, "drift": has_dots(session.trials)}
    for variant, changed in variants(method).items():
        if not matters.get(variant.choice):
            continue
        if session.of_fixations or changed.fixation_filter is None or session.info.screen or screen:
            again = filter_session(session, changed, screen)
            matrices = (
                _dwell(again.kept, shown, method.quantize),
                cell_times(again.kept, len(shown)),
            )
            rows.append((*variant, again.kept_ms, *map(packed, matrices)))
        else:
            rows.append((*variant, kept_ms, b"", b""))
    return as_table(rows, VARIANT_DWELL)


def read_dwell(table: pd.DataFrame) -> dict[Variant, SessionDwell | None]:
    """Under the variants that change the session; None for one that it lacks the screen for."""
    once = cache(unpacked)  # variants share cells
    return {
        Variant(choice, value): SessionDwell(kept_ms, *map(once, matrices)) if matrices[0] else None
        for choice, value, kept_ms, *matrices in table.to_numpy().tolist()
    }


def _dwell(kept: pd.DataFrame, shown: Sequence[Regions | None], rule: Quantize) -> Sparse:
    patches = quantize(kept, shown, rule)
    places = patches.trial.to_numpy(np.int32) - 1, patches.region.to_numpy(np.int32)
    return sparse.csr_array((patches.dwell_ms.to_numpy(), places), shape=(len(shown), MAX_REGIONS))


def _on_grid(kept: pd.DataFrame, trials: int, grid: Grid) -> Sparse:
    column, row = (
        np.minimum((kept[name].to_numpy() * count).round(9).astype(np.int32), count - 1)
        for name, count in zip(("x_rel", "y_rel"), grid, strict=True)
    )
    places = kept.trial.to_numpy(np.int32) - 1, row * grid.columns + column
    return sparse.csr_array((kept.duration_ms.to_numpy(), places), shape=(trials, MAX_REGIONS))


@dataclass(frozen=True)
class VariantGaze:
    """A study's trials under each variant."""

    #: All trials in order, with ``used``; and the known questions, with their ``answers``.
    trials: pd.DataFrame
    questions: pd.DataFrame
    #: By session, in the order of the trials.
    sessions: Mapping[str, Mapping[Variant, SessionDwell | None]]
    min_gaze_ms: float

    @cached_property
    def _counting(self) -> list[str]:
        """The sessions that some filter could use. An excluded one decides nothing."""
        return self.trials.session[self.trials.unusable_because == ""].unique().tolist()

    def can_differ(self, variant: Variant) -> bool:
        """No filter changes fixations, and no correction changes a session without dots."""
        differs = any(variant in self.sessions[key] for key in self._counting)
        return differs or variant.choice not in REFILTERED

    def under(self, variant: Variant) -> tuple[NDArray[np.intp], Sparse, Sparse]:
        """The rows of the trials that are used, and their ``dwell_ms`` and ``cells``."""
        given = {key: own[STUDY] for key, own in self.sessions.items()}
        given |= {key: self.sessions[key].get(variant, given[key]) for key in self._counting}
        if lacking := sum(own is None for own in given.values()):
            raise CannotRun(
                "this filter works in degrees, and there is no screen for "
                f"{counted(lacking, 'session')}: add a [screen] table to study.toml"
            )
        found, trials = [own for own in given.values() if own], self.trials
        if variant.choice in REFILTERED:
            kept_ms = np.concatenate([own.kept_ms for own in found])
            trials = choose_trials(trials.assign(kept_ms=kept_ms), self.min_gaze_ms)
        used = trials.used.to_numpy(bool)
        rows = np.flatnonzero(used & ~self._answered_wrongly() if variant == NOT_WRONG else used)
        dwell_ms = sparse.vstack([own.dwell_ms for own in found], "csr")
        return rows, dwell_ms[rows], sparse.vstack([own.cells for own in found], "csr")[rows]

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


def spread_over(
    grid: Grid, index: RegionIndex, weights: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Per question and cell of the grid, the weights, each spread evenly over its box."""
    boxes = np.concatenate([np.empty((0, 4)), *(regions.boxes for regions in index.regions)])
    sizes = np.array([(regions.width, regions.height) for regions in index.regions])
    sizes = sizes.reshape(-1, 2).repeat(np.diff(index.first_box), axis=0)
    across, down = (
        _shares_of_cells(boxes[:, axis::2] * count / sizes[:, axis, None], count)
        for axis, count in enumerate(grid)
    )
    cells = np.empty((len(index), grid.rows * grid.columns))
    for question, image in enumerate(index.image):
        own, slots = slice(*index.first_box[image : image + 2]), index.slots_of(question)
        cells[question] = ((down[own].T * weights[slots]) @ across[own]).ravel()
    return cells


def _shares_of_cells(edges: NDArray[np.float64], count: int) -> NDArray[np.float64]:
    """Along one axis: the share of each box, as far as it is on the image, in each of the cells."""
    low, high = np.clip(edges, 0, count).T[:, :, None]
    return np.diff(np.clip((np.arange(count + 1) - low) / np.maximum(high - low, 1e-12), 0, 1))
