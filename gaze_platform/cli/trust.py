"""``gaze trust``, and the same question at the start of a command that runs models."""

import sys
from contextlib import suppress
from pathlib import Path

import click

from gaze_platform.cli.terminal import study_argument
from gaze_platform.errors import GazeError, printable


@click.command()
@study_argument
@click.option("--revoke", is_flag=True, help="Take the trust back.")
def trust(study: Path, revoke: bool) -> None:
    """Let this study's own Python run.

    A model of kind python runs with your rights, and so does what it imports and loads. Read it
    first if someone else wrote it. The same goes for a Dask scheduler on another machine.
    """
    from gaze_platform.settings import load_settings
    from gaze_platform.settings import trust as answers

    if revoke:
        answers.revoke(study)
        click.echo(f"Nothing in {study} is trusted now.")
        return
    subjects = answers.needing_trust(load_settings(study))
    for subject in subjects:
        answers.grant(study, subject)
        click.echo(f"Trusted {printable(str(subject))}")
    if not subjects:
        click.echo("This study runs no code of its own, so it needs no trust.")


def ask_for_trust(root: Path, model: str | None = None) -> None:
    """At a terminal, ask about all that is not trusted yet: for the study, or for one model."""
    from gaze_platform.settings import load_settings
    from gaze_platform.settings import trust as answers

    with suppress(GazeError):  # the command itself reports a fault in the settings
        settings = load_settings(root)
        if model is not None:
            chosen = {name: each for name, each in settings.models.items() if name == model}
            settings = settings.model_copy(update={"models": chosen})
        for subject in answers.needing_trust(settings):
            if answers.is_trusted(root, subject) or (_at_a_terminal() and _agrees(subject)):
                answers.grant(root, subject)


def _at_a_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()


def _agrees(subject: Path | str) -> bool:
    name = printable(str(subject))
    what = (
        f"This study runs {name}, and whatever that imports or loads, with your rights."
        if isinstance(subject, Path)
        else f"This study uses the Dask scheduler {name}, which can run code with your rights."
    )
    return click.confirm(f"{what}\nDo you trust it?", default=False, err=True)
