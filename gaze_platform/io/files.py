"""Listing, locking and writing files, telling that one has changed, and conflicted copies."""

import errno
import filecmp
import hashlib
import os
import re
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import BaseFileLock, Timeout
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


def sha256(path: Path) -> str:
    """The SHA-256 of a file's bytes."""
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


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


@contextmanager
def lock_or_raise(lock: BaseFileLock, refusal: Exception, patience_s: float = 0) -> Iterator[None]:
    """Hold the lock, or raise ``refusal`` if another process keeps it."""
    try:
        held = lock.acquire(timeout=patience_s)
    except Timeout:
        raise refusal from None
    with held:
        yield


@contextmanager
def lock_or_wait(
    lock: BaseFileLock, on_wait: Callable[[], object], patience_s: float = 0
) -> Iterator[None]:
    """Hold the lock. If another process keeps it, call ``on_wait``, and wait."""
    try:
        held = lock.acquire(timeout=patience_s)
    except Timeout:
        on_wait()
        held = lock.acquire()
    with held:
        yield


#: How sync programs mark the second version that they leave when two machines have changed a file:
#: Dropbox, Nextcloud, Seafile and Google Drive, in several languages; and Syncthing.
_MARK = re.compile(r" ?[(\[][^()\[\]/]*[ck]onfli[^()\[\]/]*[)\]]|[._](sync-)?conflict-[\w-]+", re.I)
#: OneDrive adds the machine's name, and iCloud and browsers a number.
_WORDLESS_MARK = re.compile(r"-(DESKTOP|LAPTOP)-[\w-]+|-.*(MacBook|iMac).*| ?\(\d+\)| \d")


def without_conflict_mark(name: str) -> str:
    """The name of the original, if this is that of a conflicted copy."""
    return _MARK.sub("", name)


def conflicted_copies(path: Path) -> list[Path]:
    """The other versions of a file that lie beside it."""
    others = sorted(path.parent.glob(f"{path.stem}?*{path.suffix}"))
    marks = {other: other.stem.removeprefix(path.stem) for other in others}
    return [p for p, mark in marks.items() if _MARK.search(mark) or _WORDLESS_MARK.fullmatch(mark)]


def refuse_conflicts(path: Path) -> None:
    """Raise if another version differs, since either may be the one that is meant."""
    for other in conflicted_copies(path):
        if not (path.exists() and filecmp.cmp(path, other, shallow=False)):
            raise GazeError(
                f"{other} is another version of {path.name}, as sync programs leave them, and "
                f"differs from it. Put what is right into {path.name}, and delete the other."
            )
