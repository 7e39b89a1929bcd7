"""``gaze run``."""

from functools import partial
from pathlib import Path

import click

from gaze_platform.cli.terminal import study_argument


@click.command()
@study_argument
def run(study: Path) -> None:
    """Bring the results up to date, and print them.

    Exits with 1 if a session, an image or a model was rejected (the rest is still scored), and
    with 2 if the run could not finish.
    """
    raise click.exceptions.Exit(run_study(study))


def run_study(root: Path) -> int:
    """Do what is out of date, show the results, and give the exit status."""
    from expectations.judge import judge
    from gaze_platform.cli.summary import show_results
    from gaze_platform.pipeline.ledger import Ledger
    from gaze_platform.pipeline.plan import plan
    from gaze_platform.pipeline.study import opened

    with opened(root, partial(click.echo, err=True)) as study:
        ledger = Ledger(study)
        if work := plan(ledger):
            with judge() as validate:  # first, so that it gets ready while Dagster does
                from gaze_platform.cli.materialize import materialize

                materialize(ledger, work, validate)
        else:
            click.echo("Nothing has changed: the results are up to date.", err=True)
        return 1 if show_results(ledger) else 0
