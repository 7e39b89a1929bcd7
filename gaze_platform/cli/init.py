"""``gaze init``."""

from pathlib import Path

import click

from gaze_platform.cli.terminal import study_argument
from gaze_platform.errors import GazeError
from gaze_platform.io.files import write_text
from gaze_platform.schemas.input_tables import QUESTIONS


@click.command()
@study_argument
def init(study: Path) -> None:
    """Start a study: a commented study.toml and its folders."""
    from gaze_platform.settings import template

    settings, questions = study / "study.toml", study / "questions.csv"
    if settings.exists():
        raise GazeError(f"{settings} exists already. Edit it, or name another folder.")
    for folder in ("recordings", "images", "results"):
        (study / folder).mkdir(parents=True, exist_ok=True)
    if not questions.exists():
        write_text(questions, ",".join(QUESTIONS.names) + "\n")
    write_text(settings, template())
    click.echo(
        f"Started a study in {study}\n"
        "Next: put the pictures in images/, list the questions in questions.csv, and name the "
        "regions and the models in study.toml. Then record or import gaze, and use gaze run."
    )
