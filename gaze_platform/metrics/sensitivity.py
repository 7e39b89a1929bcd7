"""The verdict under each other reasonable choice, and whether the models keep their order."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gaze_platform.gaze.trials import SLACK_MS
from gaze_platform.metrics.blind import Blind, BlindReader
from gaze_platform.metrics.layout import Layout
from gaze_platform.metrics.leave_one_out import vote_arrays_from_looks
from gaze_platform.metrics.variants import GRIDS, STUDY, CannotRun, Variant, VariantGaze, variants
from gaze_platform.metrics.verdict import (
    MIN_JUDGES,
    SLACK,
    Group,
    RankingScorer,
    each_ranking,
    rankings,
    summarise,
)
from gaze_platform.progress import Track
from gaze_platform.schemas.dataframes import as_table
from gaze_platform.schemas.verdict_tables import SENSITIVITY
from gaze_platform.settings.method import Method
from gaze_platform.stimuli.regions import Regions

Row = dict[str, Any]
#: For the study, and each variant that changes a model's weights: a function that reads them.
StoredWeights = Mapping[Variant, Callable[[], NDArray[np.float64]]]


def sweep(
    layout: Layout,
    gaze: VariantGaze,
    models: Mapping[str, StoredWeights],
    method: Method,
    track: Track,
) -> pd.DataFrame:
    """The ``SENSITIVITY`` table; empty without a model, or a question with three subjects.

    A variant that cannot differ from the study is left out.
    """
    subjects = gaze.trials[gaze.trials.used].question_id.value_counts()
    if not models or not (subjects >= MIN_JUDGES).any():
        return as_table([], SENSITIVITY)
    study = _Sweep(layout, gaze, models, method)
    every = {v: changed for v, changed in variants(method).items() if study.can_differ(v)}
    rows: list[Row] = []
    order: dict[str, int] = {}
    for variant, changed in track(every.items(), "Judging under other choices", len(every)):
        try:
            found = study.verdict(variant, changed)
        except CannotRun as reason:
            rows.append(variant._asdict() | {"reason": str(reason)})
            continue
        ranks = _ranks({row["model"]: row["gain"] for row in found if row["kind"] == "model"})
        order = ranks if variant == STUDY else order
        named = variant._asdict() | {"same_order": _same_order(order, ranks)}
        rows += [row | named | {"rank": ranks.get(row["model"])} for row in found]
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


def _overlap(regions: Regions) -> bool:
    x1, y1, x2, y2 = regions.boxes.T
    before = (x1[:, None] < x2) & (y1[:, None] < y2)
    return bool(np.triu(before & before.T, 1).any())


class _Sweep:
    """Gives the verdict of one variant after another, and keeps what they share."""

    def __init__(
        self,
        layout: Layout,
        gaze: VariantGaze,
        models: Mapping[str, StoredWeights],
        method: Method,
    ) -> None:
        self._layout, self._gaze, self._models = layout, gaze, models
        self._question = layout.ids.get_indexer(gaze.trials.question_id)
        self._reader = BlindReader(layout, method.quantize)
        self._ranked = rankings(layout, {name: own[STUDY]() for name, own in models.items()})
        self._scorer: RankingScorer = self._scorer_for(STUDY, method)

    def can_differ(self, variant: Variant) -> bool:
        if variant.choice == "quantize":
            return any(map(_overlap, self._layout.regions))
        if variant.choice == "maps":  # sharpening weights per region changes no ranking
            return self._changes_weights(variant)
        if variant in GRIDS:
            return GRIDS[variant] != self._layout.grid
        return self._gaze.can_differ(variant)

    def _changes_weights(self, variant: Variant) -> bool:
        return any(variant in own for own in self._models.values())

    def verdict(self, variant: Variant, method: Method) -> list[Row]:
        """The overall row of each model and baseline, and of people."""
        same_gaze = variant.choice in ("study", "maps")
        scorer = self._scorer if same_gaze else self._scorer_for(variant, method)
        layout = scorer.layout
        if variant != STUDY and self._changes_weights(variant):
            given = ((n, own.get(variant, own[STUDY])()) for n, own in sorted(self._models.items()))
            scores = scorer.score(each_ranking(layout, given))
        else:
            scores = scorer.score(self._ranked.items())
        kinds = dict.fromkeys(self._models, "model") | {"people": "people"}
        groups = [
            Group(name, kinds.get(name, "baseline"), "all", "all", np.arange(len(layout)))
            for name in scores.iou
        ]
        rows = [row for group in groups if (row := summarise(scores, group, layout))]
        if not rows:
            raise CannotRun("no question has three subjects and a ground truth")
        return rows

    def _scorer_for(self, variant: Variant, method: Method) -> RankingScorer:
        rows, dwell_ms, cells = self._gaze.under(variant)
        reader, question, dwell = self._reader, self._question[rows], dwell_ms.tocoo()
        if variant in GRIDS:  # cells do not overlap, so either rule will do
            reader = BlindReader(self._layout.on_grid(GRIDS[variant]), "all")
        elif variant.choice == "quantize":
            reader = BlindReader(self._layout, method.quantize)
        looked = (dwell.data > 0) & (dwell.data >= method.min_dwell_ms - SLACK_MS)
        views, regions = dwell.row[looked], dwell.col[looked]
        arrays = vote_arrays_from_looks(reader.layout, question, views, regions)
        same_map = variant.choice == "min_dwell_ms"
        blind = self._scorer.blind if same_map else Blind(reader, cells, question)
        return RankingScorer(arrays, blind, method.min_votes)
