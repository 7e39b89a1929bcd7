"""A second Python process that runs jobs for this one, and ends when this one does."""

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import traceback
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, BinaryIO

from gaze_platform.errors import GazeError
from gaze_platform.packages import HERE


class ClusterError(GazeError):
    """A worker or the cluster failed, not the session or the model that it was working on."""


class Worker:
    """Runs one job at a time. A job is a pickled function that takes no arguments."""

    def __init__(self, *preloaded: str, log: IO[str] | None = None) -> None:
        """It starts by importing the ``preloaded`` modules. What it prints goes to ``log``."""
        self._process = subprocess.Popen(
            [sys.executable, "-m", __name__, Path.cwd(), *preloaded],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            cwd=HERE,  # where no file of the user's can shadow our packages
            # Ctrl-C must reach only this process, which then closes the worker.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )

    def run(self, job: bytes) -> Any:
        """Wait for the job's result, or raise its error."""
        jobs, answers = self._process.stdin, self._process.stdout
        assert jobs and answers
        try:
            pickle.dump(job, jobs)
            jobs.flush()
            answer, trace = pickle.load(answers)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            raise ClusterError(
                "A worker process ended in the middle of its work, perhaps for lack of memory. "
                "Run again: finished work is kept."
            ) from None
        if trace:
            answer.__context__ = RuntimeError(f"In a worker process:\n{trace}")
            raise answer
        return answer

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def close(self) -> None:
        """End it now. Jobs write only whole files, so that is safe."""
        if sys.platform != "win32" and self._process.returncode is None:
            with suppress(OSError):  # with all that it has started, which could hold its pipes open
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.kill()
        with suppress(OSError), self._process:  # closes the pipes
            pass


def _receive(pipe: BinaryIO, jobs: "queue.SimpleQueue[bytes]") -> None:
    """Queue each job. Exit when the pipe closes, as it does even if the parent is killed."""
    with suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            jobs.put(pickle.load(pipe))
    os._exit(0)


def _answer(job: bytes) -> bytes:
    try:
        return pickle.dumps((pickle.loads(job)(), ""))
    except Exception as error:
        trace = traceback.format_exc()
        with suppress(Exception):  # not every exception survives pickling
            pickle.loads(answer := pickle.dumps((error, trace)))
            return answer
        return pickle.dumps((RuntimeError(f"{type(error).__name__}: {error}"), trace))


def _serve(folder: str, *preloaded: str) -> None:
    os.chdir(folder)
    # The pipes move to other descriptors, so that no library can read from them or print to them.
    pipe, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    jobs: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_receive, args=(pipe, jobs), daemon=True).start()
    for name in preloaded:
        with suppress(Exception):  # the job that needs it raises the error again
            __import__(name)
    with suppress(OSError):
        while True:
            answers.write(_answer(jobs.get()))
            answers.flush()


if __name__ == "__main__":
    _serve(*sys.argv[1:])
