"""All of the verdict's tables for one study."""

from collections.abc import Iterable

import pandas as pd

from gaze_platform.gaze.voting import GroundTruth
from gaze_platform.metrics import attention_scores
from gaze_platform.metrics.agreement import held_out_agreement, reliability_rows
from gaze_platform.metrics.attention_scores import KeptSamples
from gaze_platform.metrics.blind import Blind, BlindReader, viewer_cells
from gaze_platform.metrics.inputs import ScoringInputs
from gaze_platform.metrics.leave_one_out import VoteArrays, vote_arrays
from gaze_platform.metrics.scores import correctness
from gaze_platform.metrics.verdict import RankingScorer, comparison_rows, rankings, verdict_rows
from gaze_platform.progress import Track, silent
from gaze_platform.schemas.dataframes import as_table
from gaze_platform.schemas.verdict_tables import VERDICT_TABLES


def assess(
    inputs: ScoringInputs, ground: GroundTruth, kept: KeptSamples, track: Track = silent
) -> dict[str, pd.DataFrame]:
    """The ``VERDICT_TABLES`` by name. One is empty where the study lacks what it needs."""
    rows: dict[str, Iterable[object]] = {}
    if len(ground.viewers):
        arrays, subjects = vote_arrays(ground, inputs.layout), ground.viewers.subject
        rows["held_out_agreement"] = held_out_agreement(arrays, subjects)
        rows["reliability"] = reliability_rows(arrays, subjects)
        if inputs.outputs:
            rows |= _on_models(inputs, ground, arrays, kept, track)
    return {schema.name: as_table(rows.get(schema.name, []), schema) for schema in VERDICT_TABLES}


def _on_models(
    inputs: ScoringInputs, ground: GroundTruth, arrays: VoteArrays, kept: KeptSamples, track: Track
) -> dict[str, Iterable[object]]:
    layout, method = inputs.layout, inputs.method
    reader, cells = BlindReader(layout, method.quantize), viewer_cells(ground.viewers, kept())
    scorer = RankingScorer(arrays, Blind(reader, cells, arrays.question), method.min_votes)
    ranked = rankings(layout, inputs.weights)
    correct = {n: correctness(o.answers, layout.questions) for n, o in inputs.outputs.items()}
    on_regions, on_pixels = (
        sorted(scored, key=lambda row: (row.model, row.question))
        for scored in (
            attention_scores.region_scores(inputs, ground, scorer),
            attention_scores.map_scores(inputs, ground.viewers, kept, scorer, track),
        )
    )
    means = attention_scores.mean_rows(on_regions + on_pixels, layout)
    return {
        "verdict": verdict_rows(scorer, ranked, correct, ground.viewers.subject, track),
        "comparisons": comparison_rows(scorer, ranked),
        "region_scores": attention_scores.score_rows(on_regions, layout),
        "map_scores": attention_scores.score_rows(on_pixels, layout),
        "mean_scores": sorted(means, key=lambda row: str(row["model"])),
    }
