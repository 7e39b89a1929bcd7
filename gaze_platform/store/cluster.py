"""One ``map`` for all work that can be spread: a plain loop, or a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from gaze_platform.errors import GazeError
from gaze_platform.settings.trust import require_trusted_scheduler
from gaze_platform.store.code import package_version, versions

T = TypeVar("T")
_CONNECT_S = 10
_WORKERS_S = 60


class ClusterError(GazeError):
    """The cluster failed, not the session or the model that it was working on."""


class Cluster:
    """Runs jobs here, or through the Dask scheduler at ``address``.

    Jobs exchange data through the study's folder and write whole files under their fingerprints,
    so one that Dask repeats after losing a worker does no harm.
    """

    def __init__(self, root: Path, address: str | None = None) -> None:
        self._root, self.address = root, address
        self._client: Any = None

    def workers(self) -> int:
        """How many jobs are worth making of work that is costly to start."""
        return max(len(self._connected().nthreads()), 1) if self.address else 1

    def map(self, jobs: Sequence[Callable[[], T]]) -> Iterator[T]:
        """Each job's result, in order."""
        if not self.address or not jobs:
            yield from (job() for job in jobs)
            return
        from distributed import KilledWorker

        client = self._connected()
        futures = client.map(_on_worker, jobs, root=self._root, code=_software(), pure=False)
        try:
            for future in futures:
                yield self._result(future)
        except KilledWorker as error:
            raise ClusterError(
                f"Workers of {self.address} died on one job again and again. Give them more "
                "memory, and run again: finished work is kept."
            ) from error
        finally:
            for future in futures:
                future.release()

    def _result(self, future: Any) -> Any:
        from asyncio import TimeoutError as DaskTimeout
        from concurrent.futures import CancelledError

        try:
            while not future.done():
                with suppress(DaskTimeout):
                    return future.result(timeout=_CONNECT_S)
                self._await_workers()
            return future.result()
        except (CancelledError, OSError) as error:
            raise self._unreachable(error) from error

    def _connected(self) -> Any:
        if self._client is None:
            try:
                from distributed import Client
            except ImportError as error:
                raise ClusterError(
                    "compute.scheduler needs the dask extra. Remove that setting from study.toml, "
                    'or install it: pip install "gaze-platform[dask]"'
                ) from error
            try:
                require_trusted_scheduler(self._root, self.address or "")
                self._client = Client(self.address, timeout=_CONNECT_S, set_as_default=False)
            except GazeError as refusal:
                raise ClusterError(str(refusal)) from None
            except (OSError, ValueError, RuntimeError) as error:
                raise self._unreachable(error) from error
            self._await_workers()
        return self._client

    def _await_workers(self) -> None:
        from asyncio import TimeoutError as DaskTimeout

        try:
            self._client.wait_for_workers(1, timeout=_WORKERS_S)
        except DaskTimeout as error:
            raise ClusterError(
                f"{self.address} has had no worker for {_WORKERS_S} s. Start one, and run again: "
                f"dask worker {self.address}"
            ) from error

    def _unreachable(self, error: BaseException) -> ClusterError:
        return ClusterError(
            f'compute.scheduler = "{self.address}" does not answer ({error}). Start the Dask '
            "scheduler, or correct or remove that setting in study.toml."
        )

    def close(self) -> None:
        if self._client is not None:
            self._client.close()


def _software() -> object:
    return package_version(), versions("numpy", "pandas", "pyarrow", "scipy", "pillow")


def _on_worker(job: Callable[[], T], root: Path, code: object) -> T:
    if not (root / "study.toml").is_file():
        raise ClusterError(f"A Dask worker cannot see {root}. Share that folder at the same path.")
    if _software() != code:
        raise ClusterError(
            "A Dask worker has another version of Gaze Platform, NumPy, pandas, pyarrow, SciPy or "
            "Pillow, and could give other numbers. Install the same ones, and restart the workers."
        )
    return job()
