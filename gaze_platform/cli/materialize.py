"""Executing a plan through Dagster, in this process and in the study's own run history."""

import atexit
import gc
import sqlite3
from contextlib import closing
from pathlib import Path

import click
import dagster as dg
from sqlalchemy.exc import SQLAlchemyError

# The definitions come first: they make sure that the packages below are ours, and not a lab's.
from gaze_platform.definitions import ClusterResource, GpuResource, StudyResource, definitions

# isort: split
from assets.job import ASSETS, JOB, prepare
from assets.lab import load_lab
from gaze_platform.cli.terminal import track
from gaze_platform.engine.outputs import OutputStore
from gaze_platform.engine.plan import Plan, plan
from gaze_platform.engine.runner import Runner
from gaze_platform.errors import GazeError
from resources.instance import open_instance
from resources.internals import kept_connections
from resources.runs import fail_dead_runs

_OURS = {asset.op.name for asset in ASSETS}
_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def materialize(
    store: OutputStore, work: Plan, validate: object, lab_file: Path | None
) -> list[str]:
    """Run the job on a study whose lock this process holds. Gives the lab's own failures."""
    gc.freeze()  # so that the garbage collector does not walk through Dagster again and again
    atexit.register(gc.freeze)  # nor at exit, which would take seconds
    study, lab = store.study, load_lab(lab_file)
    theirs = lab.defs.resources or {}
    gpu, cluster = theirs.get("gpu", GpuResource()), theirs.get("cluster", ClusterResource())
    runner = Runner(store, gpu.of(study), cluster.of(study), track, validate)
    given = {
        "study": StudyResource(path=str(study.root)),
        "runner": dg.ResourceDefinition.hardcoded_resource(runner),
    }
    job = definitions(lab, **given).resolve_job_def(JOB)

    def execute(instance: dg.DagsterInstance, work: Plan) -> list[str]:
        with kept_connections(to_runs=False):
            launch = prepare(instance, store, work, lab)
        if launch.notice:
            click.echo(launch.notice, err=True)
        subset = job.get_subset(
            asset_selection=set(launch.assets), asset_check_selection=set(launch.checks)
        )
        with kept_connections():
            result = subset.execute_in_process(
                _QUIET, instance, tags=launch.tags | {"user": "gaze run"}, raise_on_error=False
            )
        failed = {event.step_key for event in result.get_step_failure_events()}
        messages = [] if result.success else _messages(result)
        if messages and (not failed or failed & _OURS):
            raise GazeError("\n".join(messages))
        lab.collect_checks(instance, store)
        return messages

    try:
        with closing(runner), open_instance(study.root) as instance:
            fail_dead_runs(instance)
            failures = execute(instance, work)
            lab.mark(store, True)
            if lab.digest and (late := plan(store, eager=False)):  # its checks ran after the page
                failures += execute(instance, late)
            lab.mark(store, not failures)
    except (SQLAlchemyError, sqlite3.Error, OSError) as error:
        cause = getattr(error, "orig", error)
        raise GazeError(
            f"{study.root / '.dagster'}, the run history, cannot be used: {cause}. "
            "Check that the disk has room. If it has, delete that folder: it holds no results."
        ) from error
    return list(dict.fromkeys(failures))


def _messages(result: dg.ExecuteInProcessResult) -> list[str]:
    messages = []
    for event in result.get_step_failure_events() or result.all_events:
        error = getattr(event.event_specific_data, "error", None)
        while error and error.cause:
            error = error.cause
        if error is None:
            continue
        if error.cls_name in ("DagsterExecutionInterruptedError", "KeyboardInterrupt"):
            raise click.Abort
        if failure := getattr(event.event_specific_data, "user_failure_data", None):
            messages.append(failure.description)
        else:
            advice = "If the disk and the memory have room, please report this"
            advice = advice if event.step_key in (None, *_OURS) else "Mend the lab's definitions"
            messages.append(
                f"{event.step_key or 'The run'} failed: {error.message.strip()}. {advice}; gaze ui "
                "shows the details under Runs."
            )
    return list(dict.fromkeys(messages)) or ["The run failed. See Runs in gaze ui."]
