"""A session's files: created new, only ever added to, and written on a thread of their own."""

import json
import os
import queue
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from io import FileIO
from pathlib import Path
from typing import Any

from gaze_platform.errors import GazeError
from gaze_platform.io.files import lock_or_raise
from gaze_platform.recorder.rows import GAZE_COLUMNS, TrialRow, csv_line, gaze_line
from gaze_platform.recorder.screens import Size
from gaze_platform.recorder.stream import drain
from gaze_platform.recorder.trackers.base import Sample
from gaze_platform.recordings.files import recording_lock

EVENTS = ".events.jsonl"
_INTERVAL_S = 0.25
_STALL_S = 5.0


class DiskError(GazeError):
    """A session's files cannot be written."""


def _disk_advice(folder: Path, cause: object) -> str:
    return (
        f"{folder} cannot be written ({cause}). Make room on its disk. If it is not full, stop "
        "the recorder, fix the cause, and log in again."
    )


class Writer:
    """Appends to the open files in the order of the calls, and syncs after each addition.

    Bytes that cannot be written stay in memory and are retried. A trial's line follows
    its gaze, so no crash leaves a trial without its samples.
    """

    def __init__(
        self, files: dict[str, FileIO], samples: "queue.SimpleQueue[Sample]", screen: Size
    ) -> None:
        self._files, self._samples, self._screen = files, samples, screen
        self._folder = Path(files[EVENTS].name).parent
        self._asked: deque[tuple[FileIO, bytearray, threading.Event]] = deque()
        self._gaze = bytearray()
        self._refusal = ""
        self._passed_at = time.monotonic()
        self._wake = threading.Event()
        self._closing = False
        self._thread = threading.Thread(target=self._run, name="writer", daemon=True)
        self._thread.start()

    def trial(self, row: TrialRow) -> threading.Event:
        """Add a trial. The event is set once it is on the disk."""
        return self._add(".trials.csv", csv_line(row))

    def event(self, time_s: float, event: str, **details: object) -> threading.Event:
        """Add a line to the log of what happened."""
        entry = {"time_s": round(time_s, 6), "event": event, **details}
        return self._add(EVENTS, f"{json.dumps(entry)}\n".encode())

    def trouble(self) -> str:
        """Why no trial can run now, or nothing."""
        if self._refusal:
            return _disk_advice(self._folder, self._refusal)
        if time.monotonic() - self._passed_at > _STALL_S:
            return _disk_advice(self._folder, "it does not respond")
        return ""

    def finish(self) -> None:
        """Write what is left, or raise."""
        self._closing = True
        self._wake.set()
        self._thread.join(2 * _STALL_S)
        if self._asked or self._gaze or self._thread.is_alive():
            raise DiskError(
                f"{self.trouble()} The end of the session was not saved. Earlier answers are "
                "safe, and an answer that was not saved is asked for again at the next login."
            )

    def _add(self, ending: str, line: bytes) -> threading.Event:
        saved = threading.Event()
        self._asked.append((self._files[ending], bytearray(line), saved))
        self._wake.set()
        return saved

    def _run(self) -> None:
        last = False
        while not last:
            self._wake.wait(_INTERVAL_S)
            self._wake.clear()
            last = self._closing
            try:
                self._write_pending()
            except OSError as error:
                self._refusal = error.strerror or str(error)
            else:
                self._refusal = ""
            self._passed_at = time.monotonic()

    def _write_pending(self) -> None:
        lines = len(self._asked)  # counted first: a later one may need gaze that is still to come
        for sample in drain(self._samples):
            self._gaze += gaze_line(sample, self._screen)
        _append(self._files[".gaze.csv"], self._gaze)
        for _ in range(lines):
            file, line, saved = self._asked[0]
            _append(file, line)
            self._asked.popleft()
            saved.set()


def _append(file: FileIO, pending: bytearray) -> None:
    """Move ``pending`` to the disk. If that fails, it holds exactly what was not written."""
    # Except on Windows, an open file can be deleted, and further writes would be silently lost.
    if os.name == "posix" and not os.fstat(file.fileno()).st_nlink:
        raise OSError(f"{Path(file.name).name} has been deleted or replaced")
    while pending:
        del pending[: os.write(file.fileno(), pending)]
    os.fsync(file.fileno())


@contextmanager
def new_session(
    root: Path, key: str, info: dict[str, Any], samples: "queue.SimpleQueue[Sample]", screen: Size
) -> Iterator[Writer]:
    """Lock a session, create its files, and write ``samples`` to it until the block ends."""
    stem = root / "recordings" / key
    beginnings = {
        ".session.json": f"{json.dumps(info, indent=2)}\n".encode(),
        EVENTS: b"",
        ".gaze.csv": csv_line(GAZE_COLUMNS),
        ".trials.csv": csv_line(TrialRow._fields),
    }
    taken = DiskError(f"Another recorder is writing {stem}. Close it.")
    with ExitStack() as stack:
        try:
            stack.enter_context(lock_or_raise(recording_lock(root, key), taken, patience_s=5))
            files = _create(stem, beginnings)
        except OSError as error:
            raise DiskError(_disk_advice(stem.parent, error.strerror or error)) from error
        for file in files.values():
            stack.enter_context(file)
        writer = Writer(files, samples, screen)
        stack.callback(writer.finish)
        yield writer


def _create(stem: Path, beginnings: dict[str, bytes]) -> dict[str, FileIO]:
    """Create all of the files or none. A name that is taken fails; it is never replaced."""
    stem.parent.mkdir(parents=True, exist_ok=True)
    files = {}
    with ExitStack() as undo:
        for ending, beginning in beginnings.items():
            path = stem.with_name(stem.name + ending)
            files[ending] = FileIO(path, "x")
            undo.callback(path.unlink)
            undo.enter_context(files[ending])
            _append(files[ending], bytearray(beginning))
        undo.pop_all()
    return files
