"""The models' attention. A model is a file within an asset, so the graph suits every study."""

from assets.factory import step_asset

#: A network that needs longer lets a new session be checked first, and then goes on.
_PATIENCE_S = 30
_LINEAGE = {"question_id": "questions.question_id", "region": "image_regions.region"}

region_features = step_asset("region_features", "stimuli", patience_s=_PATIENCE_S)
mcan_attention = step_asset(
    "attention", "models", mcan=True, patience_s=_PATIENCE_S, lineage=_LINEAGE
)
other_attention = step_asset(
    "attention", "models", mcan=False, patience_s=_PATIENCE_S, lineage=_LINEAGE
)
