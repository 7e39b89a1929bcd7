"""The study, the GPU and the cluster, joined into the run that the assets share."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import dagster as dg

if TYPE_CHECKING:
    from gaze_platform.pipeline.run import Run, Validate


def pipeline(validate: "Validate") -> dg.ResourceDefinition:
    """The resource, whose checks are judged by ``validate``."""

    @dg.resource(
        required_resource_keys={"study", "gpu", "cluster", "progress"},
        description="Builds each step that is out of date, and reuses the files that match.",
    )
    def run(context: dg.InitResourceContext) -> Iterator["Run"]:
        from gaze_platform.pipeline.run import Run

        given = context.resources
        shared = Run(given.study, given.gpu, given.cluster, given.progress, validate)
        yield shared
        shared.tidy()

    return run
