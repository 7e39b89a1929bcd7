"""The scores, the verdict and the pages."""

from assets.factory import step_asset

_SCORED = "mcan_attention.weight other_attention.weight ground_truth.region"

alignment = step_asset("alignment", "scores", urgent=True)
model_scores = step_asset("model_scores", "scores", urgent=True)
metric_tables = step_asset(
    "metric_tables", "scores", urgent=True, lineage={"hits": _SCORED, "precision": _SCORED}
)
quality_report = step_asset("quality_report", "pages", urgent=True)

variant_gaze = step_asset("variant_gaze", "verdict", patience_s=5)
pooled_gaze = step_asset("pooled_gaze", "verdict", patience_s=0)
model_verdict = step_asset("model_verdict", "verdict", patience_s=0)
bits = step_asset(
    "bits",
    "verdict",
    lineage={"bits": "mcan_attention.weight other_attention.weight filtered_gaze.duration_ms"},
)
pixel_references = step_asset("pixel_references", "verdict", patience_s=0)
verdict = step_asset(
    "verdict",
    "verdict",
    patience_s=0,
    lineage={"iou": _SCORED, "prior": "filtered_gaze.duration_ms"},
)
sensitivity = step_asset("sensitivity", "verdict", patience_s=0, lineage={"gain": "verdict.gain"})
model_scan = step_asset("model_scan", "verdict", patience_s=0)
scan = step_asset("scan", "verdict")
probe = step_asset("probe", "verdict")

thesis = step_asset("thesis", "pages", patience_s=0)
report = step_asset("report", "pages", patience_s=0)
data_docs = step_asset("data_docs", "pages", patience_s=0)
provenance = step_asset("provenance", "pages")
