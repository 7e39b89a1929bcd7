"""One model's scan, and the tables of all scans."""

from collections.abc import Iterator

from gaze_platform.analyses.bits.schemas import BEYOND, ESTIMATE, MAPS, TRIAL_BITS, ModelBits
from gaze_platform.engine.step import step
from gaze_platform.engine.tables import Output, Parts, Tables
from gaze_platform.networks.model_files import ModelFiles
from gaze_platform.progress import Track
from gaze_platform.schemas.result_tables import MODEL
from gaze_platform.schemas.schema import Column, Schema
from gaze_platform.settings.models import BEST_HEADS
from gaze_platform.steps.trial_maps import as_study_gaze

_LAYER = Column("layer", "integer", "The network's layer, from 0")

LAYER_BITS = Schema(
    "layer_bits",
    "The gaze that the mean of one layer's heads explains, in one comparison",
    (
        MODEL,
        _LAYER,
        BEYOND,
        *ESTIMATE,
        Column("sink_share", "number", "The share of its weight on its top 5% of patches"),
    ),
)
HEAD_CORRELATIONS = Schema(
    "head_correlations",
    "How well one head of a scanned model matches gaze",
    (
        MODEL,
        _LAYER,
        Column("head", "integer", "The head within its layer, from 0"),
        Column("correlation", "number", "Pearson's r with the blurred gaze; mean over questions"),
        Column("folds", "integer", "For how many of the five folds best-heads chose it"),
    ),
)


_TABLES = (LAYER_BITS, HEAD_CORRELATIONS)


@step(per="model", tables=(*_TABLES, TRIAL_BITS, MAPS), rejects=True, asset="scan")
def model_scan(
    model_bits: Tables,
    attention: Tables,
    trial_maps: Tables,
    baseline_maps: Tables,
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

    from gaze_platform.analyses.bits.stored import model_tables, read_baselines
    from gaze_platform.analyses.scan.heads import scan
    from gaze_platform.schemas.dataframes import as_table

    gaze, name = as_study_gaze(trial_maps), part + BEST_HEADS

    def heads() -> Iterator[tuple[str, np.ndarray]]:
        given = model_files.predictions(gaze.index.by_image(), gaze.regions, heads=True)
        return ((p.question_id, p.heads) for p in given if p.heads is not None)

    found = scan(gaze.trials, heads, read_baselines(baseline_maps), progress)
    if not found.layers:
        return Output()
    layers = pd.DataFrame(found.layers).merge(attention["sinks"], how="left", on="layer")
    tables = dict(model_tables(name, found.best, found.maps, {}))
    tables["layer_bits"] = as_table(layers, LAYER_BITS)
    tables["head_correlations"] = as_table(found.heads, HEAD_CORRELATIONS)
    cropped = model_bits.metadata["cropped"]
    metadata = ModelBits(name=name, deciding="position", of_weights=False, cropped=cropped)
    return Output(tables, metadata)


@step(tables=_TABLES)
def scan(model_scan: Parts, model_bits: Parts) -> Output:
    """For models with `scan = true`: each layer's bits, and each head's correlation with gaze."""
    faults = [
        f"The scan of {name} is rejected. {own.fault}"
        for name, own in model_scan.parts.items()
        if own.fault and name in model_bits.ok
    ]
    return Output({schema.name: model_scan[schema.name] for schema in _TABLES}, {"faults": faults})
