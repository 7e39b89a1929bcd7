"""The partitions, one per session, and what the UI is told of each."""

import uuid
from collections.abc import Mapping
from typing import Any

import dagster as dg

from assets.describing import numbers
from gaze_platform.engine.plan import PARTITIONED
from gaze_platform.engine.runner import Runner
from gaze_platform.engine.step import STEPS, Step
from resources.internals import plan_partition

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
        manifest, read = store.manifest(step.name, key), store.metadata("raw_sessions", key)
        shown: dict[str, Any] = {
            "status": manifest.metadata.get("fault", "ok"),
            "dagster/row_count": manifest.rows.get(step.tables[0].name, 0),
            **numbers(manifest.metadata),
            **{name: read.get(name, "") for name in ("subject", "source")},
            "reused": (step.name, key) not in runner.built,
        }
        if not step.upstream:
            shown["sha256"] = dict(store.study.digests(*store.study.sessions[key].paths))
        own = tags | {DATA_VERSION: store.version(step.name, key)}
        context.instance.report_runless_asset_event(
            dg.AssetMaterialization(step.name, None, shown, key, own)
        )
        if fault := manifest.metadata.get("fault"):
            faults[key] = fault
    _fail(context, step.name, faults)


def report_rejections(context: dg.AssetExecutionContext, runner: Runner) -> None:
    """Follow the verdict of the whole study, by which one session can contradict another."""
    rejected, instance = runner.store.metadata("session_quality")["rejected"], context.instance
    keys = [
        key
        for key in instance.get_dynamic_partitions("sessions")
        if key in runner.store.study.sessions
    ]
    for name in PARTITIONED:
        statuses = instance.get_status_by_partition(dg.AssetKey(name), keys, sessions) or {}
        shown = {key: status.value for key, status in statuses.items() if status}
        red = {key for key in shown if shown[key] == "FAILED"}
        # A run that failed or was stopped has left its partitions red or missing.
        if mended := [k for k in keys if k not in rejected and shown.get(k) != "MATERIALIZED"]:
            report(context, runner, STEPS[name], mended)
        _fail(
            context,
            name,
            {key: rejected[key] for key in keys if key in rejected and key not in red},
        )


def _fail(context: dg.AssetExecutionContext, asset: str, faults: Mapping[str, str]) -> None:
    """Make these partitions red. Dagster does that only for a failed run, so each gets one."""
    instance, run = context.instance, context.run
    for key, fault in faults.items():
        run_id = str(uuid.uuid5(uuid.UUID(run.run_id), key))
        if not instance.has_run(run_id):
            tags = {
                name: run.tags[name] for name in ("dagster/sensor_name", "user") if name in run.tags
            }
            tags |= {"dagster/partition": key, "session": "rejected"}
            assets = frozenset(map(dg.AssetKey, PARTITIONED))
            own = instance.add_run(
                dg.DagsterRun(run.job_name, run_id, asset_selection=assets, tags=tags)
            )
            start = dg.DagsterEvent(dg.DagsterEventType.RUN_START.value, run.job_name)
            instance.report_dagster_event(start, run_id)
            instance.report_run_failed(own, f"Session {key} is rejected. {fault}")
        plan_partition(instance, run_id, asset, key)
