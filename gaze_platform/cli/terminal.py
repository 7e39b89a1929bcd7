"""What the commands share: the study argument, the console and the progress bar."""

import time
from collections.abc import Iterable, Iterator
from datetime import timedelta
from pathlib import Path
from typing import TypeVar

import click
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

T = TypeVar("T")
_FIRST_LINE_S, _NEXT_LINE_S = 1, 10

study_argument = click.argument(
    "study", type=click.Path(file_okay=False, resolve_path=True, path_type=Path)
)
definitions_option = click.option(
    "--definitions",
    type=click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path),
    help="A Python file whose Dagster defs join the graph: a lab's own assets and checks.",
)


def console(stderr: bool = False) -> Console:
    """A console on which users' text stays text: brackets and colons are not markup."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


def track(items: Iterable[T], label: str, total: int) -> Iterator[T]:
    """A progress bar on a terminal; in a log, a line now and then once the work is long."""
    from rich.markup import escape

    errors = Console(stderr=True)
    if not errors.is_terminal:
        start = time.monotonic()
        due = start + _FIRST_LINE_S
        for done, item in enumerate(items):
            if time.monotonic() > due:
                left_s = round((time.monotonic() - start) * (total - done) / max(done, 1))
                left = f", about {timedelta(seconds=left_s)} left" if done else ""
                click.echo(f"{label}: {done:,} of {total:,}{left}", err=True)
                due = time.monotonic() + _NEXT_LINE_S
            yield item
        return
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=errors, transient=True) as progress:
        yield from progress.track(items, total=total, description=escape(label))
