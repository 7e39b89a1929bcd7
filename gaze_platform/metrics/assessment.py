"""The tables that compare all models on regions, and the subjects with each other."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from gaze_platform.gaze.voting import GroundTruth
from gaze_platform.metrics.agreement import held_out_agreement, reliability_rows
from gaze_platform.metrics.attention_scores import mean_rows, people_region_scores, region_scores
from gaze_platform.metrics.blind import Blind, BlindReader, Sparse
from gaze_platform.metrics.layout import Layout
from gaze_platform.metrics.leave_one_out import vote_arrays
from gaze_platform.metrics.scores import ModelOutput
from gaze_platform.metrics.verdict import RankingScorer, comparison_rows, rankings, verdict_rows
from gaze_platform.models.answers import marked
from gaze_platform.progress import Track
from gaze_platform.schemas.dataframes import as_table, stacked
from gaze_platform.schemas.verdict_tables import MAP_SCORES, REGION_SCORES, VERDICT_TABLES
from gaze_platform.settings.method import Method


def assess(
    layout: Layout,
    ground: GroundTruth,
    cells: Sparse,
    outputs: Mapping[str, ModelOutput],
    on_pixels: Mapping[str, pd.DataFrame],
    blind_on_pixels: pd.DataFrame,
    method: Method,
    track: Track,
) -> dict[str, pd.DataFrame]:
    """The ``VERDICT_TABLES`` by name. One is empty where the study lacks what it needs.

    ``cells`` has the ``cell_times`` of each of the ``ground``'s viewers. ``on_pixels`` has the
    scores of each model's maps, and of people.
    """
    rows: dict[str, Iterable[object]] = {}
    if len(ground.viewers):
        arrays, subjects = vote_arrays(ground, layout), ground.viewers.subject
        rows["held_out_agreement"] = held_out_agreement(arrays, subjects)
        rows["reliability"] = reliability_rows(arrays, subjects)
    if len(ground.viewers) and outputs:
        blind = Blind(BlindReader(layout, method.quantize), cells, arrays.question)
        scorer = RankingScorer(arrays, blind, method.min_votes)
        weights = {name: layout.weights(outputs[name].attention) for name in sorted(outputs)}
        ranked = rankings(layout, weights)
        correct = {
            n: marked(output.answers, layout.questions).correct for n, output in outputs.items()
        }
        rows["verdict"] = verdict_rows(scorer, ranked, correct, subjects, track)
        rows["comparisons"] = comparison_rows(scorer, ranked)

        on_regions = {name: region_scores(own, ground, layout) for name, own in weights.items()}
        on_regions["people"] = people_region_scores(ground, layout)
        has_map = (np.bincount(layout.question, blind.weights) > 0)[layout.question]
        blind_on_regions = region_scores(np.where(has_map, blind.weights, np.nan), ground, layout)
        means: list[Any] = []
        for schema, scores, floors in (
            (REGION_SCORES, on_regions, blind_on_regions),
            (MAP_SCORES, on_pixels, blind_on_pixels),
        ):
            rows[schema.name] = table = stacked(
                (t.assign(model=n) for n, t in scores.items()), schema
            )
            means += mean_rows(table, floors, layout)
        order = [*weights, "people"]
        rows["mean_scores"] = sorted(means, key=lambda row: order.index(str(row["model"])))
    return {schema.name: as_table(rows.get(schema.name, []), schema) for schema in VERDICT_TABLES}
