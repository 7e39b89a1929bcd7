"""Which files make a session, and the lock that says it is still being recorded."""

import hashlib
import os
import re
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

_PART = re.compile(
    r"(?P<name>.+)\.(?:(?P<table>trials|gaze|fixations)\.[ct]sv(?:\.gz)?|session\.json)", re.I
)


@dataclass(frozen=True)
class SessionFiles:
    """The files of one key. More than one of a kind is a fault that the reader reports."""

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

    def unreachable(path: Path) -> None:
        """It may hold sessions, so it stands as one, which its reader then rejects."""
        if os.path.lexists(path) and path.name != "lost+found":
            found[_name(path.relative_to(recordings))] = {"trials": (path,), "gaze": (path,)}

    walk = os.walk(recordings, onerror=lambda e: unreachable(Path(e.filename)), followlinks=True)
    for parent, folders, names in walk:
        folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
        folder = Path(parent).relative_to(recordings)
        for name in sorted(names):
            if name.startswith((".", "~$")):  # scratch files of editors and copy programs
                continue
            if part := _PART.fullmatch(name):
                kinds = found.setdefault(_name(folder / part["name"]), {})
                kind = (part["table"] or "info").lower()
                kinds[kind] = (*kinds.get(kind, ()), Path(parent, name))
            elif not os.path.exists(Path(parent, name)):  # noqa: PTH110 (a link to nowhere)
                unreachable(Path(parent, name))
            elif name.lower().endswith((".csv", ".tsv", ".gz", ".xlsx", ".asc", ".txt")):
                strays.append(_name(folder / name))
    keys = sorted(found, key=natural_order)
    return {key: SessionFiles(key, **found[key]) for key in keys}, sorted(strays)


def _name(path: Path) -> str:
    """A path as text that can be stored and shown, even if its bytes are in no known encoding."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in path.as_posix())


def recording_lock(root: Path, key: str) -> FileLock:
    """The OS lock that the recorder holds while it writes a session. A crash frees it."""
    name = hashlib.sha256(key.encode(errors="replace")).hexdigest()[:32]
    return FileLock(root / ".locks" / f"{name}.lock", thread_local=False)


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
