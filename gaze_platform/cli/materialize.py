"""Executing a plan through Dagster, in this process and in the study's own run history."""

import atexit
import gc
import sqlite3

import click
import dagster as dg
from sqlalchemy.exc import SQLAlchemyError

from assets.job import prepare, score_study
from gaze_platform.cli.terminal import track
from gaze_platform.definitions import with_resources
from gaze_platform.errors import GazeError
from gaze_platform.pipeline.ledger import Ledger
from gaze_platform.pipeline.plan import Plan
from gaze_platform.pipeline.run import Validate
from resources.instance import open_instance
from resources.runs import fail_dead_runs, process_tags

_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def materialize(ledger: Ledger, work: Plan, validate: Validate) -> None:
    """Run the job on a study whose lock this process holds."""
    atexit.register(gc.freeze)  # collecting Dagster's objects at exit would take seconds
    root = ledger.study.root
    definitions = with_resources(study=ledger, progress=track, checks=validate)
    job = definitions.resolve_job_def(score_study.name)
    try:
        with open_instance(root) as instance:
            fail_dead_runs(instance)
            launch = prepare(instance, ledger.study, work)
            result = job.execute_in_process(
                run_config=_QUIET,
                instance=instance,
                asset_selection=launch.asset_selection,
                tags=launch.tags | process_tags(),
                raise_on_error=False,
            )
    except (SQLAlchemyError, sqlite3.Error, OSError) as error:
        cause = getattr(error, "orig", error)
        raise GazeError(
            f"{root / '.dagster'}, the run history, cannot be used: {cause}. "
            "Check that the disk has room. If it has, delete that folder: it holds no results."
        ) from error
    if not result.success:
        raise _failure(result)


def _failure(result: dg.ExecuteInProcessResult) -> Exception:
    messages = []
    for event in result.get_step_failure_events() or result.all_events:
        error = getattr(event.event_specific_data, "error", None)
        while error and error.cause:
            error = error.cause
        if error is None:
            continue
        if error.cls_name in ("DagsterExecutionInterruptedError", "KeyboardInterrupt"):
            return click.Abort()
        if failure := getattr(event.event_specific_data, "user_failure_data", None):
            messages.append(failure.description)
        else:
            messages.append(
                f"{event.step_key or 'The run'} failed: {error.message.strip()}. If the disk and "
                "the memory have room, please report this; gaze ui shows the details under Runs."
            )
    return GazeError("\n".join(dict.fromkeys(messages)) or "The run failed. See Runs in gaze ui.")
