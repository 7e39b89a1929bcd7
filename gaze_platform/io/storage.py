"""Writing files so that a reader never sees half of one."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from tenacity import retry, retry_if_exception_type, stop_after_delay, wait_fixed

from gaze_platform.errors import GazeError
from gaze_platform.io.text import as_cell
from gaze_platform.schemas.schema import Schema

if TYPE_CHECKING:
    import pandas as pd


class WriteError(GazeError):
    """A file could not be written. This is never blamed on a session or a model."""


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
