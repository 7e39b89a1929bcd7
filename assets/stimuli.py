"""The regions of the images that people see."""

import dagster as dg

from assets import external
from assets.building import Pipeline, build
from assets.describing import columns, described
from gaze_platform.schemas.result_tables import REGIONS


@dg.asset(
    deps=[external.regions, external.images, external.questions, external.selection],
    group_name="stimuli",
    kinds={"parquet"},
    metadata=columns(REGIONS),
)
def image_regions(pipeline: Pipeline) -> dg.MaterializeResult:
    """The boxes of each recorded or selected image: as given, or as the detector finds them."""
    build(pipeline, "image_regions")
    return dg.MaterializeResult(metadata=described(pipeline, "image_regions", REGIONS))
