"""Where a run's work is done."""

import dagster as dg
import loky
import psutil
from pydantic import Field, ValidationError

from gaze_platform.engine.cluster import Cluster
from gaze_platform.engine.study import Study
from gaze_platform.errors import GazeError
from gaze_platform.networks.gpu import Gpu
from gaze_platform.settings.compute import Compute

_MANY_BYTES, _MANY_PARTS = 2_000_000, 12
#: What a worker may grow to with thousands of questions.
_BYTES_PER_PROCESS = 800_000_000
#: Starting a worker takes as long as this many sessions do.
_SESSIONS_PER_PROCESS = 8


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
    """As many workers as have a core, memory and work. A small study is done before they start."""
    paths = [path for files in study.sessions.values() for path in files.paths]
    size = sum(seen[0] for seen in study.digest.stamps_of(paths).values() if seen)
    sessions, models = len(study.sessions), len(study.settings.models)
    if size < _MANY_BYTES and sessions + models < _MANY_PARTS:
        return 0
    busy = max(sessions // _SESSIONS_PER_PROCESS, models + 1)  # one more for the baselines
    fitting = psutil.virtual_memory().available // _BYTES_PER_PROCESS
    # loky counts only the cores that a batch system or a container allows. The run itself has one.
    return max(min(loky.cpu_count() - 1, fitting - 1, busy), 0)
