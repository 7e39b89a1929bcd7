"""Asking the pipeline for a step, as an asset does."""

from collections.abc import Iterable, Iterator

import dagster as dg

from expectations.asset_checks import check_results
from gaze_platform.errors import GazeError
from gaze_platform.pipeline.run import Run
from gaze_platform.pipeline.settling import Superseded, giving_way
from resources.runs import from_sensor

Pipeline = dg.ResourceParam[Run]
#: Among the assets that are ready, the highest goes first: a subject may be waiting for these.
URGENT = {"dagster/priority": "1"}


def build(pipeline: Run, step: str, parts: Iterable[str] | None = None) -> None:
    """Bring a step up to date. A fault that the user can mend fails the asset in plain words."""
    try:
        pipeline.ensure(step, parts)
    except GazeError as error:
        raise dg.Failure(str(error), allow_retries=False) from None


def checked(pipeline: Run, step: str, group: str) -> Iterator[dg.AssetCheckResult]:
    """Run a group of checks, or reuse their results."""
    build(pipeline, step)
    yield from check_results(group, pipeline.stored.table(step, "checks"))


def build_unless_superseded(
    context: dg.AssetExecutionContext,
    pipeline: Run,
    step: str,
    parts: Iterable[str] | None = None,
    grace_s: float = 0,
) -> bool:
    """``build``, for slow work. In the sensor's runs it stops for a new session, and says False."""
    track = pipeline.track
    try:
        if from_sensor(context.run):
            pipeline.track = giving_way(track, pipeline.study, grace_s)
        build(pipeline, step, parts)
    except Superseded:
        context.log.info(f"The study has changed, so the next run will make the {step}.")
        return False
    finally:
        pipeline.track = track
    return True
