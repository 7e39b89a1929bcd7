"""Where a run's work is done."""

from collections.abc import Iterator
from contextlib import closing

import dagster as dg

from gaze_platform.pipeline.cluster import Cluster
from gaze_platform.pipeline.gpu import Gpu


@dg.resource(
    required_resource_keys={"study"},
    description="CUDA, MPS or the CPU, by compute.device, with one model on a card at a time.",
)
def gpu(context: dg.InitResourceContext) -> Gpu:
    return Gpu(context.resources.study.study.settings.compute)


@dg.resource(
    required_resource_keys={"study"},
    description="This process, or the Dask cluster at compute.scheduler.",
)
def cluster(context: dg.InitResourceContext) -> Iterator[Cluster]:
    study = context.resources.study.study
    with closing(Cluster(study.root, study.settings.compute.scheduler)) as connection:
        yield connection
