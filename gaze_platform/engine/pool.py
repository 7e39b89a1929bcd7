"""Worker processes on this machine, which end when the process that started them does."""

import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import psutil

from gaze_platform.errors import GazeError
from gaze_platform.packages import HERE

T = TypeVar("T")


class ClusterError(GazeError):
    """A worker or the cluster failed, not the session or the model that it was working on."""


class Pool:
    """Starts at once. Each worker begins by calling ``preload``, which imports what jobs need."""

    def __init__(self, processes: int, preload: Callable[[], object]) -> None:
        from loky import ProcessPoolExecutor

        folder = Path.cwd()
        os.chdir(HERE)  # a new Python imports from its working folder, which may be a study
        try:
            self._executor = ProcessPoolExecutor(
                processes,
                initializer=_begin,
                initargs=(os.getpid(), folder, preload),
                # Otherwise loky replaces a worker that has grown by 300 MB, as ours rightly do.
                env={"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"},
            )
            self.ready = self._executor.submit(int)
        finally:
            os.chdir(folder)

    def run(self, job: Callable[[], T]) -> T:
        """Wait for the job's result, or raise its error."""
        from loky import BrokenProcessPool

        try:
            return self._executor.submit(job).result()
        except BrokenProcessPool:
            raise ClusterError(
                "A worker process ended in the middle of its work, perhaps for lack of memory. "
                "Run again: finished work is kept."
            ) from None

    def close(self) -> None:
        """End the workers now. Jobs write only whole files, so that is safe."""
        self._executor.shutdown(kill_workers=True)


def end_with(process_id: int) -> None:
    """Make this process end as soon as another has, even if that one is killed."""

    def wait() -> None:
        with suppress(psutil.Error):
            other = psutil.Process(process_id)
            while other.is_running() and other.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()


def _begin(parent_id: int, folder: Path, preload: Callable[[], object]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl-C, the parent closes the pool
    end_with(parent_id)
    with suppress(Exception):  # the job that needs it raises the error again
        preload()
    os.chdir(folder)
