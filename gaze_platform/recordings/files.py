"""Which files make a session, and the lock that says it is still being recorded."""

import hashlib
import os
import re
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from gaze_platform.errors import printable
from gaze_platform.io.files import visible_files, without_conflict_mark

_PART = re.compile(
    r"(?P<name>.+)\.(?:(?P<table>trials|gaze|fixations)\.[ct]sv(?:\.gz)?|session\.json)", re.I
)


@dataclass(frozen=True)
class SessionFiles:
    """The files that share one session key. A kind may have several, such as a .csv and a .tsv."""

    key: str
    trials: tuple[Path, ...] = ()
    gaze: tuple[Path, ...] = ()
    fixations: tuple[Path, ...] = ()
    info: tuple[Path, ...] = ()

    @property
    def paths(self) -> tuple[Path, ...]:
        return (*self.trials, *self.gaze, *self.fixations, *self.info)

    @property
    def lacking(self) -> str:
        """The file that the pair still needs, or nothing."""
        if not self.trials:
            return f"{self.key}.trials.csv"
        return "" if self.gaze or self.fixations else f"{self.key}.gaze.csv or .fixations.csv"


def natural_order(key: str) -> tuple[list[str | int], str]:
    """A sort key by which ``block2`` comes before ``block10``."""
    parts = re.split(r"([0-9]+)", key)
    return [int(part) if place % 2 else part for place, part in enumerate(parts)], key


def find_sessions(root: Path) -> tuple[dict[str, SessionFiles], list[str]]:
    """The study's sessions in natural order, and the tables there that belong to none."""
    recordings = root / "recordings"
    found: dict[str, dict[str, tuple[Path, ...]]] = {}
    strays = []

    def key_of(path: Path) -> str:
        """The key, escaped so that it can be stored even if its bytes are in no known encoding."""
        return printable(path.relative_to(recordings).as_posix(), escape=True)

    def unreachable(path: Path) -> None:
        """List an unreadable folder as a session, so that the run rejects it and reports it."""
        if os.path.lexists(path) and path.name != "lost+found":
            found[key_of(path)] = {"trials": (path,), "gaze": (path,)}

    for parent, name in visible_files(recordings, lambda error: unreachable(Path(error.filename))):
        path = Path(parent, name)
        if part := _PART.fullmatch(name) or _PART.fullmatch(without_conflict_mark(name)):
            kinds = found.setdefault(key_of(Path(parent, part["name"])), {})
            kind = (part["table"] or "info").lower()
            kinds[kind] = (*kinds.get(kind, ()), path)
        elif not os.path.exists(path):  # noqa: PTH110 (a link to nowhere)
            unreachable(path)
        elif name.lower().endswith((".csv", ".tsv", ".gz", ".xlsx", ".asc", ".txt")):
            strays.append(key_of(path))
    keys = sorted(found, key=natural_order)
    return {key: SessionFiles(key, **found[key]) for key in keys}, sorted(strays)


def recording_lock(root: Path, key: str) -> FileLock:
    """The OS lock that the recorder holds while it writes a session. A crash frees it."""
    name = hashlib.sha256(key.encode(errors="replace")).hexdigest()[:32]
    # The file stays, on Windows too: it tells the sensor that the recorder wrote this session.
    path = root / ".locks" / f"{name}.lock"
    return FileLock(path, thread_local=False, preserve_lock_file=os.name == "nt")


def is_being_recorded(root: Path, key: str) -> bool:
    """Whether a recorder holds the session. Asking takes the lock for a moment."""
    lock = recording_lock(root, key)
    if not Path(lock.lock_file).exists():
        return False
    try:
        # Another process may only be asking too, so give it time to let go.
        with lock.acquire(timeout=0.05, poll_interval=0.01):
            return False
    except Timeout:
        return True
    except OSError:  # a read-only study, in which nobody records
        return False
