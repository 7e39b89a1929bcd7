"""Adding sessions and pictures to a study all at once, and never over a file that is there."""

import json
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import count
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from gaze_platform.errors import GazeError, counted
from gaze_platform.io.files import replacing, sha256, write_csv, write_text
from gaze_platform.io.notes import note
from gaze_platform.recordings.files import SessionFiles, find_sessions, recording_lock
from gaze_platform.recordings.formats.export import BadRecording
from gaze_platform.recordings.importing.earlier import Stored
from gaze_platform.recordings.importing.plausibility import measure
from gaze_platform.recordings.names import file_name
from gaze_platform.recordings.sessions import Session, read_session
from gaze_platform.schemas.input_tables import FIXATIONS, GAZE, TRIALS
from gaze_platform.schemas.schema import Column, Schema
from gaze_platform.settings.method import Screen

_NUMBERED = re.compile(r"(.+)/import([0-9]+)")


@dataclass(frozen=True)
class NewSession:
    """A session's tables, with the columns of its files.

    ``name`` ends its key. One without a name gets a number, since a file that holds one person's
    gaze is often named after them. ``part`` says which of the file's recordings it is.
    ``unusable`` says why the tracker's validation rules out trials of it, if it does.
    """

    origin: Path
    source: str
    subject: str
    part: int
    trials: pd.DataFrame
    samples: pd.DataFrame
    name: str = ""
    screen: Screen | None = None
    calibration: dict[str, float] = field(default_factory=dict)
    unusable: str = ""


@dataclass(frozen=True)
class Imported:
    """A session of an import. ``new`` is false if the study had it already.

    ``trials`` is the table of ``plausibility.measure``.
    """

    key: str
    origin: Path
    trials: pd.DataFrame
    samples: int
    kind: str
    new: bool


class Draft(NamedTuple):
    """A session, its staged files, what a run reads of them, and ``plausibility.measure``."""

    session: NewSession
    stored: Stored
    read: Session
    measured: pd.DataFrame


class Stage:
    """An import's files, held in a hidden ``folder`` until ``commit`` moves them into the study.

    ``replaces`` is the flag ``--replace``.
    """

    def __init__(self, root: Path, folder: Path, replaces: bool) -> None:
        self.folder, self.replaces = folder, replaces
        self.sessions: list[Imported] = []
        #: What a session stores in place of its file's name. A folder has none.
        self.digest = cache(lambda path: "" if path.is_dir() else sha256(path))
        self._root = root
        self._there = {k.casefold(): Stored(files) for k, files in find_sessions(root)[0].items()}
        self._unclaimed = dict(self._there)
        self._taken: set[str] = set()
        self._arriving: dict[Path, Path] = {}
        self._leaving: list[Path] = []

    def draft(self, session: NewSession) -> Draft:
        """Write a session, and check that a run will take it."""
        new = Stored(self._write(session))
        try:
            read = read_session(new.files)
        except GazeError as error:
            files = "|".join(re.escape(str(path)) for path in new.files.paths)
            cause = re.sub(files, f"Subject {file_name(session.subject)}", str(error))
            raise BadRecording(f"{session.origin} gives no usable session. {cause}") from error
        return Draft(session, new, read, measure(read))

    def add(self, draft: Draft) -> None:
        """On commit, move a draft's files into the study, unless it has them."""
        session, new, read, measured = draft
        key, arriving = self._place(session, new, read)
        self._taken.add(key.casefold())
        # The trials file is moved last, because a run leaves a session alone until it has one.
        for path in reversed(arriving):
            self.put(path, self._root / "recordings" / f"{key}.{path.name}")
        counts = (measured, len(session.samples), "fixations" if read.of_fixations else "samples")
        self.sessions.append(Imported(key, session.origin, *counts, new=bool(arriving)))

    def put(self, staged: Path, target: Path) -> None:
        """On commit, move a staged file to ``target``."""
        self._arriving[target] = staged

    def set_aside(self, *paths: Path) -> None:
        """On commit, move these files of the study into ``replaced/``."""
        self._leaving += [path for path in paths if path not in self._leaving]

    def _write(self, session: NewSession) -> SessionFiles:
        schema = FIXATIONS if "end_s" in session.samples else GAZE
        folder = self.folder / uuid.uuid4().hex[:8]
        trials, samples, info = (
            folder / n for n in ("trials.csv", f"{schema.name}.csv", "session.json")
        )
        write_csv(trials, session.trials, with_further(TRIALS, session.trials))
        write_numbers(samples, session.samples[schema.names])
        metadata = {
            "format": 1,
            "source": session.source,
            "import_sha256": self.digest(session.origin),
            "import_part": session.part,
            **({"screen": session.screen.model_dump()} if session.screen else {}),
            **({"calibration": session.calibration} if session.calibration else {}),
        }
        write_text(info, json.dumps(metadata, indent=2) + "\n")
        key = f"{file_name(session.subject)}/{file_name(session.name)}"
        return SessionFiles(key, (trials,), info=(info,), **{schema.name: (samples,)})

    def _place(self, session: NewSession, new: Stored, read: Session) -> tuple[str, list[Path]]:
        """The session's key, and those of its files that the study lacks."""
        old = self._earlier(session, new)
        if old is None:
            return self._free_key(session, new), list(new.files.paths)
        key = old.files.key
        same_subject = old.folder == new.folder
        if same_subject and old.is_part_of(new):
            there = {path.name.casefold()[len(Path(key).name) + 1 :] for path in old.files.paths}
            return key, [path for path in new.files.paths if path.name not in there]
        if self.replaces:
            self.set_aside(*old.files.paths)
            del self._there[key.casefold()]
            if not (same_subject and not session.name and _NUMBERED.fullmatch(key)):
                key = self._free_key(session, new)
            if key != old.files.key:
                note(f"{old.files.key} is now {key}. Change it in exclusions.csv.")
            return key, list(new.files.paths)
        if same_subject and old.reads_as(read):
            if session.unusable and not {"calibration", "import_sha256"} & old.metadata.keys():
                raise GazeError(
                    f"{session.origin} is in the study as {key}, which lacks the tracker's "
                    f"validation and so is scored, though {session.unusable}. Add --replace."
                )
            if "imported_from" in old.metadata:
                note(
                    f"{key} has the name of {session.origin}, and none of the tracker's validation "
                    "figures. Add --replace to import it afresh."
                )
            return key, []
        raise GazeError(
            f"{session.origin} is in the study as {key}, with another subject, other trials or "
            "other gaze, and recordings are never overwritten. Add --replace to import it afresh "
            "and keep the old files aside. If it is another recording, rename it."
        )

    def _earlier(self, session: NewSession, new: Stored) -> Stored | None:
        """The session that this one would take the place of. Each is claimed only once."""
        if session.name and new.files.key.casefold() in self._unclaimed:
            return self._unclaimed.pop(new.files.key.casefold())
        origin = session.origin.name, bool(session.name)
        ranks = {key: old.likeness(new, *origin) for key, old in self._unclaimed.items()}
        key = max(ranks, key=ranks.__getitem__, default="")
        return self._unclaimed.pop(key) if ranks.get(key) else None

    def _free_key(self, session: NewSession, new: Stored) -> str:
        """An unused key: the session's name, or else the number after the subject's last import."""
        used = self._taken | self._there.keys()
        if session.name:
            keys = (f"{new.files.key}-{n}" if n > 1 else new.files.key for n in count(1))
            return next(key for key in keys if key.casefold() not in used)
        numbers = [int(m[2]) for m in map(_NUMBERED.fullmatch, used) if m and m[1] == new.folder]
        return f"{file_name(session.subject)}/import{max(numbers, default=0) + 1}"

    def commit(self) -> None:
        """Move the files into the study. If that fails, put back those that were moved."""
        if self.replaces:
            digests = {self.digest(session.origin) for session in self.sessions} - {""}
            for old in self._unclaimed.values():
                if old.metadata.get("import_sha256") in tuple(digests):
                    self.set_aside(*old.files.paths)
        aside = next(f for n in count(1) if not (f := self._root / "replaced" / str(n)).exists())
        moves = [(path, aside / path.relative_to(self._root)) for path in self._leaving]
        moves += [(staged, target) for target, staged in self._arriving.items()]
        done: list[tuple[Path, Path]] = []
        with recording_lock(self._root, "/import"):
            try:
                for source, target in moves:
                    _move(source, target)
                    done.append((source, target))
            except BaseException:
                for source, target in reversed(done):
                    if source in self._leaving:
                        _move(target, source)
                    else:
                        target.unlink()
                raise
        for folder in {path.parent for path in self._leaving} - {self._root / "recordings"}:
            with suppress(OSError):
                folder.rmdir()
        if self._leaving:
            note(f"Kept {counted(len(self._leaving), 'old file')} in {aside}.")


def _move(source: Path, target: Path) -> None:
    if target.exists():
        raise GazeError(f"{target} appeared during the import. Import again.")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(source, target)
    except OSError as error:
        if source.exists():  # a copy to another disk was cut short
            target.unlink(missing_ok=True)
        raise GazeError(
            f"{target} cannot be written: {error.strerror or error}. Check that its folder is "
            "writable, and that the disk has room."
        ) from error


def with_further(schema: Schema, table: pd.DataFrame) -> Schema:
    """The schema with a column for each other one that the table has."""
    further = (
        Column(name, "number" if table[name].dtype.kind == "f" else "text", "")
        for name in table.columns.difference(schema.names, sort=False)
    )
    return replace(schema, columns=(*schema.columns, *further))


def write_numbers(path: Path, table: pd.DataFrame) -> None:
    """``write_csv`` for millions of rows."""
    with replacing(path) as scratch, scratch.open("wb") as file:
        file.write(",".join(table.columns).encode() + b"\n")
        numbers = pa.Table.from_pandas(table, preserve_index=False)
        arrow_csv.write_csv(numbers, file, arrow_csv.WriteOptions(include_header=False))


@contextmanager
def staging(root: Path, replaces: bool) -> Iterator[Stage]:
    """A ``Stage``. On exit, uncommitted files are deleted, with any folder made for them."""
    folder = root / "recordings" / f".import-{uuid.uuid4().hex[:8]}"
    made = [parent for parent in folder.parents if not parent.exists()]
    try:
        yield Stage(root, folder, replaces)
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        with suppress(OSError):
            for parent in made:
                parent.rmdir()
