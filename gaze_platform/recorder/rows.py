"""The lines of a session's two tables.

The columns that a run needs come first. If a crash cuts a line off inside one of their numbers, the
later cells are missing too, so the reader can tell that the line is incomplete.
"""

import csv
import io
import math
from collections.abc import Iterable
from typing import NamedTuple

from gaze_platform.io.text import as_cell
from gaze_platform.recorder.screens import Size
from gaze_platform.recorder.trackers.base import Sample

GAZE_COLUMNS = (
    "time_s",
    *(f"{eye}{axis}_px" for eye in ("", "left_", "right_") for axis in "xy"),
    "left_valid",
    "right_valid",
    "left_pupil_mm",
    "right_pupil_mm",
    "device_time_us",
)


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


def csv_line(cells: Iterable[object]) -> bytes:
    """One line, with times to the microsecond and text that no spreadsheet will run."""
    line = io.StringIO()
    csv.writer(line, lineterminator="\n").writerow(map(_cell, cells))
    return line.getvalue().encode(errors="replace")


def _cell(value: object) -> object:
    if isinstance(value, float):
        return f"{value:.6f}"
    return as_cell(value) if isinstance(value, str) else value


def gaze_line(sample: Sample, screen: Size) -> bytes:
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
