"""The bits and the gains again, under the other reasonable choices."""

from gaze_platform.engine.step import step
from gaze_platform.engine.tables import Output, Parts, Tables
from gaze_platform.progress import Track
from gaze_platform.schemas.bits_tables import BITS_SENSITIVITY
from gaze_platform.schemas.verdict_tables import SENSITIVITY_TABLES
from gaze_platform.settings.method import Method
from gaze_platform.steps.judging import as_pooled
from gaze_platform.steps.variants import as_variant_gaze


@step(tables=SENSITIVITY_TABLES)
def sensitivity(
    model_verdict: Parts,
    pooled_gaze: Tables,
    variant_gaze: Parts,
    session_quality: Tables,
    image_regions: Tables,
    *,
    method: Method,
    progress: Track,
) -> Output:
    """The gains and the bits again, under each other reasonable choice of method."""
    from gaze_platform.metrics.one_model import read_weights
    from gaze_platform.metrics.sensitivity import sweep
    from gaze_platform.schemas.dataframes import as_table, stacked

    pooled = as_pooled(pooled_gaze, session_quality, image_regions)
    models = dict(sorted(model_verdict.ok.items()))
    gaze = as_variant_gaze(variant_gaze, session_quality, method.min_gaze_ms, progress)
    weights = {name: read_weights(own, method) for name, own in models.items()}
    of_bits = stacked((own["bits_sensitivity"] for own in models.values()), BITS_SENSITIVITY)
    if len(of_bits):
        of_bits = stacked([of_bits, as_table(pooled.not_run, BITS_SENSITIVITY)], BITS_SENSITIVITY)
    of_gains = sweep(pooled.layout, gaze, weights, method, progress)
    return Output({"sensitivity": of_gains, "bits_sensitivity": of_bits})
