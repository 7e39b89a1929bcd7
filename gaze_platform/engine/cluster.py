"""Where jobs run: in this process, in worker processes beside it, or on a Dask cluster."""

import pickle
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from gaze_platform.engine.code import software
from gaze_platform.engine.worker import ClusterError, Worker

if TYPE_CHECKING:
    from gaze_platform.engine.dask_client import DaskClient

T = TypeVar("T")
_WATCH_EVERY_S = 0.1
_PRELOADED = ("gaze_platform.steps", "pandas", "pyarrow.parquet")


@dataclass
class Task:
    """A job, with its ``future`` if it was sent to the workers. Otherwise this process runs it."""

    job: Callable[[], Any]
    future: Any = None


class Cluster:
    """Runs jobs on the Dask cluster at ``address``, or else here and in ``processes`` workers."""

    def __init__(self, root: Path, address: str | None = None, processes: int = 0) -> None:
        self._root, self.address, self._processes = root, address, processes
        #: If set, it is called while this process waits for a job, and may raise to end the wait.
        self.watch: Callable[[], None] | None = None
        self._workers: list[Worker] = []
        self._local = threading.local()

    @property
    def has_workers(self) -> bool:
        return bool(self.address or self._processes)

    @cached_property
    def dask(self) -> "DaskClient":
        from gaze_platform.engine.dask_client import DaskClient

        assert self.address
        return DaskClient(self._root, self.address)

    def start(self, jobs: Iterable[Callable[[], object]], spread: bool = True) -> deque[Task]:
        """Hand jobs to the workers, if there are any and ``spread``. ``results`` must follow."""
        if spread and self.address:
            return deque(Task(job, self.dask.submit(job)) for job in jobs)
        if spread and self._processes:
            return deque(Task(j, self._threads.submit(self._send, _pickled(j))) for j in jobs)
        return deque(map(Task, jobs))

    def results(self, tasks: deque[Task]) -> Iterator[Any]:
        """Each task's result, in order. While it waits, it runs tasks that no worker has begun."""
        while tasks:
            if not tasks[0].future:
                yield tasks.popleft().job()
            elif self.address:
                watch = self.watch or (lambda: None)
                yield self.dask.result(tasks.popleft().future, watch, _WATCH_EVERY_S)
            elif tasks[0].future.done():
                yield tasks.popleft().future.result()
            elif free := next((t for t in tasks if t.future.cancel()), None):
                free.future = Future()
                free.future.set_result(free.job())
            else:
                yield self._await(tasks.popleft().future)

    def map(self, jobs: Iterable[Callable[[], T]]) -> Iterator[T]:
        return self.results(self.start(jobs))

    def run_apart(self, job: Callable[[], T]) -> T:
        """Run a job in a new process, which ``watch`` can end at any moment."""
        with ThreadPoolExecutor(1) as thread, closing(Worker()) as worker:
            return self._await(thread.submit(worker.run, _pickled(job)))

    def close(self) -> None:
        if "dask" in vars(self):
            self.dask.close()
        if "_threads" in vars(self):
            self._threads.shutdown(wait=False, cancel_futures=True)
            for worker in self._workers:
                worker.close()

    def _await(self, future: "Future[T]") -> T:
        while not wait([future], _WATCH_EVERY_S).done:
            if self.watch:
                self.watch()
        return future.result()

    @cached_property
    def _threads(self) -> ThreadPoolExecutor:
        """A thread for each worker. It takes no job until its worker is ready."""
        self._workers = [Worker(*_PRELOADED) for _ in range(self._processes)]
        free = list(self._workers)

        def adopt() -> None:
            self._local.worker = free.pop()
            # An empty job waits for the imports. If the worker died, its first real job says so.
            with suppress(ClusterError):
                self._send(pickle.dumps(int))

        return ThreadPoolExecutor(self._processes, initializer=adopt)

    def _send(self, job: bytes) -> Any:
        return self._local.worker.run(job)


def _pickled(job: Callable[[], object]) -> bytes:
    return pickle.dumps(partial(_if_same_software, job, software()))


def _if_same_software(job: Callable[[], T], expected: object) -> T:
    if software() != expected:
        raise ClusterError(
            "Gaze Platform or one of its libraries has changed since this run's process started. "
            "Run again, or restart gaze ui."
        )
    return job()
