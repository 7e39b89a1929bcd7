"""``gaze select``."""

from pathlib import Path

import click

from gaze_platform.cli.terminal import study_argument, track
from gaze_platform.cli.trust import ask_for_trust
from gaze_platform.errors import GazeError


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
    from gaze_platform.io.files import write_csv
    from gaze_platform.models.selection import select_questions
    from gaze_platform.schemas.input_tables import SELECTION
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
