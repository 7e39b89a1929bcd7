"""All that reaches into Dagster's internals, each use with its reason.

These are why Dagster is pinned to one minor version.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dagster as dg
import sqlalchemy
from dagster._core.events import AssetMaterializationPlannedData
from dagster._core.instance.ref import InstanceRef
from dagster._core.storage.event_log.sqlite import sqlite_event_log
from dagster._core.storage.runs.sqlite import sqlite_run_storage
from dagster._core.storage.schedules.sqlite import sqlite_schedule_storage

JOB, SENSOR = "score_study", "study_changes"
_LASTING = ("index.db", "runs.db", "schedules.db")
#: For each open ``kept_connections`` block: the endings of the databases, and their engines.
_kept: list[tuple[tuple[str, ...], dict[str, sqlalchemy.Engine]]] = []


def _engine(url: str, **options: Any) -> sqlalchemy.Engine:
    """Dagster puts a path into an address unescaped, so that a ``?`` or ``%20`` in it misleads."""
    address = sqlalchemy.URL.create("sqlite", database=url.removeprefix("sqlite:///"))
    if not _kept or not url.endswith(_kept[-1][0]):
        return sqlalchemy.create_engine(address, **options)
    if url not in (engines := _kept[-1][1]):
        engine = sqlalchemy.create_engine(address, max_overflow=-1, connect_args={"timeout": 30})
        # A power cut can then cost the history its last events, but cannot damage it.
        sqlalchemy.event.listen(engine, "connect", lambda c, _: c.execute("PRAGMA synchronous=1"))
        vars(engine)["dispose"], engines[url] = lambda: None, engine
    return engines[url]


for _module in (sqlite_event_log, sqlite_run_storage, sqlite_schedule_storage):
    vars(_module)["create_engine"] = _engine


class Instance(dg.DagsterInstance):
    """``dagster.yaml`` names it, so that each process has run the lines above when it connects."""

    @classmethod
    def config_schema(cls) -> dict[str, Any]:
        return {}

    @staticmethod
    def config_defaults(base_dir: str) -> Any:
        return InstanceRef.config_defaults(base_dir)


@contextmanager
def kept_connections(to_runs: bool = True) -> Iterator[None]:
    """Reuse the connections to SQLite within this block.

    Dagster makes a new one for each event, which takes longer than our steps do. Each run has a
    database of its own, so a long-lived process passes ``to_runs=False``.
    """
    _kept.append((("",) if to_runs else _LASTING, {}))
    try:
        yield
    finally:
        for engine in _kept.pop()[1].values():
            sqlalchemy.Engine.dispose(engine)


def plan_partition(instance: dg.DagsterInstance, run_id: str, asset: str, key: str) -> None:
    """Dagster shows a partition as failed only if a failed run had planned it."""
    planned = AssetMaterializationPlannedData(dg.AssetKey(asset), key)
    kind = dg.DagsterEventType.ASSET_MATERIALIZATION_PLANNED.value
    instance.report_dagster_event(dg.DagsterEvent(kind, JOB, event_specific_data=planned), run_id)


@dataclass(frozen=True)
class Services:
    #: The web server's Starlette app.
    app: Any
    #: Whether all daemons still run.
    is_alive: Callable[[], bool]
    #: Why no run would be started, if none would.
    fault: Callable[[], str]


@contextmanager
def services(instance: dg.DagsterInstance, module: str, folder: Path) -> Iterator[Services]:
    """Dagster's own daemons and web server, with the sensor on, for the definitions in a module.

    ``dagster dev`` runs the same, but gives no way to put a guard before the web server.
    """
    from dagster._core.workspace.context import WorkspaceProcessContext
    from dagster._core.workspace.load_target import ModuleTarget
    from dagster._daemon.controller import DagsterDaemonController, create_daemons_from_instance
    from dagster_graphql.schema.roots import mutation
    from dagster_webserver.app import create_app_from_workspace_process_context

    def states() -> list[Any]:
        return [s for s in instance.all_instigator_state() if s.instigator_name == SENSOR]

    def fault() -> str:
        if workspace.create_request_context().code_location_errors():
            return "Dagster cannot load the definitions. Its page Deployment says why."
        if any(state.status.value == "STOPPED" for state in states()):
            return f"The sensor {SENSOR} is switched off. Switch it on under Automation."
        return ""

    for state in states():
        instance.delete_instigator_state(state.instigator_origin_id, state.selector_id)
    backfill = mutation.create_and_launch_partition_backfill
    vars(mutation)["create_and_launch_partition_backfill"] = _in_one_run(backfill)
    target = ModuleTarget(module, "defs", str(folder), module)
    with ExitStack() as stack:
        context = WorkspaceProcessContext(
            instance, target, dg.__version__, code_server_log_level="ERROR"
        )
        workspace = stack.enter_context(context)
        daemons = [stack.enter_context(one) for one in create_daemons_from_instance(instance)]
        threads = stack.enter_context(DagsterDaemonController(workspace, daemons))._daemon_threads
        app = create_app_from_workspace_process_context(workspace)
        yield Services(app, lambda: all(t.is_alive() for t in threads.values()), fault)


def _in_one_run(launch: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """Makes "Materialize all" a backfill of our job, which is one run.

    As a backfill of assets, it would be a new run wherever partitioned and other assets meet.
    """

    def launch_job(info: Any, wanted: Any) -> Any:
        keys = [dg.AssetKey(key["path"]) for key in wanted.get("assetSelection") or ()]
        nodes = [info.context.asset_graph.get(key) for key in keys]
        by_session = wanted.get("partitionNames") or wanted.get("allPartitions")
        if nodes and by_session and all(JOB in node.job_names for node in nodes):
            place = nodes[0].resolve_to_singular_repo_scoped_node().repository_handle
            repository = {
                "repositoryName": place.repository_name,
                "repositoryLocationName": place.location_name,
            }
            job = {"partitionSetName": f"{JOB}_partition_set", "repositorySelector": repository}
            wanted = {**wanted, "selector": wanted.get("selector") or job}
        return launch(info, wanted)

    return launch_job
