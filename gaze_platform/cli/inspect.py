"""``gaze inspect``, and the flags that it shares with ``gaze import``."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from gaze_platform.errors import list_first

Command = TypeVar("Command", bound=Callable[..., None])

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FILE_OR_FOLDER = click.Path(exists=True, path_type=Path)
ROLES = (
    *("time", "x", "y", "valid", "left_x", "left_y", "left_valid"),
    *("right_x", "right_y", "right_valid", "duration", "end"),
    *("subject", "trial", "stimulus", "question_id", "image_id", "message"),
)


def _columns(context: click.Context, _: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    columns = {}
    for pair in given:
        role, _equals, name = (part.strip() for part in pair.partition("="))
        if role not in ROLES or not name or role in columns:
            raise click.BadParameter(
                f"{pair!r} should be ROLE=NAME, with each role once. Roles: {', '.join(ROLES)}."
            )
        columns[role] = name
    return columns


def reading_options(command: Command) -> Command:
    """The flags that say how to read a file."""
    options = (
        click.option(
            "--column",
            "columns",
            multiple=True,
            metavar="ROLE=NAME",
            callback=_columns,
            help=f"Which column is which; repeat it. Roles: {', '.join(ROLES)}.",
        ),
        click.option(
            "--time-unit",
            type=click.Choice(["s", "ms", "us", "ns"]),
            help="The unit of time, if the file does not say.",
        ),
        click.option(
            "--position-unit",
            type=click.Choice(["px", "fraction", "height", "norm"]),
            help="Pixels, 0 to 1, or PsychoPy's height or norm, if the file does not say.",
        ),
        click.option(
            "--origin",
            type=click.Choice(["top-left", "bottom-left", "center", "center-y-down"]),
            help="Where (0, 0) is. With bottom-left and center, y runs upwards.",
        ),
        click.option(
            "--clock-offset",
            type=click.FloatRange(-1e11, 1e11),
            default=0.0,
            metavar="SECONDS",
            help="For BIDS: what to add to the gaze's times to get those of the events.",
        ),
    )
    for option in reversed(options):
        command = option(command)
    return command


@click.command()
@click.argument("file", type=FILE_OR_FOLDER)
@click.option("--json", "as_json", is_flag=True, help="Print all of it as JSON.")
@reading_options
def inspect(file: Path, as_json: bool, **hints: Any) -> None:
    """Say how a gaze file, or a data set's folder, is understood.

    Gives its format, samples, loss, rate and duration, and the subjects, stimuli and messages that
    "gaze import" can use. Writes nothing.
    """
    from gaze_platform.recordings.formats import read_gaze_file
    from gaze_platform.recordings.formats.export import Hints
    from gaze_platform.recordings.inspection import summarise

    summary = summarise(read_gaze_file(file, Hints(**hints)))
    if as_json:
        click.echo(json.dumps(summary, indent=2))
        return
    summary["lost"] = f"{summary['lost']} ({summary['lost'] / max(summary['samples'], 1):.1%})"
    for name, value in summary.items():
        click.echo(f"{name:<14}{_shown(value)}")


def _shown(value: object) -> str:
    if isinstance(value, list | dict):
        return list_first(map(repr, value), 12) or "none"
    return "not in the file" if value is None else str(value)
