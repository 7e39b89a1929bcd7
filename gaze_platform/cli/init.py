"""``gaze init``."""

from importlib.resources import files
from pathlib import Path

import click

from gaze_platform.cli.terminal import study_argument
from gaze_platform.errors import GazeError
from gaze_platform.study.storage import write_text


@click.command()
@study_argument
def init(study: Path) -> None:
    """Start a study: a commented study.toml and its folders."""
    settings, questions = study / "study.toml", study / "questions.csv"
    if settings.exists():
        raise GazeError(f"{settings} exists already. Edit it, or name another folder.")
    for folder in ("recordings", "images", "results"):
        (study / folder).mkdir(parents=True, exist_ok=True)
    if not questions.exists():
        write_text(questions, "question_id,image_id,question,answer_type,answer\n")
    write_text(settings, files("gaze_platform.study").joinpath("template.toml").read_text("utf-8"))
    click.echo(
        f"Started a study in {study}\n"
        "Next: put the pictures in images/, list the questions in questions.csv, and name the "
        "regions and the models in study.toml. Then record or import gaze, and use gaze run."
    )
