"""The bits again, under the other reasonable choices."""

from typing import Any

from gaze_platform.analyses.bits.schemas import BITS_SENSITIVITY, VARIANT_MAPS
from gaze_platform.engine.step import step
from gaze_platform.engine.tables import Output, Parts, Tables
from gaze_platform.progress import Track
from gaze_platform.settings.method import Method
from gaze_platform.steps.trial_maps import as_study_gaze, as_variant_gaze


@step(stored=(VARIANT_MAPS,), asset="sensitivity")
def variant_maps(
    variant_gaze: Parts, session_quality: Tables, *, filter: Any, drift: Any, min_gaze_ms: float
) -> Output:
    """The used trials' gaze on the lattice, under each variant that changes it."""
    from gaze_platform.analyses.bits.sensitivity import other_gaze
    from gaze_platform.schemas.dataframes import as_table

    gaze = as_variant_gaze(variant_gaze, session_quality, min_gaze_ms)
    rows = other_gaze(gaze, Method(filter=filter, drift=drift))
    return Output({"variants": as_table(rows, VARIANT_MAPS), "trials": gaze.trials})


@step(per="model", tables=(BITS_SENSITIVITY,), asset="sensitivity")
def model_sensitivity(
    model_bits: Tables,
    attention: Tables,
    trial_maps: Tables,
    baseline_maps: Tables,
    variant_maps: Tables,
    *,
    part: str,
    progress: Track,
) -> Output:
    """One model's bits under each variant. Each is fitted anew, from the study's own fit."""
    from gaze_platform.analyses.bits import comparisons, stored
    from gaze_platform.analyses.bits.sensitivity import other_regions, variant_rows
    from gaze_platform.metrics.variants import STUDY, Variant
    from gaze_platform.schemas.dataframes import as_table

    if not (bits := stored.read_bits(model_bits).get(part)):
        return Output()
    gaze, deciding = as_study_gaze(trial_maps), model_bits.metadata["deciding"]
    given = stored.read_maps(model_bits), stored.read_baselines(baseline_maps)
    others: list[Any] = [
        (Variant(row.choice, row.value), gaze.on_lattice(used, row.shares), *given)
        for row in variant_maps["variants"].query("reason == ''").itertuples()
        for used in [variant_maps["trials"].iloc[row.trials]]
    ]
    if model_bits.metadata["of_weights"]:
        on_grids = other_regions(gaze.index, gaze.index.weights(attention["attention"]))
        others += [(variant, gaze.trials, maps, boxes) for variant, maps, boxes in on_grids]
    rows, starts = [*variant_rows(STUDY, deciding, gaze.trials, bits)], stored.read_fits(model_bits)
    for variant, trials, maps, baselines in progress(others, f"Bits of {part}", len(others)):
        bits = comparisons.model_bits(
            trials, maps, baselines, (deciding, "other-questions"), starts
        )
        rows += variant_rows(variant, deciding, trials, bits)
    return Output({"bits_sensitivity": as_table(rows, BITS_SENSITIVITY)})


@step(tables=(BITS_SENSITIVITY,), asset="sensitivity")
def bits_sensitivity(model_sensitivity: Parts, variant_maps: Tables) -> Output:
    """The bits again, under each other reasonable choice of method."""
    from gaze_platform.schemas.dataframes import as_table, stacked

    rows = model_sensitivity["bits_sensitivity"].sort_values("model", kind="stable")
    not_run = as_table(variant_maps["variants"].query("reason != ''"), BITS_SENSITIVITY)
    return Output(
        {"bits_sensitivity": stacked([rows, not_run] if len(rows) else [], BITS_SENSITIVITY)}
    )
