"""The assets with one partition per session."""

import warnings
from typing import Any

import dagster as dg

from assets import external
from assets.building import URGENT, Pipeline, build
from assets.describing import columns, numbers
from assets.stimuli import image_regions
from gaze_platform.pipeline.run import Run
from gaze_platform.schemas.schema import Schema
from gaze_platform.schemas.session_tables import DWELL, KEPT, SAMPLES

sessions = dg.DynamicPartitionsDefinition(name="sessions")
_PER_SESSION: dict[str, Any] = {
    "partitions_def": sessions,
    "backfill_policy": dg.BackfillPolicy.single_run(),
    "group_name": "gaze",
    "kinds": {"parquet"},
    "op_tags": URGENT,
}


def _materialize(context: dg.AssetExecutionContext, pipeline: Run, main: Schema) -> None:
    step, study = context.asset_key.path[-1], pipeline.study
    build(pipeline, step, context.partition_keys)
    for key in context.partition_keys:
        metadata: dict[str, Any] = {"status": study.waiting.get(key, "Its files are gone.")}
        if key in study.sessions:
            manifest = pipeline.ledger.manifest(step, key)
            metadata = {
                "status": manifest.facts["fault"] or "ok",
                "dagster/row_count": manifest.rows.get(main.name, 0),
                **numbers({**manifest.facts, **manifest.facts.get("signal", {})}),
                "source": pipeline.ledger.facts("raw_sessions", key).get("info", {}).get("source"),
                "fingerprint": pipeline.ledger.entry(step, key).key,
                "reused": (step, key) not in pipeline.built,
            }
        if key in study.sessions and step == "raw_sessions":
            metadata["sha256"] = dict(study.digests(*study.sessions[key].paths))
        context.add_asset_metadata(metadata, partition_key=key)


with warnings.catch_warnings():
    warnings.simplefilter("ignore", dg.BetaWarning)  # backfill policies

    @dg.asset(
        deps=[external.recordings],
        metadata=columns(SAMPLES, **{name: f"recordings.{name}" for name in SAMPLES.names[:3]}),
        **_PER_SESSION,
    )
    def raw_sessions(context: dg.AssetExecutionContext, pipeline: Pipeline) -> None:
        """A session's samples and trials, read and checked. A bad session is rejected alone."""
        _materialize(context, pipeline, SAMPLES)

    @dg.asset(
        deps=[raw_sessions],
        metadata=columns(
            KEPT,
            trial="raw_sessions.time_s",
            time_s="raw_sessions.time_s",
            duration_ms="raw_sessions.duration_ms",
            x_rel="raw_sessions.x_px",
            y_rel="raw_sessions.y_px",
        ),
        **_PER_SESSION,
    )
    def filtered_gaze(context: dg.AssetExecutionContext, pipeline: Pipeline) -> None:
        """A session's samples within trials, less the lost, the off-image and the saccades."""
        _materialize(context, pipeline, KEPT)

    @dg.asset(
        deps=[filtered_gaze, image_regions],
        metadata=columns(
            DWELL,
            trial="filtered_gaze.trial",
            region="filtered_gaze.x_rel filtered_gaze.y_rel image_regions.region",
            dwell_ms="filtered_gaze.duration_ms",
        ),
        **_PER_SESSION,
    )
    def quantized_gaze(context: dg.AssetExecutionContext, pipeline: Pipeline) -> None:
        """The time that each trial's kept samples gave to each region."""
        _materialize(context, pipeline, DWELL)
