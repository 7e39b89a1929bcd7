"""A connection to a Dask scheduler, with its failures in plain words."""

from asyncio import TimeoutError as DaskTimeout
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from pathlib import Path
from typing import Any

from gaze_platform.engine.pool import ClusterError
from gaze_platform.errors import GazeError
from gaze_platform.settings.trust import require_trusted_scheduler

_CONNECT_S = 10
_WORKERS_S = 60


class DaskClient:
    """Sends jobs to a Dask cluster whose workers share the study's folder.

    A job writes only whole files under their fingerprints, so Dask may safely repeat it after
    losing a worker.
    """

    def __init__(self, root: Path, address: str) -> None:
        self._address = address
        try:
            from distributed import Client
        except ImportError as error:
            raise ClusterError(
                "compute.scheduler needs the dask extra. Remove that setting from study.toml, "
                'or install it: pip install "gaze-platform[dask]"'
            ) from error
        try:
            require_trusted_scheduler(root, address)
            self._client = Client(address, timeout=_CONNECT_S, set_as_default=False)
        except GazeError as refusal:
            raise ClusterError(str(refusal)) from None
        except (OSError, ValueError, RuntimeError) as error:
            raise self._unreachable(error) from error

    def workers(self) -> int:
        self._await_workers()
        return max(len(self._client.nthreads()), 1)

    def submit(self, job: Callable[[], object]) -> Any:
        return self._client.submit(job, pure=False)

    def result(self, future: Any) -> Any:
        """Wait for a submitted job, as long as there are workers."""
        from distributed import KilledWorker

        try:
            while not future.done():
                with suppress(DaskTimeout):
                    return future.result(timeout=1)
                self._await_workers()
            return future.result()
        except KilledWorker as error:
            raise ClusterError(
                f"Workers of {self._address} died on one job again and again. Give them more "
                "memory, and run again: finished work is kept."
            ) from error
        except (CancelledError, OSError) as error:
            if future.status == "error":  # the job itself raised it
                raise
            raise self._unreachable(error) from error

    def close(self) -> None:
        self._client.close()

    def _await_workers(self) -> None:
        try:
            self._client.wait_for_workers(1, timeout=_WORKERS_S)
        except DaskTimeout as error:
            raise ClusterError(
                f"{self._address} has had no worker for {_WORKERS_S} s. Start one, and run again: "
                f"dask worker {self._address}"
            ) from error

    def _unreachable(self, error: BaseException) -> ClusterError:
        return ClusterError(
            f'compute.scheduler = "{self._address}" does not answer ({error}). Start the Dask '
            "scheduler, or correct or remove that setting in study.toml."
        )
