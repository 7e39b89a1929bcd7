"""``scan = true``: each layer and head of a network against gaze."""

from collections.abc import Iterator

from gaze_platform.engine.step import step
from gaze_platform.engine.tables import Output, Parts, Tables
from gaze_platform.networks.model_files import ModelFiles
from gaze_platform.progress import Track
from gaze_platform.schemas.model_tables import HEAD_CORRELATIONS, LAYER_BITS
from gaze_platform.settings.models import BEST_HEADS
from gaze_platform.steps.judging import UNLESS_WITHHELD, as_pooled


@step(per="model", tables=(LAYER_BITS, HEAD_CORRELATIONS), rejects=True, key=UNLESS_WITHHELD)
def model_scan(
    attention: Tables,
    model_scores: Tables,
    pooled_gaze: Tables,
    baseline_maps: Tables,
    session_quality: Tables,
    image_regions: Tables,
    model_files: ModelFiles,
    *,
    part: str,
    progress: Track,
) -> Output:
    """With `scan = true`: one model's layers and heads, and the bits of its best heads."""
    if not getattr(model_files.settings, "scan", False):
        return Output()
    import numpy as np
    import pandas as pd

    from gaze_platform.metrics.bits.scan import scan
    from gaze_platform.metrics.pooled import bits_table, read_baselines
    from gaze_platform.metrics.variants import STUDY
    from gaze_platform.schemas.dataframes import as_table

    pooled = as_pooled(pooled_gaze, session_quality, image_regions)
    questions, views = pooled.layout.by_image(), pooled.views[STUDY]

    def heads() -> Iterator[tuple[str, np.ndarray]]:
        given = model_files.predictions(questions, pooled.regions, heads=True)
        return ((p.question_id, p.heads) for p in given if p.heads is not None)

    found = scan(views, heads, read_baselines(baseline_maps), progress)
    if not found.layers:
        return Output()
    layers = pd.DataFrame(found.layers).merge(attention["sinks"], how="left", on="layer")
    return Output(
        {
            "layer_bits": as_table(layers, LAYER_BITS),
            "head_correlations": as_table(found.heads, HEAD_CORRELATIONS),
            "bits": bits_table({part + BEST_HEADS: found.best}),
            "maps": pd.DataFrame(found.maps.items(), columns=["question_id", "map"]),
        },
        {"deciding": "position"},
    )


@step(tables=(LAYER_BITS, HEAD_CORRELATIONS))
def scan(model_scan: Parts, model_scores: Parts) -> Output:
    """For models with `scan = true`: each layer's bits, and each head's correlation with gaze."""
    faults = [
        f"The scan of {name} is rejected. {own.fault}"
        for name, own in model_scan.parts.items()
        if own.fault and name in model_scores.ok
    ]
    tables = {schema.name: model_scan[schema.name] for schema in (LAYER_BITS, HEAD_CORRELATIONS)}
    return Output(tables, {"faults": faults})
