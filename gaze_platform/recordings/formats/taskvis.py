"""TASKVIS: people who read a question, and then looked for its answer in a chart."""

import re
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from gaze_platform.errors import GazeError
from gaze_platform.io.tables import read_table
from gaze_platform.io.text import read_text
from gaze_platform.recordings.formats.clock import Floats
from gaze_platform.recordings.formats.export import Scanpaths
from gaze_platform.schemas.schema import Column, Schema

#: The file by which its folder is known.
SIGN = "tasktypes.txt"
_CITATION = (
    "TASKVIS: Polatsek, Waldner, Viola, Kapec and Benesova, Exploring visual attention and "
    "saliency modeling for task-based visual analysis, Computers & Graphics, 2018 "
    "(doi:10.1016/j.cag.2018.01.010)."
)
#: The data have only onsets. A longer wait for the next one is lost signal.
_LONGEST_MS = 1000
_FIXATION = re.compile(r"([0-9]+)\t[0-9]*\t(-?[0-9]+|)\t(-?[0-9]+|)")
_END = re.compile(r"Duration\t([0-9]+)\s*")


def read(folder: Path) -> Scanpaths:
    """Each fixation lasts until the next, or until the chart is taken away."""
    charts = _table(folder / "images.txt", "imageID", "filename").filename
    pictures = {chart: folder / "images" / Path(name).name for chart, name in charts.items()}
    asked = _table(folder / "tasks.txt", "imageID", "task", "question")
    asked = asked[asked.index.isin(charts.index)]
    questions = asked.assign(question_id=asked.index + "-" + asked.task, image_id=asked.index)
    questions = questions.reset_index(drop=True)
    known = set(questions.question_id)
    tasks, right = (_table(folder / name, "user") for name in (SIGN, "answers.txt"))
    right = right.reindex_like(tasks).replace({"1": "right", "0": "wrong"}).fillna("")
    files = {path.name.lower(): path for path in (folder / "fixations").glob("rec_*.tsv")}
    trials: list[tuple[str, str, str]] = []
    fixations, left_out = [], Counter[str]()
    for (subject, chart), task in tasks.stack().items():
        if f"{chart}-{task}" not in known:
            continue
        if not (path := files.pop(f"rec_{subject}_fix_{chart}.tsv".lower(), None)):
            left_out["trials that have no file of fixations"] += 1
            continue
        rows, late = _fixations(path)
        left_out["fixations that start after their chart was taken away"] += late
        fixations += [(len(trials), *row) for row in rows]
        trials.append((subject, f"{chart}-{task}", right.loc[subject, chart]))
    left_out["files of fixations whose chart, question or subject is not listed"] = len(files)
    return Scanpaths(
        folder,
        "taskvis",
        pd.DataFrame(trials, columns=["subject", "question_id", "subject_correct"]),
        pd.DataFrame(fixations, columns=["trial", "x", "y", "duration_ms"]),
        questions,
        name="taskvis",
        pictures=pictures,
        citation=_CITATION,
        groups=("task", "subject_correct"),
        notes=tuple(f"left out {what}: {count:,}." for what, count in left_out.items() if count),
    )


def _table(path: Path, *names: str) -> pd.DataFrame:
    """All of its columns as text, indexed by the first of these."""
    schema = Schema(path.stem, "", tuple(Column(name, "text", "") for name in names))
    rows = read_table(path, schema, further=True).whole()
    if len(repeated := rows.index[rows.duplicated(list(names[:2]))]):
        raise GazeError(f"{path}, line {repeated[0]}: it repeats a line above. Delete one.")
    return rows.set_index(names[0])


def _fixations(path: Path) -> tuple[Floats, int]:
    """Each one's x, y and duration, and how many more start too late."""
    lines = read_text(path).rstrip().split("\n")
    found = [*map(_FIXATION.fullmatch, lines[1:-1]), _END.fullmatch(lines[-1])]
    *rows, end = [match.groups() for match in found if match] or [()]
    if None in found:
        raise GazeError(
            f"{path}, line {found.index(None) + 2}: not a fixation's onset, index, x and y, or the "
            "Duration that ends the file. Fetch it again."
        )
    onset_ms, x, y = np.array([[float(c or "nan") for c in row] for row in rows]).reshape(-1, 3).T
    until_ms = np.minimum(np.append(onset_ms[1:], np.inf), end_ms := float(end[0]))[: len(x)]
    shown = onset_ms < end_ms
    duration_ms = np.minimum(until_ms - onset_ms, _LONGEST_MS)
    return np.column_stack([x, y, duration_ms])[shown], int((~shown).sum())
