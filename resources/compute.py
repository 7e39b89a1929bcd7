"""Where a run's work is done."""

import dagster as dg
from pydantic import Field, ValidationError

from gaze_platform.errors import GazeError
from gaze_platform.settings.compute import Compute
from gaze_platform.store.cluster import Cluster
from gaze_platform.store.gpu import Gpu
from gaze_platform.store.study import Study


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
    """The Dask cluster over which sessions and networks are spread, if there is one."""

    scheduler: str | None = Field(
        default=None, description="The scheduler's address. By default, compute.scheduler."
    )

    def of(self, study: Study) -> Cluster:
        return Cluster(study.root, self.scheduler or study.settings.compute.scheduler)
