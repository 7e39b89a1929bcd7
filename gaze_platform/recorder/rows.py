"""The lines of a session's two tables.

The columns that a run needs come first, so a line cut by a crash lacks whole cells and is never
taken for a line with a shorter number.
"""

import csv
import io
from collections.abc import Iterable
from typing import NamedTuple

from gaze_platform.recorder.screens import Size
from gaze_platform.recorder.trackers.base import Sample, sample_table
from gaze_platform.study.text import as_cell

_PIXELS = [f"{eye}{axis}" for eye in ("", "left_", "right_") for axis in "xy"]
GAZE_COLUMNS = (
    "time_s",
    *(f"{name}_px" for name in _PIXELS),
    "left_valid",
    "right_valid",
    "left_pupil_mm",
    "right_pupil_mm",
    "device_time_us",
)


class TrialRow(NamedTuple):
    """A whole trial. The picture was in view from ``start_s`` to ``end_s``."""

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
    asked_s: float
    answered_s: float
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


def gaze_lines(samples: list[Sample], screen: Size) -> bytes:
    """The samples in screen pixels from the top left, with empty cells for what was lost."""
    table = sample_table(samples)
    side_px = dict(zip("xy", screen, strict=True))
    table = table.assign(
        **{f"{name}_px": (table[name] * side_px[name[-1]]).round(2) for name in _PIXELS},
        device_time_us=table.device_time_us.astype("Int64"),
    ).round({"time_s": 6, "left_pupil_mm": 3, "right_pupil_mm": 3})
    return table[list(GAZE_COLUMNS)].to_csv(header=False, index=False, lineterminator="\n").encode()
