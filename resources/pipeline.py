"""The study, the GPU, the cluster and the checks, joined into the run that the assets share."""

from collections.abc import Iterator

import dagster as dg

from gaze_platform.pipeline.run import Run


@dg.resource(
    required_resource_keys={"study", "gpu", "cluster", "progress", "checks"},
    description="Builds each step that is out of date, and reuses the files that match.",
)
def pipeline(context: dg.InitResourceContext) -> Iterator[Run]:
    given = context.resources
    run = Run(given.study, given.gpu, given.cluster, given.progress, given.checks)
    yield run
    run.tidy()
