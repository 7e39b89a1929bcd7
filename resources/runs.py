"""Telling live runs from dead ones. A dead run would hold its place in the queue for ever."""

import json
import socket
import time

import dagster as dg
import psutil

_PROCESS_TAG = ".dagster/gaze/process"
_Status = dg.DagsterRunStatus
_UNFINISHED = [
    _Status.QUEUED,
    _Status.NOT_STARTED,
    _Status.STARTING,
    _Status.STARTED,
    _Status.CANCELING,
]
#: How long a run may take to name its process.
STARTING_S = 60


def process_tags() -> dict[str, str]:
    """Name this process. Its id alone could be given to another after a crash."""
    me = psutil.Process()
    return {_PROCESS_TAG: json.dumps([socket.gethostname(), me.pid, me.create_time()])}


def claim(instance: dg.DagsterInstance, run: dg.DagsterRun) -> None:
    """Record that this process executes the run."""
    instance.add_run_tags(run.run_id, process_tags())


def from_sensor(run: dg.DagsterRun) -> bool:
    return "dagster/sensor_name" in run.tags


def fail_dead_runs(instance: dg.DagsterInstance) -> int:
    """Fail the runs that will never end, and count the rest. Hold the study's lock to call this."""
    live = 0
    for record in instance.get_run_records(dg.RunsFilter(statuses=_UNFINISHED)):
        if _is_dead(record):
            instance.report_run_failed(record.dagster_run, "Its process is gone. No work is lost.")
        else:
            live += 1
    return live


def _is_dead(record: dg.RunRecord) -> bool:
    run = record.dagster_run
    if run.status == _Status.QUEUED:
        return False
    host, pid, created = json.loads(run.tags.get(_PROCESS_TAG, "[null, 0, 0]"))
    if host != socket.gethostname():
        return time.time() - record.update_timestamp.timestamp() > STARTING_S
    try:
        process = psutil.Process(pid)
        return abs(process.create_time() - created) > 2 or process.status() == psutil.STATUS_ZOMBIE
    except psutil.Error:
        return True
