"""Dagster's daemons, changed to sleep until there is work, and then to wake at once.

Unchanged, they look for work on a timer. That is slow to react, and costly while idle.
"""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sized
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

from dagster._daemon.controller import DagsterDaemonController, create_daemons_from_instance
from dagster._daemon.sensor import is_under_min_interval

from gaze_platform.engine.settling import QUIET_S
from gaze_platform.io.files import Stamp, stamp, visible_files

_LOOK_EVERY_S, _FILES_PER_S = 0.2, 1000
#: While idle, our sensor still looks this often at the inputs that ``settled_files`` leaves out.
_IDLE_TICK_S = 30
_QUEUE_EVERY_S = 5


def settled_files(root: Path) -> set[tuple[str, int, int]]:
    """The files at the top of a study and in ``recordings/``, except those being written.

    So this changes once a new file is whole, and not while the recorder adds to one.
    """
    found, now = set(), time.time()
    paths = [os.path.join(*file) for file in visible_files(root / "recordings")]  # noqa: PTH118
    with suppress(OSError):
        paths += [entry.path for entry in os.scandir(root) if entry.is_file()]
    for path in paths:
        with suppress(OSError):
            status = os.stat(path)  # noqa: PTH116 (making a Path would take longer than this)
            if abs(now - status.st_mtime) > QUIET_S:
                found.add((path, status.st_size, status.st_mtime_ns))
    return found


def _stamps_of_runs(root: Path) -> list[Stamp]:
    """Of the database in which Dagster keeps its runs and backfills."""
    return [stamp(root / ".dagster" / "history" / name) for name in ("runs.db", "runs.db-wal")]


class Changes:
    """Tells whether some files have changed. The more there are, the less often it looks."""

    def __init__(self, state: Callable[[Path], Sized], root: Path) -> None:
        self._state, self._due = partial(state, root), 0.0
        self._seen: Sized | None = None

    def __call__(self) -> bool:
        if time.monotonic() < self._due:
            return False
        before, self._seen = self._seen, self._state()
        self._due = time.monotonic() + len(self._seen) / _FILES_PER_S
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


class _SensorPace:
    """When our sensor ticks. A lab's sensors keep their own pace."""

    def __init__(self, root: Path) -> None:
        self._files, self._runs = Changes(settled_files, root), Changes(_stamps_of_runs, root)
        self._changed_at = 0.0

    def has_news(self) -> bool:
        if changed := self._files():
            self._changed_at = time.time()
        return self._runs() or changed

    def is_too_soon(self, state: Any, sensor: Any, *others: Any) -> bool:
        if sensor.name != "study_changes":
            return is_under_min_interval(state, sensor, *others)
        last = state.instigator_data
        # The cursor is empty only while the results are up to date.
        if last.cursor or (last.last_tick_start_timestamp or 0) <= self._changed_at:
            return False
        return is_under_min_interval(state, sensor, _IDLE_TICK_S)


@contextmanager
def daemons(workspace: Any, root: Path) -> Iterator[DagsterDaemonController]:
    """Run them in threads of this process."""
    pace = _SensorPace(root)
    with ExitStack() as stack:
        stack.enter_context(patch("dagster._daemon.sensor.is_under_min_interval", pace.is_too_soon))
        each: list[Any] = list(create_daemons_from_instance(workspace.instance))
        for daemon in map(stack.enter_context, each):
            kind = daemon.daemon_type()
            if kind == "SENSOR":
                daemon.core_loop = _woken(daemon.core_loop, pace.has_news)
            elif kind == "BACKFILL":
                daemon.core_loop = _woken(daemon.core_loop, Changes(_stamps_of_runs, root))
            elif kind == "QUEUED_RUN_COORDINATOR":
                daemon.core_loop = _woken(_dequeuing(daemon), Changes(_stamps_of_runs, root))
        yield stack.enter_context(DagsterDaemonController(workspace, each))


def _woken(loop: Callable[[Any, Any], Any], changed: Callable[[], bool]) -> Any:
    return lambda workspace, shutdown: loop(workspace, _Alarm(shutdown, changed))


def _dequeuing(daemon: Any) -> Any:
    """Replaces the queue daemon's loop, which would go back to sleep when it is woken early."""

    def loop(workspace: Any, alarm: _Alarm) -> Iterator[Any]:
        while True:
            yield from daemon.run_iteration(workspace)
            alarm.wait(_QUEUE_EVERY_S)
            yield None

    return loop
