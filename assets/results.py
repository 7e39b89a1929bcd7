"""The scores, the verdict and the pages."""

from assets.factory import step_asset

_SCORED = "mcan_attention.weight other_attention.weight ground_truth.region"

alignment = step_asset("alignment", "results", urgent=True)
model_scores = step_asset("model_scores", "results", urgent=True)
metric_tables = step_asset(
    "metric_tables", "results", urgent=True, lineage={"hits": _SCORED, "precision": _SCORED}
)
quality_report = step_asset("quality_report", "results", urgent=True)

variant_gaze = step_asset("variant_gaze", "results", patience_s=5)
pooled_gaze = step_asset("pooled_gaze", "results", patience_s=0)
model_verdict = step_asset("model_verdict", "results", patience_s=0)
bits = step_asset(
    "bits",
    "results",
    lineage={"bits": "mcan_attention.weight other_attention.weight filtered_gaze.duration_ms"},
)
pixel_references = step_asset("pixel_references", "results", patience_s=0)
verdict = step_asset(
    "verdict",
    "results",
    patience_s=0,
    lineage={"iou": _SCORED, "prior": "filtered_gaze.duration_ms"},
)
sensitivity = step_asset("sensitivity", "results", patience_s=0, lineage={"gain": "verdict.gain"})
report = step_asset("report", "results", patience_s=0)
data_docs = step_asset("data_docs", "results", patience_s=0)
provenance = step_asset("provenance", "results")
