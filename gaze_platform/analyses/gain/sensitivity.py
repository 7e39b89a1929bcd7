"""The gain under each other reasonable choice, and whether the models keep their order."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gaze_platform.analyses.gain.leave_one_out import vote_arrays_from_looks
from gaze_platform.analyses.gain.schemas import SENSITIVITY
from gaze_platform.analyses.gain.scoring import (
    MIN_VIEWERS,
    SLACK,
    Ranking,
    RankingScorer,
    each_ranking,
    summarise,
)
from gaze_platform.gaze.trials import SLACK_MS
from gaze_platform.metrics.blind import Blind, BlindReader
from gaze_platform.metrics.region_index import RegionIndex
from gaze_platform.metrics.variants import (
    FLATTER,
    GRIDS,
    SHARPER,
    STUDY,
    CannotRun,
    Variant,
    VariantGaze,
    other_rule,
    spread_over,
    variants,
)
from gaze_platform.models.attention import CENTRES, MapReader, on_lattice
from gaze_platform.progress import Track
from gaze_platform.schemas.dataframes import as_table
from gaze_platform.settings.method import Method, Quantize
from gaze_platform.stimuli.regions import Regions

Row = dict[str, Any]
#: A model's tables of ``variant_weights``, each read when it is needed.
StoredWeights = Mapping[str, pd.DataFrame]


def variant_weights(
    index: RegionIndex,
    weights: NDArray[np.float64],
    maps: Iterable[tuple[int, np.ndarray]],
    rule: Quantize,
) -> dict[Variant, NDArray[np.float64]]:
    """A model's ``weights`` per slot, in the study and under each variant that changes them.

    Its ``maps`` are by question, with those of an image together. Each is read again: by the other
    rule, over each grid, squared, and as its square root. Other weights change only for a grid.
    """
    on_grids = {variant: spread_over(grid, index, weights) for variant, grid in GRIDS.items()}
    found, requantized, image = {STUDY: weights}, Variant("quantize", other_rule(rule)), -1
    for question, cells in maps:
        if image < 0:
            found |= {variant: weights.copy() for variant in (requantized, SHARPER, FLATTER)}
        if image != index.image[question]:
            image = index.image[question]
            by_rule, by_other = (
                MapReader(index.regions[image], r) for r in (rule, other_rule(rule))
            )
        points, slots = on_lattice(cells).astype(float), index.slots_of(question)
        points /= points.max() or 1
        found[requantized][slots] = by_other.weights(points)
        found[SHARPER][slots] = by_rule.weights(points * points)
        found[FLATTER][slots] = by_rule.weights(np.sqrt(points))
        for variant, grid in GRIDS.items():
            columns, rows = (CENTRES.searchsorted(np.arange(count) / count) for count in grid)
            sums = np.add.reduceat(np.add.reduceat(points, columns, axis=1), rows)
            on_grids[variant][question] = sums.ravel()
    return found | {variant: cells.ravel() for variant, cells in on_grids.items()}


def sweep(
    index: RegionIndex,
    gaze: VariantGaze,
    models: Mapping[str, StoredWeights],
    method: Method,
    track: Track,
) -> pd.DataFrame:
    """The ``SENSITIVITY`` table; empty without a model, or a question with three subjects.

    A variant that cannot differ from the study is left out.
    """
    subjects = gaze.trials[gaze.trials.used].question_id.value_counts()
    if not models or not (subjects >= MIN_VIEWERS).any():
        return as_table([], SENSITIVITY)
    study = _Sweep(index, gaze, models, method)
    every = {v: changed for v, changed in variants(method).items() if study.can_differ(v)}
    rows: list[Row] = []
    order: dict[str, int] = {}
    for variant, changed in track(every.items(), "Gains under other choices", len(every)):
        try:
            found = study.gains(variant, changed)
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
    """Gives the gains of one variant after another, and keeps what they share."""

    def __init__(
        self,
        index: RegionIndex,
        gaze: VariantGaze,
        models: Mapping[str, StoredWeights],
        method: Method,
    ) -> None:
        self._index, self._gaze, self._models = index, gaze, models
        self._question = index.ids.get_indexer(gaze.trials.question_id)
        self._reader = BlindReader(index, method.quantize)
        self._ranked = dict(self._rankings(index, STUDY))
        self._scorer: RankingScorer = self._scorer_for(STUDY, method)

    def can_differ(self, variant: Variant) -> bool:
        if variant.choice == "quantize":
            return any(map(_overlap, self._index.regions))
        if variant.choice == "maps":  # sharpening weights per region changes no ranking
            return self._changes_weights(variant)
        if variant in GRIDS:
            return GRIDS[variant] != self._index.grid
        return self._gaze.can_differ(variant)

    def _changes_weights(self, variant: Variant) -> bool:
        return any(variant.name in own for own in self._models.values())

    def _rankings(self, index: RegionIndex, variant: Variant) -> Iterator[tuple[str, Ranking]]:
        each = ((n, own.get(variant.name, own[STUDY.name])) for n, own in self._models.items())
        return each_ranking(index, ((name, table.weight.to_numpy()) for name, table in each))

    def gains(self, variant: Variant, method: Method) -> list[Row]:
        """The overall row of each model and baseline, and of people."""
        same_gaze = variant.choice in ("study", "maps")
        scorer = self._scorer if same_gaze else self._scorer_for(variant, method)
        index = scorer.arrays.index
        changed = variant != STUDY and self._changes_weights(variant)
        scores = scorer.score(self._rankings(index, variant) if changed else self._ranked.items())
        each = (summarise(scores, name, np.arange(len(index)), index) for name in scores.iou)
        if not (rows := list(filter(None, each))):
            raise CannotRun("no question has three subjects and a ground truth")
        return rows

    def _scorer_for(self, variant: Variant, method: Method) -> RankingScorer:
        rows, dwell_ms, cells = self._gaze.under(variant)
        reader, question, dwell = self._reader, self._question[rows], dwell_ms.tocoo()
        if variant in GRIDS:  # cells do not overlap, so either rule will do
            reader = BlindReader(self._index.on_grid(GRIDS[variant]), "all")
        elif variant.choice == "quantize":
            reader = BlindReader(self._index, method.quantize)
        looked = (dwell.data > 0) & (dwell.data >= method.min_dwell_ms - SLACK_MS)
        views, regions = dwell.row[looked], dwell.col[looked]
        arrays = vote_arrays_from_looks(reader.index, question, views, regions)
        same_map = variant.choice == "min_dwell_ms"
        blind = self._scorer.blind if same_map else Blind(reader, cells, question)
        return RankingScorer(arrays, blind, method.min_votes)
