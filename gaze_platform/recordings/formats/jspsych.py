"""jsPsych's data with WebGazer's gaze: a row for each trial, with its samples in one cell."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field, FiniteFloat, Json

from gaze_platform.io.notes import note
from gaze_platform.io.tables.header import Header
from gaze_platform.io.text import read_json_lines, validated
from gaze_platform.recordings.formats import eyes
from gaze_platform.recordings.formats.export import BadRecording, Export, Hints, Picture
from gaze_platform.recordings.formats.layout import Remarks, places_of, require_named
from gaze_platform.recordings.formats.recording import recordings_of
from gaze_platform.recordings.formats.showings import picture_files
from gaze_platform.recordings.formats.tabular import read_roles

GAZE = "webgazer_data"
_COLUMNS = {
    "samples": "webgazerdata",
    "targets": "webgazertargets",
    "subject": "subject (subject|participant)(id)? runid",
    "stimulus": "stimulus",
    "question_id": "questionid",
}
LABELS = ("subject", "recording", "stimulus", "question_id")
_NOTHING = ("", "null", "NULL", "NA", "undefined", '"')
_ADVICE = "Save the data again as jsPsych gives it."


class _Sample(BaseModel):
    x: float | None
    y: float | None
    #: Milliseconds from the trial's start.
    t: FiniteFloat


class _Trial(BaseModel):
    samples: Json[list[_Sample]] = []
    #: By their CSS selectors, the places of the elements that the experiment asked for.
    targets: Json[dict[str, dict[str, float]]] | str = Field("", union_mode="left_to_right")


def read_csv_data(path: Path, content: bytes, header: Header, hints: Hints) -> Export:
    """What ``jsPsych.data.get().csv()`` writes."""
    return _export(path, read_roles(path, content, header, _places(path, header, hints)).whole())


def read_json_data(path: Path, hints: Hints) -> Export:
    """What ``jsPsych.data.get().json()`` writes. JATOS joins several sittings, a line each."""
    sittings = validated(list[list[dict[str, Any]]], read_json_lines(path), path, _ADVICE)
    table = pd.DataFrame(
        {"": str(line)} | {k: v if isinstance(v, str) else json.dumps(v) for k, v in trial.items()}
        for line, trials in enumerate(sittings, 1)
        for trial in trials
    ).fillna("")
    places = _places(path, Header(list(table), ",", 1, 0), hints) | {"recording": 0}
    cells = table.iloc[:, list(places.values())].set_axis(list(places), axis=1)
    return _export(path, cells.set_axis(cells.index + 1))


def _places(path: Path, header: Header, hints: Hints) -> dict[str, int]:
    places = places_of(path, header, _COLUMNS, hints.columns)
    require_named(path, header, hints.columns, places)
    return places


def _export(path: Path, trials: pd.DataFrame) -> Export:
    """Each trial has a clock of its own, so they are laid end to end, each from a whole second."""
    parts, start_s = [], 0.0
    for row, cells in trials.to_dict("index").items():
        given = {role: cell for role, cell in cells.items() if cell not in _NOTHING}
        trial = validated(_Trial, given, f"{path}, row {row}", _ADVICE)
        if not trial.samples:
            if "samples" in given:
                note(f"{path}: left out the trial in row {row}, which has no gaze.")
            continue
        x, y, time_ms = np.array([(one.x, one.y, one.t) for one in trial.samples], float).T
        time_s = start_s + (time_ms - time_ms.min()) / 1000
        start_s = np.floor(time_s.max()) + 2
        boxes = list(trial.targets.values()) if isinstance(trial.targets, dict) else []
        box = boxes[0] if len(boxes) == 1 else {}
        columns = dict(zip("xy", eyes.seen(x, y), strict=True), time=time_s, trial=str(row))
        columns |= {role: cells[role] for role in LABELS if role in cells}
        columns |= {f"picture_{side}": f"{box.get(side, np.nan):.2f}" for side in Picture._fields}
        parts.append(pd.DataFrame(columns))
    if not parts:
        raise BadRecording(f"{path} has no gaze in {GAZE}. Was the webcam refused?")
    rows = pd.concat(parts, ignore_index=True).assign(is_sample=True)
    if "stimulus" in rows:  # it may be a path, or HTML that shows a picture
        rows["media"] = picture_files(rows.stimulus).fillna("")
    recordings = recordings_of(rows, Remarks("", {}, []), f"{path}, {GAZE}")
    return Export(path, "jspsych", recordings, "made of its trials", "as exported")
