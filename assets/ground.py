"""The study-wide assets on gaze, with their checks."""

from collections.abc import Iterator

import dagster as dg

from assets import external
from assets.building import URGENT, Pipeline, build, checked
from assets.describing import columns, described
from assets.sessions import quantized_gaze
from expectations.asset_checks import check_specs
from gaze_platform.schemas import result_tables as tables


@dg.asset(
    deps=[quantized_gaze, external.exclusions],
    group_name="ground_truth",
    kinds={"parquet", "greatexpectations"},
    op_tags=URGENT,
    metadata=columns(tables.TRIALS, trial="quantized_gaze.trial", used="exclusions.session"),
    check_specs=check_specs("gaze", "session_quality"),
)
def session_quality(pipeline: Pipeline) -> Iterator[dg.MaterializeResult | dg.AssetCheckResult]:
    """Each session's status, where each trial's samples went, and which trials vote."""
    build(pipeline, "session_quality")
    previews = (tables.TRIALS, tables.SESSIONS, tables.GAZE_COUNTS)
    yield dg.MaterializeResult(metadata=described(pipeline, "session_quality", *previews))
    yield from checked(pipeline, "gaze_checks", "gaze")


@dg.asset(
    deps=[session_quality],
    group_name="ground_truth",
    kinds={"parquet", "greatexpectations"},
    op_tags=URGENT,
    metadata=columns(
        tables.GROUND_TRUTH,
        question_id="session_quality.question_id",
        region="quantized_gaze.region",
        votes="quantized_gaze.dwell_ms session_quality.used",
        subjects="session_quality.subject session_quality.used",
        relevance="quantized_gaze.dwell_ms",
    ),
    check_specs=check_specs("agreement", "ground_truth"),
)
def ground_truth(pipeline: Pipeline) -> Iterator[dg.MaterializeResult | dg.AssetCheckResult]:
    """For each question, the regions that more than half of its subjects looked at: 2 of 3."""
    build(pipeline, "ground_truth")
    previews = (tables.GROUND_TRUTH, tables.AGREEMENT)
    yield dg.MaterializeResult(metadata=described(pipeline, "ground_truth", *previews))
    yield from checked(pipeline, "agreement_checks", "agreement")
