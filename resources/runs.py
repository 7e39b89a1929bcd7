"""Telling live runs from dead ones. A dead run would hold its place in the queue for ever."""

import time

import dagster as dg
import psutil

_Status = dg.DagsterRunStatus
_UNFINISHED = [
    _Status.QUEUED,
    _Status.NOT_STARTED,
    _Status.STARTING,
    _Status.STARTED,
    _Status.CANCELING,
]
#: How long a run may take to get a process.
STARTING_S = 60


def from_sensor(run: dg.DagsterRun) -> bool:
    return "dagster/sensor_name" in run.tags


def fail_dead_runs(instance: dg.DagsterInstance) -> list[dg.DagsterRun]:
    """Fail the runs that will never end, and give the rest. Hold the study's lock to call this."""
    live = []
    for record in instance.get_run_records(dg.RunsFilter(statuses=_UNFINISHED)):
        if _is_dead(instance, record):
            instance.report_run_failed(record.dagster_run, "Its process is gone. No work is lost.")
        else:
            live.append(record.dagster_run)
    return live


def _is_dead(instance: dg.DagsterInstance, record: dg.RunRecord) -> bool:
    run = record.dagster_run
    if run.status == _Status.QUEUED:
        return False
    # Dagster notes the process of every run, also of a lab's own, as the run starts.
    for entry in instance.all_logs(run.run_id, of_type=dg.DagsterEventType.RUN_START):
        if pid := entry.dagster_event and entry.dagster_event.pid:
            try:
                process = psutil.Process(pid)
                # After a crash, the same id may have been given to a later process.
                return (
                    process.create_time() > entry.timestamp + 2
                    or process.status() == psutil.STATUS_ZOMBIE
                )
            except psutil.Error:
                return True
    waited_s = time.time() - record.update_timestamp.timestamp()
    return run.status != _Status.STARTED and waited_s > STARTING_S
