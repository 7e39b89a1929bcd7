"""The partitions, one per session, and what the UI is told of each."""

import uuid
from collections.abc import Mapping
from typing import Any

import dagster as dg
from dagster._core.events import AssetMaterializationPlannedData
from dagster._core.storage.partition_status_cache import AssetPartitionStatus

from assets.describing import numbers
from gaze_platform.engine.plan import PARTITIONED
from gaze_platform.engine.runner import Runner
from gaze_platform.engine.step import STEPS, Step

sessions = dg.DynamicPartitionsDefinition(name="sessions")
DATA_VERSION = "dagster/data_version"


def report(context: dg.AssetExecutionContext, runner: Runner, step: Step, keys: list[str]) -> None:
    """Give each session its own data version and figures. A ranged run stamps them all alike."""
    store, faults = runner.store, {}
    # The run's own event has the versions of the upstream. That of `recordings` covers all
    # sessions, so it is left out: a new session would make each old one look stale.
    latest = context.instance.get_latest_materialization_event(dg.AssetKey(step.name))
    stamped = latest and latest.asset_materialization
    tags = dict(stamped.tags or {}) if stamped and step.upstream else {}
    for key in keys:
        if key not in store.study.sessions:
            faults[key] = store.study.waiting.get(key, "Its files are gone.")
            continue
        manifest, read = store.manifest(step.name, key), store.facts("raw_sessions", key)
        metadata: dict[str, Any] = {
            "status": manifest.facts.get("fault", "ok"),
            "dagster/row_count": manifest.rows.get(step.tables[0].name, 0),
            **numbers(manifest.facts),
            **{name: read.get(name, "") for name in ("subject", "source")},
            "reused": (step.name, key) not in runner.built,
        }
        if not step.upstream:
            metadata["sha256"] = dict(store.study.digests(*store.study.sessions[key].paths))
        own = tags | {DATA_VERSION: store.version(step.name, key)}
        context.instance.report_runless_asset_event(
            dg.AssetMaterialization(step.name, None, metadata, key, own)
        )
        if fault := manifest.facts.get("fault"):
            faults[key] = fault
    _fail(context, step.name, faults)


def report_rejections(context: dg.AssetExecutionContext, runner: Runner) -> None:
    """Follow the verdict of the whole study, by which one session can contradict another."""
    rejected, instance = runner.store.facts("session_quality")["rejected"], context.instance
    keys = [
        key
        for key in instance.get_dynamic_partitions("sessions")
        if key in runner.store.study.sessions
    ]
    for name in PARTITIONED:
        statuses = instance.get_status_by_partition(dg.AssetKey(name), keys, sessions) or {}
        red = {key for key, status in statuses.items() if status == AssetPartitionStatus.FAILED}
        if mended := sorted(red.difference(rejected)):
            report(context, runner, STEPS[name], mended)
        _fail(
            context,
            name,
            {key: rejected[key] for key in keys if key in rejected and key not in red},
        )


def _fail(context: dg.AssetExecutionContext, asset: str, faults: Mapping[str, str]) -> None:
    """Make these partitions red. Dagster does that only for a failed run, so each gets one."""
    instance, job = context.instance, context.job_name
    for key, fault in faults.items():
        run_id = str(uuid.uuid5(uuid.UUID(context.run.run_id), key))
        if not instance.has_run(run_id):
            run = instance.add_run(
                dg.DagsterRun(job, run_id, tags={"dagster/partition": key, "session": "not scored"})
            )
            instance.report_run_failed(run, f"Session {key} is not scored. {fault}")
        planned = AssetMaterializationPlannedData(dg.AssetKey(asset), key)
        kind = dg.DagsterEventType.ASSET_MATERIALIZATION_PLANNED.value
        instance.report_dagster_event(
            dg.DagsterEvent(kind, job, event_specific_data=planned), run_id
        )
