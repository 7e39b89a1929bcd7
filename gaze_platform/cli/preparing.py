"""The commands that make a study and its sessions: demo, init, doctor, train, select, record."""

from pathlib import Path

import click

from gaze_platform.cli.terminal import console, study_argument, track
from gaze_platform.cli.trust import ask_for_trust
from gaze_platform.errors import GazeError
from gaze_platform.io.files import write_csv, write_text
from gaze_platform.schemas.input_tables import QUESTIONS, SELECTION

_FOLDER = click.Path(file_okay=False, resolve_path=True, path_type=Path)


@click.command()
@click.argument("study", default="demo-study", type=_FOLDER)
def demo(study: Path) -> None:
    """Make a simulated study, and run it.

    Generates scenes, trains a small MCAN, selects 300 questions and simulates three subjects, in
    the folder STUDY (demo-study, if not given). It downloads nothing.
    """
    from gaze_platform.cli.run import run_study
    from gaze_platform.demo.build import DemoSize, build_demo

    build_demo(study, DemoSize(), track, click.echo)
    raise click.exceptions.Exit(run_study(study))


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


@click.command()
@click.argument("study", required=False, type=_FOLDER)
def doctor(study: Path | None) -> None:
    """Say what this machine can do, and how to fix what it cannot.

    With STUDY, also whether it can record that study and run each of its models; the exit status
    is then 1 if it cannot score all of the study. It looks for no tracker, and changes nothing.
    """
    from rich.table import Table
    from rich.text import Text

    from gaze_platform.cli import diagnosis

    findings = diagnosis.of_machine()
    if study:
        findings += diagnosis.of_study(study)
    table = Table.grid(padding=(0, 2))
    for overflow in ("ellipsis", "fold", "fold"):
        table.add_column(overflow=overflow, no_wrap=overflow != "fold")
    for finding in findings:
        verdict = Text("yes", "green") if finding.can else Text("no", "yellow")
        table.add_row(verdict, finding.task, finding.detail)
    console().print(table, soft_wrap=False)
    if any(finding.stops_scoring and not finding.can for finding in findings):
        raise click.exceptions.Exit(1)


@click.command()
@study_argument
@click.option("--model", required=True, metavar="NAME", help="A model of kind mcan in study.toml.")
def train(study: Path, model: str) -> None:
    """Train MCAN, or resume a training that was stopped.

    The data and the recipe are in [models.NAME.train]. Accuracy is measured on the study's
    questions that are not trained on.
    """
    from gaze_platform.models.device import choose_device

    choose_device("cpu")  # says so plainly if torch is missing
    from gaze_platform.models.mcan import training
    from gaze_platform.steps.features import pool_for_training

    ask_for_trust(study, model)
    training.train(study, model, track, click.echo, pool_for_training(study, track))


@click.command()
@study_argument
@click.option("--model", required=True, metavar="NAME", help="A model that gives answers.")
@click.option(
    "--per-group",
    type=click.IntRange(min=0),
    default=50,
    show_default=True,
    help="Correct answers, and wrong ones, per answer type.",
)
@click.option(
    "--random",
    type=click.IntRange(min=0),
    default=0,
    help="Further questions per answer type, drawn at random.",
)
@click.option("--seed", type=int, default=0, show_default=True, help="Seed of the random draw.")
@click.option("--replace", is_flag=True, help="Replace an existing selection.")
def select(study: Path, model: str, per_group: int, random: int, seed: int, replace: bool) -> None:
    """Choose the questions that people are shown.

    Runs the model over all the questions, and writes selection.csv: per answer type, its least
    confident correct answers and its most confident wrong ones. If it is stopped, run it again.
    """
    from gaze_platform.models.selection import select_questions
    from gaze_platform.steps.answers import all_answers

    if not (per_group or random):
        raise click.UsageError("--per-group 0 selects nothing unless --random is above 0.")
    path = study / "selection.csv"
    _protect(path, replace)
    ask_for_trust(study, model)
    answers, caveats = all_answers(study, model, track)
    selection, shortfalls = select_questions(answers, model, per_group, random, seed)
    _protect(path, replace)  # the run may have taken hours
    write_csv(path, selection, SELECTION)
    click.echo(f"Selected {len(selection):,} of {len(answers):,} questions into {path}")
    for answer_type, group in selection.groupby("answer_type"):
        counts = group.groupby("stratum", sort=False).size()
        listed = ", ".join(f"{count} {stratum}" for stratum, count in counts.items())
        click.echo(f"  {answer_type or 'no answer type'}: {listed}")
    for note in (*(f"{model}: {caveat}" for caveat in caveats), *shortfalls):
        click.echo(note)


def _protect(path: Path, replace: bool) -> None:
    if path.exists() and not replace:
        raise GazeError(
            f"{path} exists, and people may already have been shown its questions. To choose "
            "others, add --replace."
        )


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
