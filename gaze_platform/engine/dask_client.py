"""A connection to a Dask scheduler, with its failures in plain words."""

from asyncio import TimeoutError as DaskTimeout
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from gaze_platform.engine.code import other_software, software
from gaze_platform.engine.worker import ClusterError
from gaze_platform.errors import GazeError
from gaze_platform.settings.trust import require_trusted_scheduler

T = TypeVar("T")
_CONNECT_S = 10
_WORKERS_S = 60


class DaskClient:
    """Sends jobs to a Dask cluster whose workers share the study's folder.

    A job writes only whole files under their fingerprints, so Dask may safely repeat it after
    losing a worker.
    """

    def __init__(self, root: Path, address: str) -> None:
        self._root, self._address = root, address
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
        return self._client.submit(_on_worker, job, self._root, software(), pure=False)

    def result(self, future: Any, watch: Callable[[], None], every_s: float) -> Any:
        """Wait for a submitted job, and call ``watch`` meanwhile."""
        from distributed import KilledWorker

        try:
            while not future.done():
                with suppress(DaskTimeout):
                    return future.result(timeout=every_s)
                watch()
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


def _on_worker(job: Callable[[], T], root: Path, code: dict[str, str]) -> T:
    if not (root / "study.toml").is_file():
        raise ClusterError(f"A Dask worker cannot see {root}. Share that folder at the same path.")
    if others := other_software(code):
        raise ClusterError(
            f"A Dask worker has another version of {', '.join(others)}, and could give other "
            "results. Install the same, and restart the workers."
        )
    return job()
