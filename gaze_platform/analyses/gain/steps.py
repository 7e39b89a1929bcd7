"""Comparing the models on regions: with the blind map, baselines, people and each other."""

from typing import Any

from gaze_platform.analyses.gain import schemas
from gaze_platform.engine.step import step
from gaze_platform.engine.tables import Output, Parts, Tables
from gaze_platform.networks.model_files import ModelFiles
from gaze_platform.progress import Track
from gaze_platform.settings.method import Method, Quantize
from gaze_platform.steps.scores import UNLESS_WITHHELD
from gaze_platform.steps.trial_maps import as_study_gaze, as_variant_gaze
from gaze_platform.steps.voting import as_ground_truth

_TABLES = (schemas.VERDICT, schemas.COMPARISONS, schemas.HELD_OUT_AGREEMENT, schemas.RELIABILITY)
_SCORED = "mcan_attention.weight other_attention.weight ground_truth.votes"
_LINEAGE = {"iou": _SCORED, "prior": "trial_maps.cell_times"}


@step(tables=_TABLES, lineage=_LINEAGE)
def verdict(
    attention: Parts,
    model_scores: Parts,
    trial_maps: Tables,
    ground_truth: Tables,
    *,
    quantize: Quantize,
    min_votes: int | None,
    progress: Track,
) -> Output:
    """Each model's gain over a blind map, and the usual scores, beside those of people."""
    from gaze_platform.analyses.gain import leave_one_out, scoring
    from gaze_platform.metrics.blind import Blind, BlindReader
    from gaze_platform.models.answers import marked
    from gaze_platform.schemas.dataframes import as_table

    gaze, ground = as_study_gaze(trial_maps), ground_truth.converted(as_ground_truth)
    index, models = gaze.index, {name: attention.parts[name] for name in sorted(model_scores.ok)}
    rows: dict[str, Any] = {}
    if len(subjects := ground.viewers.subject):
        arrays = leave_one_out.vote_arrays(ground, index)
        rows["held_out_agreement"] = leave_one_out.held_out_agreement(arrays, subjects)
        rows["reliability"] = leave_one_out.reliability_rows(arrays, subjects)
    if len(subjects) and models:
        blind = Blind(BlindReader(index, quantize), gaze.cell_times, arrays.question)
        scorer = scoring.RankingScorer(arrays, blind, min_votes)
        weights = ((name, index.weights(own["attention"])) for name, own in models.items())
        ranked = dict(scoring.each_ranking(index, weights))
        correct = {n: marked(own["answers"], index.questions).correct for n, own in models.items()}
        rows["verdict"] = scoring.gain_rows(scorer, ranked, correct, subjects, progress)
        rows["comparisons"] = scoring.comparison_rows(scorer, ranked)
    tables = {schema.name: as_table(rows.get(schema.name, []), schema) for schema in _TABLES}
    overall = tables["verdict"].query("answers == answer_type == 'all'")
    return Output(tables, {f"gain of {row.model}": row.gain for row in overall.itertuples()})


@step(per="model", key=UNLESS_WITHHELD, asset="sensitivity")
def variant_weights(
    attention: Tables,
    model_scores: Tables,
    trial_maps: Tables,
    model_files: ModelFiles,
    *,
    quantize: Quantize,
) -> Output:
    """One model's weights under each variant that changes them, as a table for each."""
    from gaze_platform.analyses.gain import sensitivity
    from gaze_platform.schemas.dataframes import as_table

    gaze = as_study_gaze(trial_maps)
    maps = gaze.maps(model_files.predictions) if attention.metadata["gives_maps"] else ()
    weights = gaze.index.weights(attention["attention"])
    found = sensitivity.variant_weights(gaze.index, weights, maps, quantize)
    return Output({v.name: as_table(own, schemas.WEIGHTS) for v, own in found.items()})


@step(tables=(schemas.SENSITIVITY,), background=True)
def sensitivity(
    variant_gaze: Parts,
    variant_weights: Parts,
    trial_maps: Tables,
    session_quality: Tables,
    *,
    method: Method,
    progress: Track,
) -> Output:
    """The gains and the bits again, under each other reasonable choice of method."""
    from gaze_platform.analyses.gain.sensitivity import sweep

    gaze = as_variant_gaze(variant_gaze, session_quality, method.min_gaze_ms)
    index, models = as_study_gaze(trial_maps).index, dict(sorted(variant_weights.ok.items()))
    return Output({"sensitivity": sweep(index, gaze, models, method, progress)})
