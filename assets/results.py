"""The metric tables, the verdict and the reports."""

from collections.abc import Iterator

import dagster as dg

from assets.building import URGENT, Pipeline, build, build_unless_superseded, checked
from assets.describing import columns, described
from assets.ground import ground_truth
from assets.models import mcan_attention, other_attention
from expectations.asset_checks import check_specs
from gaze_platform.metrics.scores import THRESHOLDS
from gaze_platform.schemas import result_tables as tables
from gaze_platform.schemas import verdict_tables

_SCORED = "mcan_attention.weight other_attention.weight ground_truth.region"


@dg.asset(
    deps=[ground_truth, mcan_attention, other_attention],
    group_name="results",
    kinds={"parquet", "greatexpectations"},
    metadata=columns(tables.PRECISION, hits=_SCORED, precision=_SCORED),
    check_specs=check_specs("models", "metric_tables"),
)
def metric_tables(pipeline: Pipeline) -> Iterator[dg.MaterializeResult | dg.AssetCheckResult]:
    """The thesis's tables: each model's IoU per question, precision, CPIG and agreement."""
    build(pipeline, "metric_tables")
    previews = (tables.PRECISION, tables.CPIG, tables.HIT_AGREEMENT, tables.MODELS)
    rows = pipeline.stored.table("metric_tables", "precision")
    overall = rows[(rows.answers == "all") & (rows.answer_type == "all")]
    figures = {
        f"precision of {row.model}": row.precision
        for row in overall[overall.iou_threshold == THRESHOLDS[0]].itertuples()
    }
    yield dg.MaterializeResult(metadata=figures | described(pipeline, "metric_tables", *previews))
    yield from checked(pipeline, "model_checks", "models")


@dg.asset(
    deps=[metric_tables],
    group_name="results",
    kinds={"html"},
    op_tags=URGENT,
    metadata=columns(tables.CHECKS),
)
def quality_report(pipeline: Pipeline) -> dg.MaterializeResult:
    """`quality.html` and `checks.csv`: a verdict per session, and where every sample went."""
    build(pipeline, "quality_report")
    passed = pipeline.stored.table("quality_report", "checks").passed
    metadata = described(pipeline, "quality_report", tables.CHECKS)
    return dg.MaterializeResult(metadata={"failed checks": int((~passed).sum())} | metadata)


@dg.asset(deps=[metric_tables], group_name="results", kinds={"json"}, op_tags=URGENT)
def provenance(pipeline: Pipeline) -> dg.MaterializeResult:
    """`provenance.json`: the settings, the versions, and the hash of each input."""
    build(pipeline, "provenance")
    return dg.MaterializeResult(metadata=described(pipeline, "provenance"))


@dg.asset(
    deps=[metric_tables],
    group_name="results",
    kinds={"parquet"},
    output_required=False,
    metadata=columns(verdict_tables.VERDICT, iou=_SCORED, prior="filtered_gaze.duration_ms"),
)
def verdict(
    context: dg.AssetExecutionContext, pipeline: Pipeline
) -> Iterator[dg.MaterializeResult]:
    """Each model's gain over a blind map, beside baselines and held-out people."""
    if build_unless_superseded(context, pipeline, "verdict"):
        rows = pipeline.stored.table("verdict", "verdict")
        overall = rows[(rows.answers == "all") & (rows.answer_type == "all")]
        gains = {f"gain of {row.model}": row.gain for row in overall.itertuples()}
        previews = (verdict_tables.VERDICT, verdict_tables.COMPARISONS)
        yield dg.MaterializeResult(metadata=gains | described(pipeline, "verdict", *previews))


@dg.asset(
    deps=[verdict],
    group_name="results",
    kinds={"parquet"},
    output_required=False,
    metadata=columns(verdict_tables.SENSITIVITY, gain="verdict.gain"),
)
def sensitivity(
    context: dg.AssetExecutionContext, pipeline: Pipeline
) -> Iterator[dg.MaterializeResult]:
    """The verdict again, under each other reasonable choice of method."""
    if build_unless_superseded(context, pipeline, "sensitivity"):
        metadata = described(pipeline, "sensitivity", verdict_tables.SENSITIVITY)
        yield dg.MaterializeResult(metadata=metadata)


@dg.asset(
    deps=[verdict, sensitivity, quality_report],
    group_name="results",
    kinds={"html"},
    output_required=False,
)
def report(context: dg.AssetExecutionContext, pipeline: Pipeline) -> Iterator[dg.MaterializeResult]:
    """`report.html`, one offline file for a co-author, and its figures."""
    if build_unless_superseded(context, pipeline, "report"):
        yield dg.MaterializeResult(metadata=described(pipeline, "report"))
