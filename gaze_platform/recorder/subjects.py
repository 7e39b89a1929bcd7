"""A subject: their pseudonym, their folder, and what they have already done."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gaze_platform.errors import GazeError
from gaze_platform.gaze.signal import measure
from gaze_platform.gaze.trials import cut_into_trials
from gaze_platform.io.files import lock_or_raise
from gaze_platform.io.tables import read_table
from gaze_platform.io.text import read_text
from gaze_platform.recorder.writer import EVENTS
from gaze_platform.recordings.files import SessionFiles, find_sessions, recording_lock
from gaze_platform.recordings.info import NOT_GAZE, SessionInfo, read_info, unusable_calibration
from gaze_platform.recordings.names import folder_name, pseudonym, subject_key
from gaze_platform.recordings.sessions import read_session
from gaze_platform.schemas.input_tables import QUESTION_ID, SUBJECT
from gaze_platform.schemas.schema import Schema
from gaze_platform.settings.checks import Checks

_ANSWERED = Schema("trials", "One showing of a question", (SUBJECT, QUESTION_ID))


@dataclass
class Subject:
    """A person, or a tryout. ``name`` is spelled as in their first session."""

    root: Path
    name: str
    #: Questions with a trial in a usable session, and all whose picture was shown.
    answered: set[str] = field(default_factory=set)
    seen: set[str] = field(default_factory=set)
    #: Others' pseudonyms that differ only in leading zeros, which suggests a typo at login.
    lookalikes: set[str] = field(default_factory=set)
    #: Their answers to practice questions, and how many other subjects answered each question.
    practice_answers: dict[str, str] = field(default_factory=dict)
    answers_of_others: Counter[str] = field(default_factory=Counter)
    #: A subject who began under release 1 keeps its plain shuffle, and the folder that it made.
    is_from_first_release: bool = False

    @property
    def shuffled_as(self) -> str:
        """The text that sets their order and names their folder."""
        return self.name if self.is_from_first_release else subject_key(self.name)

    @property
    def folder(self) -> Path:
        """Spelled as on the disk: where case is ignored, an imported ``P01`` is ``p01`` too."""
        wanted = self.root / "recordings" / folder_name(self.shuffled_as)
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
def logged_in(root: Path, typed: str, source: str, checks: Checks) -> Iterator[Subject]:
    """The subject and their history. No other recorder can log them in until the block ends."""
    subject = Subject(root, pseudonym(typed))
    # No session's key ends in a slash, so this cannot be a session's lock too.
    lock = recording_lock(root, f"{folder_name(subject.shuffled_as)}/")
    taken = GazeError(f"{subject.name} is logged in at another recorder. Close that one first.")
    with lock_or_raise(lock, taken, patience_s=0.5):
        _read_history(subject, source in NOT_GAZE, checks)
        yield subject


def _read_history(subject: Subject, is_tryout: bool, checks: Checks) -> None:
    """Fill in what the subject has done. Tryouts and real sessions have separate histories."""
    key, folder, is_first = subject_key(subject.name), subject.folder, True
    usable: set[tuple[str, str]] = set()
    for files in find_sessions(subject.root)[0].values():
        info, answers = _contents(files, key, folder)
        if (info.source in NOT_GAZE) != is_tryout:
            continue
        if not unusable_calibration(info.calibration, checks):
            is_own = any(subject_key(name) == key for name, _ in answers)
            lost = _lost_questions(files, checks) if is_own else set()
            usable |= {(subject_key(name), asked) for name, asked in answers if asked not in lost}
        names = [*(name for name, _ in answers), _subject_of(info)]
        alike = {name for name in names if _loosely(name) == _loosely(key)}
        subject.lookalikes |= {name for name in alike if subject_key(name) != key}
        if not (spellings := [name for name in names if subject_key(name) == key]):
            continue
        recorder = getattr(info, "recorder", None)
        is_old = isinstance(recorder, dict) and "shuffled_as" not in recorder
        if is_first or (is_old and not subject.is_from_first_release):
            subject.name, subject.is_from_first_release, is_first = spellings[0], is_old, False
        subject.seen |= {question for name, question in answers if subject_key(name) == key}
        for entry in _events(subject.root / "recordings" / f"{files.key}{EVENTS}"):
            if entry["event"] == "showing":
                subject.seen.add(entry["question_id"])
            elif entry["event"] == "practice":
                subject.practice_answers[entry["question_id"]] = entry.get("answer", "")
    subject.answered = {question for name, question in usable if name == key}
    subject.answers_of_others = Counter(question for name, question in usable if name != key)


def _lost_questions(files: SessionFiles, checks: Checks) -> set[str]:
    """If a session's gaze is mostly lost or frozen, the questions that it has no usable trial of.

    A single lost trial in a good session is not repeated: a second look differs from a first.
    """
    if files.lacking:
        return set()
    try:
        session = read_session(files)
    except GazeError:  # the file can be repaired, and gaze run says how
        return set()
    samples = cut_into_trials(session.samples, session.trials, session.of_fixations)
    times = measure(session, samples, checks.max_frozen_ms)[0]
    excess_ms = times["lost_ms"] + times["frozen_ms"] - checks.max_trial_loss * times["judged_ms"]
    asked = session.trials.question_id
    return set(asked) - set(asked[excess_ms <= 0]) if excess_ms.sum() > 0 else set()


def _subject_of(info: SessionInfo) -> str:
    """The subject in ``.session.json``, which is known even if the session has no trial yet."""
    return str(getattr(info, "subject", ""))


def _loosely(name: str) -> str:
    return re.sub(r"(?<![0-9])0+", "", subject_key(name))


def _contents(
    files: SessionFiles, key: str, folder: Path
) -> tuple[SessionInfo, list[tuple[str, str]]]:
    """A session's ``.session.json``, and who answered what in it.

    An unreadable session stops the login only if it is this subject's. A run reports the others.
    """
    info, fault = SessionInfo(), None
    answers: list[tuple[str, str]] = []
    for path in (*files.info, *files.trials):
        try:
            if not path.is_file() or not path.stat().st_size:  # as a crash can leave a new one
                continue
            if path in files.info:
                info = read_info(path)
            else:
                rows = read_table(path, _ANSWERED).rows
                answers += zip(rows.subject, rows.question_id, strict=True)
        except GazeError as error:
            fault = error
    names = {_subject_of(info), *(name for name, _ in answers)}
    if fault and (files.paths[0].parent == folder or key in map(subject_key, names)):
        raise fault
    return info, [] if fault else answers


def _events(log: Path) -> Iterator[dict[str, Any]]:
    """The events that are about a question."""
    for line in read_text(log).splitlines() if log.is_file() else ():
        # Skip a line that a crash cut off. The recorder waits for each line before it acts on it.
        with suppress(ValueError, TypeError):
            if {"event", "question_id"} <= set(entry := json.loads(line)):
                yield entry
