"""Where jobs run: in this process, in worker processes beside it, or on a Dask cluster."""

import importlib
import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from gaze_platform.engine.code import other_software, software
from gaze_platform.engine.pool import ClusterError, Pool

if TYPE_CHECKING:
    from gaze_platform.engine.dask_client import DaskClient

T = TypeVar("T")


@dataclass
class Task:
    """A job, with its ``future`` if it was sent to the workers. Otherwise this process runs it."""

    job: Callable[[], Any]
    future: Any = None


class Cluster:
    """Runs jobs on the Dask cluster at ``address``, or else here and in ``processes`` workers."""

    def __init__(self, root: Path, address: str | None = None, processes: int = 0) -> None:
        self._root, self.address, self._processes = root, address, processes
        self.has_workers = bool(address or processes)

    @cached_property
    def dask(self) -> "DaskClient":
        from gaze_platform.engine.dask_client import DaskClient

        assert self.address
        return DaskClient(self._root, self.address)

    @cached_property
    def _pool(self) -> Pool:
        return Pool(self._processes, _preload)

    @cached_property
    def _queue(self) -> ThreadPoolExecutor:
        """Hands on a job only when a worker is free, so that this process can take the rest."""
        return ThreadPoolExecutor(self._processes, initializer=partial(wait, [self._pool.ready]))

    def start(self, jobs: Iterable[Callable[[], object]], spread: bool = True) -> deque[Task]:
        """Hand jobs to the workers, if there are any and ``spread``. ``results`` must follow."""
        return deque(
            Task(j, self._submit(j) if spread and self.has_workers else None) for j in jobs
        )

    def _submit(self, job: Callable[[], object]) -> Any:
        # It is pickled now, since its arguments may change while it waits.
        sent = partial(_on_worker, pickle.dumps(job), self._root, software())
        return self.dask.submit(sent) if self.address else self._queue.submit(self._pool.run, sent)

    def results(self, tasks: deque[Task]) -> Iterator[Any]:
        """Each task's result, in order. While it waits, it runs tasks that no worker has begun."""
        while tasks:
            if not (future := tasks[0].future):
                yield tasks.popleft().job()
            elif self.address:
                yield self.dask.result(tasks.popleft().future)
            elif not future.done() and (
                free := next((t for t in tasks if t.future.cancel()), None)
            ):
                free.future = Future()
                free.future.set_result(free.job())
            else:
                yield tasks.popleft().future.result()

    def map(self, jobs: Iterable[Callable[[], T]]) -> Iterator[T]:
        return self.results(self.start(jobs))

    def close(self) -> None:
        if "dask" in vars(self):
            self.dask.close()
        if "_queue" in vars(self):
            self._queue.shutdown(wait=False, cancel_futures=True)
            self._pool.close()


def _preload() -> None:
    for name in ("gaze_platform.steps", "pandas", "pyarrow.parquet"):
        importlib.import_module(name)


def _on_worker(job: bytes, root: Path, expected: dict[str, str]) -> Any:
    if not (root / "study.toml").is_file():
        raise ClusterError(f"A worker cannot see {root / 'study.toml'}. Share it at the same path.")
    if others := other_software(expected):
        raise ClusterError(
            f"A worker has another version of {', '.join(others)}, and could give other results. "
            "Install the same everywhere, and start the workers and the command again."
        )
    return pickle.loads(job)()
