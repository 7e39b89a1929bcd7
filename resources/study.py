"""The study folder, locked for the whole of a run."""

import os
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import dagster as dg

from gaze_platform.errors import GazeError
from gaze_platform.pipeline.ledger import Ledger
from gaze_platform.pipeline.settling import hold_unsettled
from gaze_platform.pipeline.study import opened
from resources.runs import claim, from_sensor


def study_root() -> Path:
    """The folder that ``GAZE_STUDY`` names."""
    if not os.environ.get("GAZE_STUDY"):
        raise GazeError(
            "GAZE_STUDY is not set. Set it to the study's folder, or use gaze ui STUDY."
        )
    return Path(os.environ["GAZE_STUDY"]).resolve()


@dg.resource(
    description="The folder that GAZE_STUDY names: its settings and files, under its lock."
)
def study(context: dg.InitResourceContext) -> Iterator[Ledger]:
    assert context.instance and context.run and context.log
    claim(context.instance, context.run)
    with ExitStack() as stack:
        try:
            ledger = Ledger(stack.enter_context(opened(study_root(), context.log.info)))
        except GazeError as error:
            raise dg.Failure(str(error)) from None
        if from_sensor(context.run):
            hold_unsettled(ledger)
        yield ledger
