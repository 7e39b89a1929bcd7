"""``gaze inspect`` and ``gaze import``."""

import json
import re
from collections.abc import Callable
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import click

from gaze_platform.bench.sets import SETS
from gaze_platform.cli.terminal import study_argument, track
from gaze_platform.errors import GazeError, counted, list_first
from gaze_platform.recordings.names import pseudonym

Command = TypeVar("Command", bound=Callable[..., None])

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_FILE_OR_FOLDER = click.Path(exists=True, path_type=Path)
_ROLES = (
    *("time", "x", "y", "valid", "left_x", "left_y", "left_valid"),
    *("right_x", "right_y", "right_valid", "duration", "end"),
    *("subject", "trial", "stimulus", "question_id", "image_id", "message"),
)
_LISTED = 20


def _columns(context: click.Context, _: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    columns = {}
    for pair in given:
        role, _equals, name = (part.strip() for part in pair.partition("="))
        if role not in _ROLES or not name or role in columns:
            raise click.BadParameter(
                f"{pair!r} should be ROLE=NAME, with each role once. Roles: {', '.join(_ROLES)}."
            )
        columns[role] = name
    return columns


def _reading_options(command: Command) -> Command:
    """The flags that say how to read a file."""
    options = (
        click.option(
            "--column",
            "columns",
            multiple=True,
            metavar="ROLE=NAME",
            callback=_columns,
            help=f"Which column is which; repeat it. Roles: {', '.join(_ROLES)}.",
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
@click.argument("file", type=_FILE_OR_FOLDER)
@click.option("--json", "as_json", is_flag=True, help="Print all of it as JSON.")
@_reading_options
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


def _size(context: click.Context, _: click.Parameter, given: str | None) -> tuple[int, int] | None:
    if given is None:
        return None
    if size := re.fullmatch(r" *([1-9][0-9]{1,4}) *[xX×*, ] *([1-9][0-9]{1,4}) *", given):
        return int(size[1]), int(size[2])
    raise click.BadParameter(f"{given!r} should be pixels, such as 1920x1080.")


def _subject(context: click.Context, _: click.Parameter, given: str | None) -> str | None:
    try:
        return None if given is None else pseudonym(given)
    except GazeError as error:
        raise click.BadParameter(str(error)) from None


def _copies(context: click.Context, _: click.Parameter, given: tuple[str, ...]) -> dict[str, Path]:
    copies = {}
    for pair in given:
        name, _equals, folder = pair.partition("=")
        if name not in SETS or name in copies or not folder:
            raise click.BadParameter(
                f"{pair!r} should be NAME=FOLDER, with each name once. Names: {', '.join(SETS)}."
            )
        copies[name] = Path(folder).expanduser()
        if not copies[name].is_dir():
            raise click.BadParameter(f"{folder} is no folder.")
    return copies


data_option = click.option(
    "--data",
    "copies",
    multiple=True,
    metavar="NAME=FOLDER",
    callback=_copies,
    help="A copy of a frozen set's repository, in place of the download. Repeat it for each set.",
)


@click.command("import")
@study_argument
@click.argument("given", nargs=-1, required=True, metavar="FILES...")
@click.option(
    "--stimuli",
    type=_FILE,
    help="A table of stimulus and question_id: which of the export's stimuli are trials.",
)
@click.option(
    "--between",
    nargs=2,
    metavar="START END",
    help="The first words of the messages that start and end a stimulus.",
)
@click.option(
    "--trials",
    type=_FILE,
    help="In place of --stimuli: a table of question_id, start_s and end_s.",
)
@click.option("--subject", metavar="ID", callback=_subject, help="Whose gaze the files are.")
@click.option("--screen", metavar="WIDTHxHEIGHT", callback=_size, help="The screen, in pixels.")
@click.option(
    "--images",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A data set's pictures. Those that it uses are copied into the study.",
)
@click.option("--pooled", is_flag=True, help="The folder has maps of many people's gaze.")
@click.option("--questions", type=_FILE, help="With --pooled: the maps' questions.")
@click.option("--first", type=click.IntRange(1), metavar="N", help="Only the first N pictures.")
@click.option(
    "--replace",
    is_flag=True,
    help="Import afresh what was imported before. The old files are kept in replaced/.",
)
@data_option
@_reading_options
def import_(study: Path, given: tuple[str, ...], copies: dict[str, Path], **flags: Any) -> None:
    """Turn trackers' exports or public data sets into sessions.

    Reads Tobii Pro Lab, Tobii Studio, Tobii SDK dumps, PyGaze, PsychoPy's Tobii logs, E-Prime,
    Gazepoint, EyeLink ASC, SMI, jsPsych, BIDS, and any table whose columns you name. Makes a whole
    study of the folder of TASKVIS, OSIE, Winograd or a pysaliency data set, of COCO-Search18, or of
    a table of subject, image_id or question_id, x, y and duration_ms. The name of a frozen set
    (osie-100, taskvis or winograd) downloads it.

    It asks for what a file does not say, names each recording that it leaves out, and never
    overwrites one.
    """
    import pandas as pd

    from gaze_platform.metrics.pooled_maps import read_pooled
    from gaze_platform.recordings.formats.export import Hints
    from gaze_platform.recordings.importing import import_files
    from gaze_platform.recordings.importing.exports import Request
    from gaze_platform.recordings.importing.plausibility import in_words

    if flags["trials"] and (flags["stimuli"] or flags["between"]):
        raise click.UsageError("--trials gives the trials, so leave out --stimuli and --between.")
    files = []
    for text in given:
        is_path = Path(text).exists() and Path(text).resolve() != study
        if (frozen := SETS.get(text)) and (copies.get(text) or not is_path):
            click.echo(frozen.notice)
            files.append(frozen.fetch(copies.pop(text, None), track))
            flags["first"] = flags["first"] or frozen.first
        else:
            files.append(_FILE_OR_FOLDER(text, ctx=click.get_current_context()))
    if copies:
        raise click.UsageError(f"--data gives a copy of {list_first(copies)}, which is not named.")
    pooled, questions = flags.pop("pooled"), flags.pop("questions")
    if (questions and not pooled) or (pooled and not all(map(Path.is_dir, files))):
        raise click.UsageError("--questions needs --pooled, and that takes a folder of maps.")
    if pooled:
        flags["reader"] = partial(read_pooled, questions=questions, first=flags["first"])
    hints = Hints(**{field.name: flags.pop(field.name) for field in fields(Hints)})
    outcome = import_files(study, files, Request(hints, **flags), track)
    trials = pd.concat(session.trials for session in outcome.sessions)
    new = sum(session.new for session in outcome.sessions)
    there = f"; {old:,} there already" if (old := len(outcome.sessions) - new) else ""
    click.echo(f"Imported {counted(new, 'session')} into {study / 'recordings'}{there}")
    for session in outcome.sessions[: 0 if pooled else _LISTED]:
        rows = counted(session.samples, session.kind.removesuffix("s"))
        counts = f"{counted(len(session.trials), 'trial')}, {rows}, {in_words(session.trials)}"
        origin = f" (from {session.origin})" if len(files) > 1 else ""
        click.echo(f"  {session.key}: {counts}{origin}")
    if len(outcome.sessions) > _LISTED:
        click.echo(f"  and {len(outcome.sessions) - _LISTED:,} more")
    for note in outcome.notes:
        click.echo(note)
    checked = f"{counted(len(trials), 'trial')}, {in_words(trials)}"
    if pooled:
        checked = f"{counted(len(trials), 'pooled map')}, each stretched over its whole picture"
    click.echo(f"Check these against the experiment: {checked}.")
    start = "" if (study / "study.toml").exists() else "gaze init, and then "
    click.echo(f"Next: {start}gaze run")
