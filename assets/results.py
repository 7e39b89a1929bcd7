"""The scores, the pages, and an asset for each step of an analysis that asks for no other's."""

from assets.factory import step_asset
from gaze_platform.steps import STEPS

_SCORED = "mcan_attention.weight other_attention.weight ground_truth.region"

alignment = step_asset("alignment", "scores")
model_scores = step_asset("model_scores", "scores")
metric_tables = step_asset(
    "metric_tables", "scores", lineage={"hits": _SCORED, "precision": _SCORED}
)
quality_report = step_asset("quality_report", "pages")

trial_maps = step_asset("trial_maps", "scores")
analyses = [
    step_asset(name, "scores") for name, own in STEPS.items() if own.analysis and not own.asset
]

report = step_asset("report", "pages")
data_docs = step_asset("data_docs", "pages")
provenance = step_asset("provenance", "pages")
