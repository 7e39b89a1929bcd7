"""Comparing the models on regions: with the blind map, baselines, people and each other."""

from gaze_platform.engine.step import step
from gaze_platform.engine.tables import Output, Parts, Tables
from gaze_platform.progress import Track
from gaze_platform.schemas.verdict_tables import VERDICT_TABLES
from gaze_platform.settings.method import Method
from gaze_platform.steps.judging import as_pooled
from gaze_platform.steps.scores import as_model_output
from gaze_platform.steps.voting import as_ground_truth


@step(tables=VERDICT_TABLES)
def verdict(
    metric_tables: Tables,
    model_verdict: Parts,
    pooled_gaze: Tables,
    pixel_references: Tables,
    session_quality: Tables,
    ground_truth: Tables,
    image_regions: Tables,
    attention: Parts,
    *,
    method: Method,
    progress: Track,
) -> Output:
    """Each model's gain over a blind map, and the usual scores, beside those of people."""
    from gaze_platform.metrics.assessment import assess

    pooled = as_pooled(pooled_gaze, session_quality, image_regions)
    people = pixel_references["people"]
    if not any(attention.parts[name].facts["gives_maps"] for name in model_verdict.ok):
        people = people.iloc[:0]  # they were scored for a model that is withheld
    tables = assess(
        pooled.layout,
        ground_truth.converted(as_ground_truth),
        pooled.cell_times,
        {n: as_model_output(attention.parts[n], pooled.questions) for n in model_verdict.ok},
        {name: own["map_scores"] for name, own in sorted(model_verdict.ok.items())}
        | {"people": people},
        pixel_references["blind"],
        method,
        progress,
    )
    overall = tables["verdict"].query("answers == answer_type == 'all'")
    return Output(tables, {f"gain of {row.model}": row.gain for row in overall.itertuples()})
