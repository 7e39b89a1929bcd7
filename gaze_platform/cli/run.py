"""``gaze run``."""

from functools import partial
from pathlib import Path

import click

from gaze_platform.cli.terminal import definitions_option, study_argument


@click.command()
@study_argument
@definitions_option
def run(study: Path, definitions: Path | None) -> None:
    """Bring the results up to date, and print them.

    Exits with 1 if a session, an image or a model was rejected (the rest is still scored), and
    with 2 if the run could not finish.
    """
    raise click.exceptions.Exit(run_study(study, definitions))


def run_study(root: Path, definitions: Path | None = None) -> int:
    """Do what is out of date, show the results, and give the exit status."""
    from gaze_platform import steps  # noqa: F401 (declares the graph)
    from gaze_platform.cli.summary import show_results
    from gaze_platform.cli.trust import ask_for_trust
    from gaze_platform.engine.fingerprints import sha256
    from gaze_platform.engine.outputs import OutputStore
    from gaze_platform.engine.plan import plan
    from gaze_platform.engine.runner import ResultsInUse
    from gaze_platform.engine.study import open_study
    from gaze_platform.models.hub.families import refusals
    from gaze_platform.packages import HERE, imports_from

    ask_for_trust(root)
    with open_study(root, partial(click.echo, err=True)) as study:
        store, faults = OutputStore(study), []
        work = plan(store)
        for refusal in refusals(study.settings.models) if "attention" in work.steps else ():
            click.echo(study.redact(refusal), err=True)  # so that nobody waits to learn of it
        if work or study.lab["definitions"] != (sha256(definitions) if definitions else ""):
            with imports_from(HERE):
                from expectations.background import validator
            with validator() as validate:  # first, so that it gets ready while Dagster does
                from gaze_platform.cli.materialize import materialize

                faults = materialize(store, work, validate, definitions)
            work = plan(store, eager=False)
        elif not work.in_use:
            click.echo("Nothing has changed: the results are up to date.", err=True)
        if work.in_use:  # the summary would show what is old
            faults.append(f"{ResultsInUse(work.in_use)} All other results are written.")
        rejected = [] if work.in_use else show_results(store)
        for fault in faults:
            click.echo(f"Error: {fault}", err=True)
        return 1 if rejected or faults else 0
