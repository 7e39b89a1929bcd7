"""Where a run's work is done."""

import os
import sys

import dagster as dg
from pydantic import Field, ValidationError

from gaze_platform.engine.cluster import Cluster
from gaze_platform.engine.study import Study
from gaze_platform.errors import GazeError
from gaze_platform.networks.gpu import Gpu
from gaze_platform.settings.compute import Compute

_MANY_BYTES, _MANY_PARTS = 2_000_000, 12
#: Each takes a few hundred megabytes, and much of a run cannot be spread.
_MOST_PROCESSES = 3


class GpuResource(dg.ConfigurableResource):
    """The device on which networks run, with one model on a card at a time."""

    device: str | None = Field(
        default=None, description="auto, cpu, mps, cuda or cuda:1. By default, compute.device."
    )

    def of(self, study: Study) -> Gpu:
        compute = study.settings.compute
        try:
            return Gpu(
                Compute.model_validate(dict(compute) | {"device": self.device or compute.device})
            )
        except ValidationError as error:
            raise GazeError(f"The resource gpu: {error.errors()[0]['msg']}.") from None


class ClusterResource(dg.ConfigurableResource):
    """Where sessions and models are spread: over a Dask cluster, or this machine's cores."""

    scheduler: str | None = Field(
        default=None, description="The scheduler's address. By default, compute.scheduler."
    )

    def of(self, study: Study) -> Cluster:
        address = self.scheduler or study.settings.compute.scheduler
        return Cluster(study.root, address, _processes(study))


def _processes(study: Study) -> int:
    """How many worker processes to start. A small study is done before they would be ready."""
    paths = [path for files in study.sessions.values() for path in files.paths]
    size = sum(seen[0] for seen in study.digest.stamps_of(paths).values() if seen)
    if size < _MANY_BYTES and len(study.sessions) + len(study.settings.models) < _MANY_PARTS:
        return 0
    # Linux can limit a process to some of the cores, as a batch system does.
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return min(cores - 1, _MOST_PROCESSES)
