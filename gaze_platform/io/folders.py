"""Listing a folder without its hidden files."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

#: Prefixes of hidden files, and of what editors, archivers and Python leave behind.
_HIDDEN = (".", "~$", "__MACOSX", "__pycache__")


def visible_files(
    folder: Path, on_error: Callable[[OSError], None] | None = None
) -> Iterator[tuple[str, str]]:
    """The folder and the name of each file at any depth, following links."""
    for parent, folders, names in os.walk(folder, onerror=on_error, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith(_HIDDEN)]
        yield from ((parent, name) for name in sorted(names) if not name.startswith(_HIDDEN))


def files_under(path: Path) -> list[Path]:
    """The path itself, or the visible files of a folder."""
    return sorted(Path(*found) for found in visible_files(path)) if path.is_dir() else [path]
