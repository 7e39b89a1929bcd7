"""What the commands share: the study argument, the console and the progress bar."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeVar

import click
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

T = TypeVar("T")

study_argument = click.argument(
    "study", type=click.Path(file_okay=False, resolve_path=True, path_type=Path)
)


def console(stderr: bool = False) -> Console:
    """A console on which users' text stays text: brackets and colons are not markup."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


def track(items: Iterable[T], label: str, total: int) -> Iterator[T]:
    """A progress bar on a terminal; a single line in a log."""
    from rich.markup import escape

    errors = Console(stderr=True)
    if not errors.is_terminal:
        click.echo(f"{label}: {total:,}", err=True)
        yield from items
        return
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=errors, transient=True) as progress:
        yield from progress.track(items, total=total, description=escape(label))
