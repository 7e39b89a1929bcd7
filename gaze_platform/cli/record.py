"""``gaze record``."""

from pathlib import Path

import click

from gaze_platform.cli.terminal import study_argument


@click.command()
@study_argument
@click.option("--subject", metavar="ID", help="The subject's pseudonym; skips the login screen.")
@click.option(
    "--tracker",
    type=click.Choice(["tobii", "mouse", "simulated"]),
    default="tobii",
    show_default=True,
    help="mouse and simulated try a study with no hardware; reports label their sessions.",
)
def record(study: Path, subject: str | None, tracker: str) -> None:
    """Show a subject the questions and record where they look."""
    from gaze_platform.recorder.launch import launch

    click.echo(launch(study, subject, tracker))
