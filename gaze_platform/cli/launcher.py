"""The run launcher of ``gaze ui``, which keeps a process ready for the next run.

Dagster's own starts a process for each run, whose imports take longer than checking a session.
"""

import pickle
import sys
import threading
from functools import partial
from typing import IO

import dagster as dg
from dagster._core.definitions.reconstruct import ReconstructableRepository
from dagster._core.instance.ref import InstanceRef
from dagster._core.launcher import LaunchRunContext, RunLauncher
from dagster._grpc.impl import core_execute_run
from dagster._utils import send_interrupt
from dagster._utils.interrupts import capture_interrupts

from gaze_platform.engine.worker import Worker

#: The next standby process starts when a run ends, or after this long. Any sooner, its imports
#: would slow the run's checks.
_HEAD_START_S = 15
_STOPPING_S = 5


class StandbyLauncher(RunLauncher):
    """Each run still gets a process of its own, so that nothing is left over from the last."""

    def __init__(self, log: IO[str]) -> None:
        self._start = partial(Worker, "gaze_platform.cli.standby", log=log)
        self._lock, self._closed = threading.Lock(), False
        self._standby: Worker | None = self._start()
        self._running: dict[str, tuple[Worker, threading.Thread]] = {}

    def launch_run(self, context: LaunchRunContext) -> None:
        run_id = context.dagster_run.run_id
        with self._lock:
            ready, self._standby = self._standby, None
            worker = ready if ready and ready.is_alive() else self._start()
            thread = threading.Thread(target=self._follow, args=(worker, run_id), daemon=True)
            self._running[run_id] = worker, thread
            thread.start()

    def terminate(self, run_id: str) -> bool:
        """The run's own process sees the new status, and stops."""
        run = self._instance.get_run_by_id(run_id)
        if not run or run.is_finished or run_id not in self._running:
            return False
        self._instance.report_run_canceling(run)
        return True

    def close(self) -> None:
        """Ask each run to stop, then end it. It loses no finished work by that."""
        with self._lock:
            self._closed, running = True, dict(self._running)
            if self._standby:
                self._standby.close()
        for run_id in running:
            self.terminate(run_id)
        for worker, thread in running.values():
            thread.join(_STOPPING_S)
            worker.close()
            thread.join(_STOPPING_S)

    def _follow(self, worker: Worker, run_id: str) -> None:
        timer = threading.Timer(_HEAD_START_S, self._prepare_next)
        timer.daemon = True
        timer.start()
        try:
            worker.run(pickle.dumps(partial(_execute, self._instance.get_ref(), run_id)))
        except Exception as error:
            if (run := self._instance.get_run_by_id(run_id)) and not run.is_finished:
                self._instance.report_run_failed(run, str(error))
        finally:
            timer.cancel()
            worker.close()
            del self._running[run_id]
            self._prepare_next()

    def _prepare_next(self) -> None:
        with self._lock:
            if not (self._standby or self._closed):
                self._standby = self._start()


def _execute(reference: InstanceRef, run_id: str) -> None:
    """The whole of a run, in its own process."""
    ended = threading.Event()

    def stop_if_canceled() -> None:
        while not ended.wait(1):
            run = instance.get_run_by_id(run_id)
            if run is None or run.status.value in ("CANCELING", "CANCELED"):
                send_interrupt()
                return

    with capture_interrupts(), dg.DagsterInstance.from_ref(reference) as instance:
        run = instance.get_run_by_id(run_id)
        assert run
        threading.Thread(target=stop_if_canceled, daemon=True).start()
        try:
            # Never the code that the run itself names: the history may be someone else's.
            definitions = ReconstructableRepository.for_module("gaze_platform.definitions", "defs")
            job = definitions.get_reconstructable_job(run.job_name)
            for _ in core_execute_run(job, run, instance, inject_env_vars=False):
                pass
        finally:
            ended.set()
            sys.stdout.flush()
