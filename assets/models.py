"""The models' attention. A model is a file within an asset, so the graph suits every study."""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from assets import external
from assets.building import build_unless_superseded
from assets.describing import columns
from assets.sessions import raw_sessions
from assets.stimuli import image_regions
from gaze_platform.pipeline.run import Run
from gaze_platform.schemas.result_tables import ATTENTION

#: A network that needs longer lets a new session be checked first, and then goes on.
_GRACE_S = 30
_ASKED: list[Any] = [raw_sessions, image_regions, external.questions, external.selection]
_COLUMNS = columns(ATTENTION, question_id="questions.question_id", region="image_regions.region")


def _materialize(context: dg.AssetExecutionContext, mcan: bool) -> Iterator[dg.MaterializeResult]:
    pipeline: Run = context.resources.pipeline
    names = [n for n, model in pipeline.settings.models.items() if (model.kind == "mcan") == mcan]
    if not build_unless_superseded(context, pipeline, "attention", names, _GRACE_S):
        return
    manifests = {name: pipeline.ledger.manifest("attention", name) for name in names}
    fresh = [manifests[name].facts for name in names if ("attention", name) in pipeline.built]
    devices = {manifest.facts["device"] for manifest in manifests.values()} - {""}
    yield dg.MaterializeResult(
        metadata={
            "dagster/row_count": sum(m.rows.get("attention", 0) for m in manifests.values()),
            "questions computed": sum(facts.get("computed", 0) for facts in fresh),
            "device": ", ".join(sorted(devices)) or "none",
            "models": {name: m.facts["fault"] or "ok" for name, m in manifests.items()},
        }
    )


@dg.asset(
    deps=[*_ASKED, external.checkpoints],
    group_name="models",
    kinds={"pytorch", "parquet"},
    required_resource_keys={"gpu", "pipeline"},
    output_required=False,
    metadata=_COLUMNS,
)
def mcan_attention(context: dg.AssetExecutionContext) -> Iterator[dg.MaterializeResult]:
    """Each MCAN's answers and attention. Only questions without a stored output are run."""
    yield from _materialize(context, mcan=True)


@dg.asset(
    deps=[*_ASKED, external.model_files, external.images],
    group_name="models",
    kinds={"parquet"},
    required_resource_keys={"gpu", "pipeline"},
    output_required=False,
    metadata=_COLUMNS,
)
def other_attention(context: dg.AssetExecutionContext) -> Iterator[dg.MaterializeResult]:
    """The same for tables, maps, pretrained models and the user's own code."""
    yield from _materialize(context, mcan=False)
