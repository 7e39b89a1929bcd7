"""``gaze probe``."""

from pathlib import Path

import click

from gaze_platform.cli.run import run_study
from gaze_platform.cli.terminal import definitions_option, study_argument, track
from gaze_platform.cli.trust import ask_for_trust
from gaze_platform.errors import printable


@click.command()
@study_argument
@click.option("--model", required=True, metavar="NAME", help="A hub or python model that answers.")
@definitions_option
def probe(study: Path, model: str, definitions: Path | None) -> None:
    """Test whether a model's answers need what people look at.

    Hides a fifth of each picture: where the model attends, where people look, and where they look
    on other pictures. Then it brings the results up to date, with probe.csv among them. If it is
    stopped, run it again.
    """
    from gaze_platform.analyses.probe.section import printed
    from gaze_platform.analyses.probe.steps import run_probe
    from gaze_platform.steps.report import current_results

    ask_for_trust(study, model)
    run_probe(study, model, track)
    status = run_study(study, definitions)
    with current_results(study) as (_, results):
        click.echo("\n".join(map(printable, printed(results, model))))
    raise click.exceptions.Exit(status)
