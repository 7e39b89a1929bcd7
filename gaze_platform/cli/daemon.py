"""Dagster's daemons, changed to sleep until there is work, and then to wake at once.

As they come, they look for work on a timer. That is slow to react, and costly while idle.
"""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

from dagster._daemon import sensor as sensor_loop
from dagster._daemon.controller import DagsterDaemonController, create_daemons_from_instance

from gaze_platform.io.stamps import Stamp, stamp
from gaze_platform.store.settling import QUIET_S

_LOOK_EVERY_S = 0.2
#: While idle, our sensor still looks this often at the inputs that ``settled_files`` leaves out.
_IDLE_TICK_S = 30
_QUEUE_EVERY_S = 5


def settled_files(root: Path) -> set[tuple[str, int, int]]:
    """The files at the top of a study and in ``recordings/``, but for those being written.

    So this changes once a new file is whole, and not while the recorder adds to one.
    """
    found, now, folders = set(), time.time(), [str(root)]
    seen = set()
    while folders:
        with suppress(OSError), os.scandir(folder := folders.pop()) as entries:
            for entry in entries:
                status = entry.stat()
                if not entry.is_dir():
                    if abs(now - status.st_mtime) > QUIET_S:
                        found.add((entry.path, status.st_size, status.st_mtime_ns))
                elif folder != str(root) or entry.name == "recordings":
                    place = os.path.realpath(entry) if entry.is_symlink() else entry.path
                    folders += [] if place in seen else [place]
                    seen.add(place)
    return found


def _stamps_of_runs(root: Path) -> list[Stamp]:
    """Of the database in which Dagster keeps its runs and backfills."""
    return [stamp(root / ".dagster" / "history" / name) for name in ("runs.db", "runs.db-wal")]


class Changes:
    """Tells whether ``state()`` has changed. One that is slow to compute is asked less often."""

    def __init__(self, state: Callable[[], object]) -> None:
        self._state, self._seen, self._due = state, object(), 0.0

    def __call__(self) -> bool:
        if time.monotonic() < self._due:
            return False
        began, before = time.thread_time(), self._seen
        self._seen = self._state()
        self._due = time.monotonic() + 150 * (time.thread_time() - began)
        return self._seen != before


class _Alarm:
    """Stands in for a daemon's shutdown event, and ends each of its sleeps early on a change."""

    def __init__(self, shutdown: threading.Event, changed: Callable[[], bool]) -> None:
        self._shutdown, self._changed, self.is_set = shutdown, changed, shutdown.is_set

    def wait(self, timeout: float) -> None:
        end = time.monotonic() + timeout
        while time.monotonic() < end and not self._shutdown.wait(_LOOK_EVERY_S):
            if self._changed():
                return


@contextmanager
def daemons(workspace: Any, root: Path) -> Iterator[DagsterDaemonController]:
    """Run them in threads of this process."""
    files, new_files = Changes(lambda: settled_files(root)), threading.Event()
    too_soon = sensor_loop.is_under_min_interval

    runs = partial(Changes, partial(_stamps_of_runs, root))
    runs_changed = runs()

    def files_or_runs() -> bool:
        if changed := files():
            new_files.set()
        return runs_changed() or changed

    def is_not_due(state: Any, sensor: Any, *others: Any) -> bool:
        if sensor.name != "study_changes":
            return too_soon(state, sensor, *others)
        if new_files.is_set():
            new_files.clear()
            return False
        # Its cursor is empty only while the results are up to date.
        return not state.instigator_data.cursor and too_soon(state, sensor, _IDLE_TICK_S)

    with ExitStack() as stack:
        stack.enter_context(patch.object(sensor_loop, "is_under_min_interval", is_not_due))
        each: list[Any] = list(create_daemons_from_instance(workspace.instance))
        for daemon in map(stack.enter_context, each):
            kind = daemon.daemon_type()
            if kind == "QUEUED_RUN_COORDINATOR":
                daemon.core_loop = _dequeuing(daemon)
            if kind in ("SENSOR", "BACKFILL", "QUEUED_RUN_COORDINATOR"):
                changed = files_or_runs if kind == "SENSOR" else runs()
                daemon.core_loop = _woken(daemon.core_loop, changed)
        yield stack.enter_context(DagsterDaemonController(workspace, each))


def _woken(loop: Callable[[Any, Any], Any], changed: Callable[[], bool]) -> Any:
    return lambda workspace, shutdown: loop(workspace, _Alarm(shutdown, changed))


def _dequeuing(daemon: Any) -> Any:
    """The queue's own loop goes back to sleep if it is woken early."""

    def loop(workspace: Any, alarm: _Alarm) -> Iterator[Any]:
        while True:
            yield from daemon.run_iteration(workspace)
            alarm.wait(_QUEUE_EVERY_S)
            yield None

    return loop
