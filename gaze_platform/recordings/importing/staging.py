"""Adding sessions to a study all at once, and never over a file that is there."""

import filecmp
import json
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from gaze_platform.errors import GazeError, list_first
from gaze_platform.io.storage import replacing, write_csv, write_text
from gaze_platform.recordings.files import SessionFiles, find_sessions, recording_lock
from gaze_platform.recordings.importing.request import NewSession
from gaze_platform.recordings.names import file_name
from gaze_platform.recordings.sessions import read_session
from gaze_platform.schemas.input_tables import FIXATIONS, GAZE, TRIALS


@dataclass(frozen=True)
class Imported:
    """A session in the study. It is not ``new`` if the same files were there already."""

    key: str
    trials: int
    samples: int
    kind: str
    new: bool


class Stage:
    """Sessions in a hidden folder, which no run sees."""

    def __init__(self, root: Path, folder: Path) -> None:
        self._root, self._folder = root, folder
        self._there = {key.casefold(): files for key, files in find_sessions(root)[0].items()}
        self._taken: set[str] = set()
        self._waiting: list[Path] = []
        self.sessions: list[Imported] = []

    def add(self, session: NewSession) -> None:
        """Write a session, and check that a run will take it."""
        key = base = f"{file_name(session.subject)}/{file_name(session.name)}"
        count = 1
        while key.casefold() in self._taken:
            count += 1
            key = f"{base}-{count}"
        self._taken.add(key.casefold())
        files = self._write(key, session)
        try:
            read_session(files)
        except GazeError as error:
            cause = re.sub("|".join(re.escape(str(p)) for p in files.paths), key, str(error))
            raise GazeError(f"{session.origin} gives no usable session. {cause}") from error
        lacking = self._lacking(files, session)
        # The trials come last, since a session without them waits and is not scored.
        self._waiting += reversed(lacking)
        kind = "fixations" if files.fixations else "samples"
        counts = (len(session.trials), len(session.samples))
        self.sessions.append(Imported(key, *counts, kind, new=bool(lacking)))

    def _write(self, key: str, session: NewSession) -> SessionFiles:
        schema = FIXATIONS if "end_s" in session.samples else GAZE
        trials, samples, info = (
            self._folder / f"{key}.{ending}"
            for ending in ("trials.csv", f"{schema.name}.csv", "session.json")
        )
        write_csv(trials, session.trials, TRIALS)
        _write_numbers(samples, session.samples[schema.names])
        screen = {"screen": session.screen.model_dump()} if session.screen else {}
        facts = {"format": 1, "source": session.source, "imported_from": session.origin.name}
        write_text(info, json.dumps(facts | screen, indent=2) + "\n")
        return SessionFiles(key, (trials,), info=(info,), **{schema.name: (samples,)})

    def _lacking(self, files: SessionFiles, session: NewSession) -> list[Path]:
        """The files that the study lacks. Those that it has must be the very same."""
        there = self._there.get(files.key.casefold(), SessionFiles(files.key)).paths
        staged = {self._target(path): path for path in files.paths}
        if others := [p for p in there if p not in staged or not filecmp.cmp(p, staged[p], False)]:
            raise GazeError(
                f"{session.origin} would replace {list_first(others)}, and recordings are never "
                "overwritten. To import it afresh, first move all that came from it out of "
                "recordings/, for each of its subjects. If it is another recording, rename it, or "
                "correct the subject."
            )
        return [path for target, path in staged.items() if target not in there]

    def _target(self, staged: Path) -> Path:
        return self._root / "recordings" / staged.relative_to(self._folder)

    def commit(self) -> None:
        """Move the sessions into the study. If that fails, take those that were moved out again."""
        moved: list[Path] = []
        with recording_lock(self._root, "/import"):
            try:
                for staged in self._waiting:
                    if (target := self._target(staged)).exists():
                        raise GazeError(f"{target} appeared during the import. Import again.")
                    with replacing(target) as scratch:
                        shutil.move(staged, scratch)
                    moved.append(target)
            except BaseException:
                for target in reversed(moved):
                    target.unlink(missing_ok=True)
                raise


def _write_numbers(path: Path, table: pd.DataFrame) -> None:
    """``write_csv`` for millions of rows."""
    with replacing(path) as scratch, scratch.open("wb") as file:
        file.write(",".join(table.columns).encode() + b"\n")
        numbers = pa.Table.from_pandas(table, preserve_index=False)
        arrow_csv.write_csv(numbers, file, arrow_csv.WriteOptions(include_header=False))


@contextmanager
def staging(root: Path) -> Iterator[Stage]:
    """A stage. What has not been committed at the end is gone, with any folder made for it."""
    folder = root / "recordings" / f".import-{uuid.uuid4().hex[:8]}"
    made = [parent for parent in folder.parents if not parent.exists()]
    try:
        yield Stage(root, folder)
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        with suppress(OSError):
            for parent in made:
                parent.rmdir()
