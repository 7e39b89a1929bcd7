"""The scores, the verdict and the pages."""

from assets.factory import BACKGROUND, step_asset

_SCORED = "mcan_attention.weight other_attention.weight ground_truth.region"

alignment = step_asset("alignment", "scores")
model_scores = step_asset("model_scores", "scores")
metric_tables = step_asset(
    "metric_tables", "scores", lineage={"hits": _SCORED, "precision": _SCORED}
)
quality_report = step_asset("quality_report", "pages")

variant_gaze = step_asset("variant_gaze", "verdict", priority=BACKGROUND)
pooled_gaze = step_asset("pooled_gaze", "verdict")
baseline_maps = step_asset("baseline_maps", "verdict", priority=BACKGROUND)
reference_bits = step_asset("reference_bits", "verdict", priority=BACKGROUND)
model_verdict = step_asset("model_verdict", "verdict")
bits = step_asset(
    "bits",
    "verdict",
    lineage={"bits": "mcan_attention.weight other_attention.weight filtered_gaze.duration_ms"},
)
pixel_references = step_asset("pixel_references", "verdict", priority=BACKGROUND)
verdict = step_asset(
    "verdict",
    "verdict",
    lineage={"iou": _SCORED, "prior": "filtered_gaze.duration_ms"},
)
sensitivity = step_asset("sensitivity", "verdict", priority=BACKGROUND)
model_scan = step_asset("model_scan", "verdict")
scan = step_asset("scan", "verdict")
probe = step_asset("probe", "verdict")

thesis = step_asset("thesis", "pages", priority=BACKGROUND)
report = step_asset("report", "pages")
data_docs = step_asset("data_docs", "pages")
provenance = step_asset("provenance", "pages")
