"""Judging the models against the blind map, baselines and people."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from gaze_platform.progress import Track
from gaze_platform.schemas.verdict_tables import VERDICT_TABLES
from gaze_platform.settings.method import Method
from gaze_platform.steps.regions import regions_by_image
from gaze_platform.steps.scores import as_model_output
from gaze_platform.steps.voting import as_ground_truth
from gaze_platform.store.model_files import ModelFiles
from gaze_platform.store.step import step
from gaze_platform.store.tables import Output, Parts, Tables

if TYPE_CHECKING:
    import pandas as pd

    from gaze_platform.metrics.inputs import ScoringInputs


def scoring_inputs(
    session_quality: Tables,
    image_regions: Tables,
    attention: Parts,
    model_files: Mapping[str, ModelFiles],
    method: Method,
) -> "ScoringInputs":
    from gaze_platform.metrics.inputs import ScoringInputs

    questions, regions = session_quality["questions"], regions_by_image(image_regions)
    outputs = {name: as_model_output(model, questions) for name, model in attention.ok.items()}
    return ScoringInputs(
        questions,
        regions,
        method,
        outputs,
        lambda name, rows: model_files[name].predictions(rows, regions),
    )


@step(tables=VERDICT_TABLES)
def verdict(
    metric_tables: Tables,
    filtered_gaze: Parts,
    session_quality: Tables,
    ground_truth: Tables,
    image_regions: Tables,
    attention: Parts,
    model_files: Mapping[str, ModelFiles],
    *,
    method: Method,
    progress: Track,
) -> Output:
    """Each model's gain over a blind map, beside baselines and held-out people."""
    from gaze_platform.metrics.assessment import assess

    ground = as_ground_truth(ground_truth)
    sessions = ground.viewers.session.unique().tolist()

    def kept() -> Iterator[tuple[str, "pd.DataFrame"]]:
        for key in progress(sessions, "Pooling gaze", len(sessions)):
            yield key, filtered_gaze.parts[key]["kept"]

    inputs = scoring_inputs(session_quality, image_regions, attention, model_files, method)
    tables = assess(inputs, ground, kept, progress)
    overall = tables["verdict"].query("answers == answer_type == 'all'")
    return Output(tables, {f"gain of {row.model}": row.gain for row in overall.itertuples()})
