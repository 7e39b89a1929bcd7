"""The models' attention. A model is a file within an asset, so the graph suits every study."""

from assets.factory import step_asset

_LINEAGE = {"question_id": "questions.question_id", "region": "image_regions.region"}

region_features = step_asset("region_features", "stimuli")
mcan_attention = step_asset("attention", "attention", mcan=True, lineage=_LINEAGE)
other_attention = step_asset("attention", "attention", mcan=False, lineage=_LINEAGE)
