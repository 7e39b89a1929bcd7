"""A subject: their pseudonym, their folder, and what they have already done."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from gaze_platform.errors import GazeError, list_first
from gaze_platform.io.locks import lock_or_raise
from gaze_platform.io.tables import read_table
from gaze_platform.io.text import read_text
from gaze_platform.recorder.writer import EVENTS
from gaze_platform.recordings.files import SessionFiles, find_sessions, recording_lock
from gaze_platform.recordings.info import NOT_GAZE, read_info
from gaze_platform.recordings.names import folder_name, pseudonym
from gaze_platform.schemas.input_tables import QUESTION_ID, SUBJECT
from gaze_platform.schemas.schema import Schema

_ANSWERED = Schema("trials", "One showing of a question", (SUBJECT, QUESTION_ID))


@dataclass
class Subject:
    """``seen`` has every question whose picture was shown, with an answer or without."""

    root: Path
    name: str
    answered: set[str] = field(default_factory=set)
    seen: set[str] = field(default_factory=set)
    #: Others' pseudonyms that differ only in case or leading zeros, as a slip at login would.
    lookalikes: set[str] = field(default_factory=set)

    @property
    def folder(self) -> Path:
        """Spelled as on the disk: where case is ignored, an imported ``P01`` is ``p01`` too."""
        wanted = self.root / "recordings" / folder_name(self.name)
        if wanted.exists():
            for entry in wanted.parent.iterdir():
                if entry.name.lower() == wanted.name.lower() and entry.samefile(wanted):
                    return entry
        return wanted

    def next_session(self) -> str:
        """A key that no file has, and that sorts after the subject's earlier ones."""
        names = (re.match(r"block([0-9]+)\.", path.name, re.I) for path in self.folder.glob("*"))
        last = max((int(name[1]) for name in names if name), default=0)
        return f"{self.folder.name}/block{last + 1}"


@contextmanager
def logged_in(root: Path, typed: str, source: str) -> Iterator[Subject]:
    """The subject and their history, kept from any other recorder until the block ends."""
    subject = Subject(root, pseudonym(typed))
    lock = recording_lock(root, f"{folder_name(subject.name)}/")  # no session's key ends so
    taken = GazeError(f"{subject.name} is logged in at another recorder. Close that one first.")
    with lock_or_raise(lock, taken, patience_s=0.5):
        _read_history(subject, source)
        yield subject


def _read_history(subject: Subject, source: str) -> None:
    other_kind = []
    folder = subject.folder
    for session in find_sessions(subject.root)[0].values():
        answers = _answers(session, folder)
        own = {question for name, question in answers if name == subject.name}
        subject.answered |= own
        subject.lookalikes |= {n for n, _ in answers if _loosely(n) == _loosely(subject.name)}
        recorded_by = read_info(session.info[0]).source if own and session.info else ""
        if recorded_by and (recorded_by in NOT_GAZE) != (source in NOT_GAZE):
            other_kind.append(f"{session.key} ({recorded_by})")
    if other_kind:
        raise GazeError(
            f"{subject.name} already has the sessions {list_first(other_kind)}, and a tryout must "
            "not be mixed with a person's gaze. Use another pseudonym, or move the tryout's files "
            "out of recordings."
        )
    subject.lookalikes.discard(subject.name)
    subject.seen = subject.answered.union(*map(_shown, folder.glob(f"*{EVENTS}")))


def _loosely(name: str) -> str:
    return re.sub(r"(?<![0-9])0+", "", name.casefold())


def _answers(session: SessionFiles, folder: Path) -> set[tuple[str, str]]:
    """Who answered what. A run rejects an unreadable file, so only the subject's own matters."""
    answers: set[tuple[str, str]] = set()
    for path in session.trials:
        try:
            rows = read_table(path, _ANSWERED).rows
        except GazeError:
            if path.parent == folder and path.stat().st_size:
                raise
        else:
            answers.update(zip(rows.subject, rows.question_id, strict=True))
    return answers


def _shown(log: Path) -> Iterator[str]:
    for line in read_text(log).splitlines():
        # A line that a crash cut off had not been synced, so its picture had not been shown.
        with suppress(ValueError, KeyError, TypeError):
            entry = json.loads(line)
            if entry["event"] == "showing":
                yield entry["question_id"]
