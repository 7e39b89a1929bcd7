"""A session's files: created new, only ever added to, and written on a thread of their own.

The columns that a run needs come first. If a crash cuts a line off inside one of their numbers, the
later cells are missing too, so the reader can tell that the line is incomplete.
"""

import csv
import io
import json
import math
import os
import queue
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from io import FileIO
from pathlib import Path
from typing import Any, NamedTuple

from gaze_platform.errors import GazeError
from gaze_platform.io.files import lock_or_raise
from gaze_platform.io.text import as_cell
from gaze_platform.recorder.screens import Size
from gaze_platform.recorder.stream import drain
from gaze_platform.recorder.trackers import Sample
from gaze_platform.recordings.files import recording_lock

_GAZE_COLUMNS = (
    "time_s",
    *(f"{eye}{axis}_px" for eye in ("", "left_", "right_") for axis in "xy"),
    "left_valid",
    "right_valid",
    "left_pupil_mm",
    "right_pupil_mm",
    "device_time_us",
)
EVENTS = ".events.jsonl"
_INTERVAL_S = 0.25
_STALL_S = 5.0


class TrialRow(NamedTuple):
    """A whole trial. The picture appeared at ``shown_s``, and is scored from ``start_s``."""

    subject: str
    question_id: str
    answer: str
    start_s: float
    end_s: float
    image_left_px: int
    image_bottom_px: int
    image_width_px: int
    image_height_px: int
    screen_width_px: int
    screen_height_px: int
    asked_s: float | None
    answered_s: float | None
    typing_s: float | None
    shown_s: float
    dot_offset_x_px: float | None
    dot_offset_y_px: float | None
    seen_before: bool


def _csv_line(cells: Iterable[object]) -> bytes:
    """One line, with times to the microsecond and text that no spreadsheet will run."""
    line = io.StringIO()
    csv.writer(line, lineterminator="\n").writerow(map(_cell, cells))
    return line.getvalue().encode(errors="replace")


def _cell(value: object) -> object:
    if isinstance(value, float):
        return f"{value:.6f}"
    return as_cell(value) if isinstance(value, str) else value


def _gaze_line(sample: Sample, screen: Size) -> bytes:
    """A sample in screen pixels from the top left, with empty cells for what was lost."""
    points = sample.points()
    cells = (
        f"{sample.time_s:.6f}",
        *(f"{at[0] * screen[0]:.2f},{at[1] * screen[1]:.2f}" if at else "," for at in points),
        *("1" if eye else "0" for eye in points[1:]),
        _number(sample.left_pupil_mm, 3),
        _number(sample.right_pupil_mm, 3),
        _number(sample.device_time_us, 0),
    )
    return f"{','.join(cells)}\n".encode()


def _number(value: float, decimals: int) -> str:
    return f"{value:.{decimals}f}" if math.isfinite(value) else ""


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
        return self._add(".trials.csv", _csv_line(row))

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
            self._gaze += _gaze_line(sample, self._screen)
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
        ".gaze.csv": _csv_line(_GAZE_COLUMNS),
        ".trials.csv": _csv_line(TrialRow._fields),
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
