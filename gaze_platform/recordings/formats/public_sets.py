"""OSIE, TASKVIS and COCO-Search18, as their authors publish them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field

from gaze_platform.errors import GazeError
from gaze_platform.io.image_files import image_id_of
from gaze_platform.io.tables import read_table
from gaze_platform.io.text import read_json, read_text, validated
from gaze_platform.recordings.formats.clock import Floats
from gaze_platform.recordings.formats.export import Scanpaths
from gaze_platform.schemas.input_tables import QUESTIONS
from gaze_platform.schemas.schema import Column, Schema
from gaze_platform.stimuli.areas import read_areas
from gaze_platform.stimuli.masks import as_text, read_mask

#: The files by which their folders are known.
OSIE_SIGN, TASKVIS_SIGN = "eye/fixations.mat", "tasktypes.txt"
OSIE_CITATION = (
    "OSIE: Xu, Jiang, Wang, Kankanhalli and Zhao, Predicting human gaze beyond pixels, Journal of "
    "Vision 14(1), 2014."
)
TASKVIS_CITATION = (
    "TASKVIS: Polatsek, Waldner, Viola, Kapec and Benesova, Exploring visual attention and "
    "saliency modeling for task-based visual analysis, Computers & Graphics, 2018 "
    "(doi:10.1016/j.cag.2018.01.010)."
)
#: TASKVIS has only onsets. A longer wait for the next one is lost signal.
_LONGEST_MS = 1000
_FIXATION = re.compile(r"([0-9]+)\t[0-9]*\t(-?[0-9]+|)\t(-?[0-9]+|)")
_CORNER = re.compile(r"^([0-9]+), *([a-c])_(.+?) *, *(.+?)\s*$", re.M)
_END = re.compile(r"Duration\t([0-9]+)\s*")
_SEARCH_SCREEN_PX = (1680, 1050)
COCO_SEARCH18_CITATION = (
    "COCO-Search18: Chen, Yang, Ahn, Samaras, Hoai and Zelinsky, COCO-Search18 fixation dataset "
    "for predicting goal-directed attention control, Scientific Reports 11, 2021."
)


def read_osie(folder: Path) -> Scanpaths:
    """Free viewing of photos. With no subject ids, each photo's nth scanpath is subject n's."""
    from scipy.io import loadmat

    path, fixations, pictures = folder / OSIE_SIGN, [], {}
    trials: list[tuple[str, str]] = []
    try:
        for photo in np.atleast_1d(loadmat(path, simplify_cells=True)["fixations"]):
            picture = folder / "stimuli" / Path(photo["img"]).name
            pictures[image_id_of(picture)] = picture
            for place, own in enumerate(np.atleast_1d(photo["subjects"]), 1):
                rows = np.column_stack([own[name] for name in ("fix_x", "fix_y", "fix_duration")])
                # MATLAB counts pixels from 1.
                fixations += [(len(trials), *row) for row in rows.astype(float) - (1, 1, 0)]
                trials.append((f"s{place:02}", image_id_of(picture)))
    except Exception as error:  # SciPy raises errors of many kinds for a damaged file
        raise GazeError(
            f"{path} is not OSIE's list of fixations ({error!r}). Fetch it again."
        ) from error
    return Scanpaths(
        folder,
        "osie",
        pd.DataFrame(trials, columns=["subject", "question_id"]),
        pd.DataFrame(fixations, columns=["trial", "x", "y", "duration_ms"]),
        pd.DataFrame({"question_id": list(pictures), "image_id": list(pictures)}),
        name="osie",
        pictures=pictures,
        citation=OSIE_CITATION,
        areas=_osie_areas(folder / "areas"),
    )


def _osie_areas(folder: Path) -> pd.DataFrame:
    if not folder.is_dir():
        return pd.DataFrame()
    rows = read_areas(folder).rename(columns={"name": "image_id"})
    return rows.assign(mask=rows.outline.map(read_mask).map(as_text))


def read_taskvis(folder: Path) -> Scanpaths:
    """Questions on charts. A fixation lasts until the next, or until the chart is taken away."""
    charts = _taskvis_table(folder / "images.txt", "imageID", "filename").filename
    # The published folder "images" lacks one of the listed charts.
    there = {p.name: p for name in ("images_all", "images") for p in (folder / name).glob("*")}
    pictures = {c: there[Path(name).name] for c, name in charts.items() if Path(name).name in there}
    asked = _taskvis_table(folder / "tasks.txt", "imageID", "task", "question")
    asked = asked[asked.index.isin(charts.index)]
    questions = asked.assign(question_id=asked.index + "-" + asked.task, image_id=asked.index)
    questions = questions.reset_index(drop=True)
    known = set(questions.question_id)
    tasks, right = (_taskvis_table(folder / name, "user") for name in (TASKVIS_SIGN, "answers.txt"))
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
        rows, late = _taskvis_fixations(path)
        left_out["fixations that start after their chart was taken away"] += late
        fixations += [(len(trials), *row) for row in rows]
        trials.append((subject, f"{chart}-{task}", right.loc[subject, chart]))
    left_out["files of fixations whose chart, question or subject is not listed"] = len(files)
    return Scanpaths(
        folder,
        "taskvis",
        pd.DataFrame(trials, columns=["subject", "question_id", "subject_correct"]),
        pd.DataFrame(fixations, columns=["trial", "x", "y", "duration_ms", "onset_ms"]),
        questions,
        name="taskvis",
        pictures=pictures,
        citation=TASKVIS_CITATION,
        areas=pd.DataFrame(_taskvis_areas(folder / "labels", pictures)),
        groups=("task", "subject_correct"),
        notes=tuple(f"left out {what}: {count:,}." for what, count in left_out.items() if count),
    )


def _taskvis_areas(folder: Path, pictures: dict[str, Path]) -> Iterator[dict[str, str]]:
    """The polygons that one must look at to answer each question, labelled by their kind."""
    for chart, picture in pictures.items():
        path, polygons = folder / picture.stem, defaultdict(list)
        for *which, corner in _CORNER.findall(read_text(path) if path.is_file() else ""):
            polygons[tuple(which)].append(corner)
        for (_, task, kind), corners in polygons.items():
            label = kind.removesuffix(" (2)").replace("vaue", "value")
            yield {
                "question_id": f"{chart}-{task.upper()}",
                "label": label,
                "polygon": " ".join(corners),
            }


def _taskvis_table(path: Path, *names: str) -> pd.DataFrame:
    """All of its columns as text, indexed by the first of these."""
    schema = Schema(path.stem, "", tuple(Column(name, "text", "") for name in names))
    rows = read_table(path, schema, further=True).whole()
    if len(repeated := rows.index[rows.duplicated(list(names[:2]))]):
        raise GazeError(f"{path}, line {repeated[0]}: it repeats a line above. Delete one.")
    return rows.set_index(names[0])


def _taskvis_fixations(path: Path) -> tuple[Floats, int]:
    """Each one's x, y, duration and onset, and how many more start too late."""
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
    return np.column_stack([x, y, duration_ms, onset_ms])[shown], int((~shown).sum())


class _Search(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True)

    name: str = Field(pattern=r"[0-9]{12}\.jpg$")
    subject: str = Field(pattern=r"^\w+(\.0)?$")
    task: str = Field(pattern=r"^\w[\w ]*$")
    condition: Literal["present", "absent"]
    X: list[float]
    Y: list[float]
    T: list[Annotated[float, Field(ge=0, le=3_600_000)]]
    correct: bool | None = None


def from_searches(path: Path, searches: pd.DataFrame, fixations: pd.DataFrame) -> Scanpaths:
    """COCO-Search18's scanpaths without the first fixation, which was imposed on the centre.

    ``searches`` has ``subject``, ``image_id`` and ``task``; and as 1, 0 or NaN for not known,
    whether the target was ``present`` and the response ``correct``. People saw only the target's
    category, so the questions' wording is ours.
    """
    words = {1: "yes", 0: "no"}
    rows = searches.assign(
        question_id=searches.image_id + "-" + searches.task.str.replace(" ", "-"),
        question=[f"Is there {'an' if t[0] in 'aeiou' else 'a'} {t}?" for t in searches.task],
        answer_type="yes/no",
        answer=searches.present.map(words).fillna(""),
    )
    said = (1 - (searches.present - searches.correct).abs()).map(words).fillna("")
    return Scanpaths(
        path,
        "coco-search18",
        rows[["subject", "question_id"]].assign(answer=said),
        fixations[fixations.trial.duplicated()],
        rows[QUESTIONS.names].drop_duplicates("question_id"),
        citation=COCO_SEARCH18_CITATION,
        notes=(f"left out the imposed first fixation of each of {len(rows):,} scanpaths.",),
    )


def read_coco_search18(path: Path) -> Scanpaths:
    """One of its authors' JSON files, whose positions are on their screen."""
    advice = (
        "The JSON that can be imported is COCO-Search18's: a list of scanpaths with name, subject, "
        "task, condition, X, Y and T."
    )
    listed = validated(list[_Search], read_json(path), path, advice)
    whole = [one for one in listed if len(one.X) == len(one.Y) == len(one.T)]
    rows = [
        (trial, *fixation)
        for trial, one in enumerate(whole)
        for fixation in zip(one.X, one.Y, one.T, strict=True)
    ]
    if not any(one.X[1:] for one in whole):
        raise GazeError(f"{path} has no fixations beyond the imposed first. Fetch it again.")
    searches = pd.DataFrame(
        {
            "subject": one.subject.removesuffix(".0"),
            "image_id": str(int(one.name[-16:-4])),
            "task": one.task,
            "present": one.condition == "present",
            "correct": one.correct,
        }
        for one in whole
    )
    fixations = pd.DataFrame(rows, columns=["trial", "x", "y", "duration_ms"])
    found = from_searches(path, searches.astype({"present": float, "correct": float}), fixations)
    uneven = len(listed) - len(whole)
    notes = (f"left out {uneven:,} scanpaths whose X, Y and T differ in length.",) * bool(uneven)
    return replace(found, screen_px=_SEARCH_SCREEN_PX, notes=found.notes + notes)
