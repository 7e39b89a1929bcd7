"""Progress in a run's log, where there is no terminal."""

from collections.abc import Iterable
from typing import TypeVar

import dagster as dg

from gaze_platform.progress import Track

T = TypeVar("T")


@dg.resource(description="Says in the run's log what long work has begun.")
def progress(context: dg.InitResourceContext) -> Track:
    def track(items: Iterable[T], label: str, total: int) -> Iterable[T]:
        assert context.log
        context.log.info(f"{label}: {total:,}")
        return items

    return track
