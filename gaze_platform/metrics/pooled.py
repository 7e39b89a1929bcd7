"""The gaze's side of the verdict, which all models share: the used trials, under each variant."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from gaze_platform.metrics import blind
from gaze_platform.metrics.bits.rungs import Baselines, TrialBits
from gaze_platform.metrics.bits.views import CELLS, SIDE, THIRDS, Views, as_views
from gaze_platform.metrics.layout import Layout
from gaze_platform.metrics.packing import packed, unpacked
from gaze_platform.metrics.variants import (
    NOT_WRONG,
    REFILTERED,
    STUDY,
    CannotRun,
    Variant,
    VariantGaze,
    variants,
)
from gaze_platform.schemas.dataframes import stacked
from gaze_platform.settings.method import Method
from gaze_platform.stimuli.regions import Regions

Tables = Mapping[str, pd.DataFrame]


def pool(gaze: VariantGaze, method: Method) -> Tables:
    """The tables of a ``Pooled``."""
    image_of = dict(zip(gaze.questions.question_id, gaze.questions.image_id, strict=True))
    trials = gaze.trials[["session", "trial", "subject", "question_id"]]
    trials = trials.assign(image_id=trials.question_id.map(image_of))
    columns = ["choice", "value", "reason", "trials", "shares", "cell_times"]
    return {"trials": trials, "gaze": pd.DataFrame(_variants(gaze, method), columns=columns)}


def _variants(gaze: VariantGaze, method: Method) -> Iterator[tuple[object, ...]]:
    nothing = np.empty(0, np.intp)
    if not gaze.trials.used.any():
        yield *STUDY, "", nothing, packed(sparse.csr_array((0, len(THIRDS) * CELLS))), b""
        return
    rows, _, cells = gaze.under(STUDY)
    thirds = [tally.thirds for own in gaze.sessions.values() if (tally := own[STUDY])]
    yield *STUDY, "", rows, packed(sparse.vstack(thirds, "csr")[rows]), packed(cells)
    for variant in variants(method):
        if (variant.choice in REFILTERED or variant == NOT_WRONG) and gaze.can_differ(variant):
            try:
                rows, _, cells = gaze.under(variant)
                yield *variant, "", rows, packed(_as_shares(cells)), b""
            except CannotRun as reason:
                yield *variant, str(reason), nothing, b"", b""


def _as_shares(cell_times: blind.Sparse) -> blind.Sparse:
    """The blind map's time per trial and cell, as shares of the bits' coarser cells."""
    merging = sparse.csr_array(np.eye(SIDE).repeat(blind.CELLS // SIDE, axis=0))
    times = cell_times @ sparse.kron(merging, merging, format="csr")
    return times.multiply(1 / np.maximum(times.sum(axis=1), 1)[:, None]).tocsr()


@dataclass(frozen=True)
class Pooled:
    """The tables of ``pool``, read back, with the known questions that have a trial."""

    tables: Tables
    questions: pd.DataFrame
    regions: Mapping[str, Regions]

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.questions, self.regions)

    @cached_property
    def _gaze(self) -> pd.DataFrame:
        return self.tables["gaze"]

    @cached_property
    def views(self) -> dict[Variant, Views]:
        """Under each variant that can run. Only the study's are divided into thirds."""
        trials = self.tables["trials"]
        return {
            Variant(row.choice, row.value): as_views(trials.iloc[row.trials], unpacked(row.shares))
            for row in self._gaze[self._gaze.reason == ""].itertuples()
        }

    @property
    def not_run(self) -> pd.DataFrame:
        """The ``choice``, ``value`` and ``reason`` of the other variants."""
        return self._gaze.loc[self._gaze.reason != "", ["choice", "value", "reason"]]

    @cached_property
    def cell_times(self) -> blind.Sparse:
        """Of each used trial, in their order."""
        return unpacked(self._gaze.cell_times.iloc[0])


def read_baselines(tables: Tables) -> Baselines:
    """From the step ``baseline_maps``."""
    rows = tables["maps"].groupby("baseline", sort=False)
    return {str(name): dict(zip(own.image_id, own["map"], strict=True)) for name, own in rows}


def bits_table(named: Mapping[str, TrialBits]) -> pd.DataFrame:
    """Trials' bits by name, as one table."""
    rows = (
        bits.set_axis(THIRDS, axis=1).assign(model=name, beyond=rung, view=bits.index)
        for name, rungs in named.items()
        for rung, bits in rungs.items()
    )
    return stacked(rows, {"model": str, "beyond": str})


def read_bits(table: pd.DataFrame) -> dict[str, TrialBits]:
    """The inverse of ``bits_table``."""
    named: dict[str, TrialBits] = {}
    for (name, rung), rows in table.groupby(["model", "beyond"], sort=False):
        named.setdefault(name, {})[rung] = rows[list(THIRDS)].set_axis(rows.view.to_numpy())
    return named
