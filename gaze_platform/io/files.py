"""Listing files, telling that one has changed, and writing one in a single step."""

import errno
import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from tenacity import retry, retry_if_exception_type, stop_after_delay, wait_fixed

from gaze_platform.errors import GazeError
from gaze_platform.io.text import as_cell
from gaze_platform.schemas.schema import Schema

if TYPE_CHECKING:
    import pandas as pd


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


Stamp = list[int]


def stamp(path: Path) -> Stamp:
    """What changes whenever a file is written: size, inode and two times. Empty if it is gone."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return []
    return [status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns]


class WriteError(GazeError):
    """A file could not be written. This is never blamed on a session or a model."""


def is_disk_full(error: BaseException | None) -> bool:
    """Whether an error, or one that led to it, is for lack of room."""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return True
    return error is not None and is_disk_full(error.__cause__)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a scratch path to write, which takes the place of ``path`` in one step at the end."""
    scratch = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        _replace(scratch, path)
    except OSError as error:
        raise WriteError(
            f"{path} cannot be written: {error.strerror or error}. Close any program that has it "
            "open, and check that the folder is writable and the disk has room."
        ) from error
    finally:
        if os.path.lexists(scratch):
            scratch.unlink()


# Windows refuses while a reader or a virus scanner has the file open, usually not for long.
@retry(
    retry=retry_if_exception_type(PermissionError),
    stop=stop_after_delay(1),
    wait=wait_fixed(0.1),
    reraise=True,
)
def _replace(scratch: Path, path: Path) -> None:
    scratch.replace(path)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text with Unix line ends."""
    with replacing(path) as scratch:
        scratch.write_bytes(text.encode())


def write_csv(path: Path, table: "pd.DataFrame", schema: Schema) -> None:
    write_text(path, as_csv(table, schema))


def as_csv(table: "pd.DataFrame", schema: Schema, header: bool = True) -> str:
    """The schema's columns in its order, with text that no spreadsheet will run."""
    columns = [column for column in schema.columns if column.name in table or not column.optional]
    cells = table[[column.name for column in columns]].copy()
    for column in columns:
        values = cells[column.name]
        if column.kind == "text":
            escaped = {text: as_cell(str(text)) for text in values.dropna().unique()}
            cells[column.name] = values.map(escaped)
        elif column.kind == "integer":
            cells[column.name] = values.astype("Int64")
    return cells.to_csv(index=False, header=header, lineterminator="\n")
