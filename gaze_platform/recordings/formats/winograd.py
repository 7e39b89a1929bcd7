"""Winograd Images: the same photos under four tasks, as its authors' repository has them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, FiniteFloat

from gaze_platform.errors import GazeError
from gaze_platform.io.image_files import ImageFiles
from gaze_platform.io.text import read_json, read_json_lines, validated
from gaze_platform.recordings.formats.export import Picture, Scanpaths, Size
from gaze_platform.settings.method import Screen
from gaze_platform.stimuli.images import image_size

#: The file by which its folder is known.
SIGN = "JSONS/WinogradImagesJson.jsonl"
_WORDING = "the wording of the tasks and the names of the search targets are model-labelled"
_CITATION = (
    "Winograd Images: Murlidaran and Eckstein, Eye movements during free viewing to maximize scene "
    f"understanding, Nature Communications (doi:10.1038/s41467-025-67673-w). Here {_WORDING}."
)
_SCREEN_PX = (1280, 1024)
_SCREEN = Screen(width_cm=37.5, height_cm=30, distance_cm=75)
#: Each task's folder, with its name and its question.
_TASKS = {
    "Study1": ("free", "What catches your eye in this picture?"),
    "Study2": ("describe", "What is happening in this scene?"),
    "Study3": ("search", "Is the {} on the left or the right side of the picture?"),
    "Study5": ("count", "Are there more objects on the left or the right side of the picture?"),
}
#: What lies in the box ``TargetObject`` of each pair of photos. Pairs 14 and 15 have no photos.
_TARGETS = {
    1: "pot of kitchen utensils",
    2: "speaker",
    3: "wooden puzzle",
    4: "wristwatch",
    5: "speaker",
    6: "blue book",
    7: "wooden puzzle",
    8: "tape dispenser",
    9: "sewing kit",
    10: "pair of glasses",
    11: "dark blanket",
    12: "window blind",
    13: "chair with a coat on it",
    16: "row of parked cars",
    17: "pair of white shoes",
    18: "pink table",
    19: "dish rack",
    20: "guitar",
}
#: Each block's folder, with its set of photos and its name in the list of boxes.
_BLOCKS = {"BL": (1, "Baseline"), "OM": (2, "ObjectManipulation")}
_AREA = ("x1", "y1", "x2", "y2", "image_width", "image_height")
_SIDES = ("left", "right")


class _Boxes(BaseModel):
    #: By ``"x y width height"`` in screen pixels, the labels of a box.
    ObjectCategories: dict[str, list[str]]


class _Pair(BaseModel):
    Baseline: str
    Results: dict[str, _Boxes]


class _Trial(BaseModel):
    #: x and y in screen pixels, and the start and the end in seconds.
    AllFixations: list[tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]]


class _Block(BaseModel):
    TrialOrder: list[int]
    EyeTrackData: list[_Trial]
    Descriptions: list[str] = []
    ObjectLocation: list[Literal[0, 1]] = []
    HigherCountLocation: list[Literal[0, 1]] = []


class _Sitting(BaseModel):
    Data: _Block


def read(folder: Path) -> Scanpaths:
    """People are numbered, because their folders are named by their initials."""
    questions = pd.DataFrame(_questions(folder / SIGN))
    boxes = dict(zip(questions.image_id, questions.pop("boxes"), strict=True))
    known = set(questions.question_id)
    files = sorted(folder.glob("SubjectData/*/*/*/data.json"), key=lambda path: path.parts)
    people = list(dict.fromkeys(path.parts[-4] for path in files))
    blocks = [path for path in files if path.parts[-3] in _TASKS and path.parts[-2] in _BLOCKS]
    trials: list[tuple[str, str, str]] = []
    fixations, unknown = [], 0
    for path in blocks:
        person, task, block = path.parts[-4:-1]
        data = validated(_Sitting, read_json(path), path, "Fetch it again.").Data
        sides = [_SIDES[side] for side in data.ObjectLocation or data.HigherCountLocation]
        answers = dict(enumerate(data.Descriptions or sides))
        for number, (pair, trial) in enumerate(zip(data.TrialOrder, data.EyeTrackData)):  # noqa: B905
            question_id = f"{pair + 1}_{_BLOCKS[block][0]}-{_TASKS[task][0]}"
            if question_id not in known:
                unknown += 1
                continue
            fixations += [
                (len(trials), x, y, (end - start) * 1000, (start - trial.AllFixations[0][2]) * 1000)
                for x, y, start, end in trial.AllFixations
            ]
            trials.append((f"p{people.index(person) + 1:03}", question_id, answers.get(number, "")))
    photos = ImageFiles(folder / "WinogradImages")
    pictures = {key: photo for key in boxes if (photo := photos.find(key))}
    return Scanpaths(
        folder,
        "winograd",
        pd.DataFrame(trials, columns=["subject", "question_id", "answer"]),
        pd.DataFrame(fixations, columns=["trial", "x", "y", "duration_ms", "onset_ms"]),
        questions,
        name="winograd",
        pictures=pictures,
        areas=pd.DataFrame(_areas(boxes, pictures), columns=["image_id", "label", *_AREA]),
        citation=_CITATION,
        groups=("task",),
        screen_px=_SCREEN_PX,
        screen=_SCREEN,
        place=_place,
        notes=(
            f"left out practice blocks: {len(files) - len(blocks):,}.",
            f"left out trials whose photos are not published: {unknown:,}.",
            f"{_WORDING}: the data set has neither.",
        ),
    )


def _place(size: Size, screen: Size) -> Picture:
    """A photo was 577 pixels high, and centred 100 pixels above the middle of the screen."""
    width = 577 * size[0] // size[1]
    return Picture(max(0, screen[0] // 2 - width // 2), 124, width, 577)


def _areas(boxes: dict[str, Any], pictures: dict[str, Path]) -> Iterator[tuple[object, ...]]:
    """The labelled boxes, moved from the screen onto the photos as they were shown."""
    for image_id, photo in pictures.items():
        left, top, *size = _place(image_size(photo), _SCREEN_PX)
        for label, (x, y, width, height) in boxes[image_id]:
            corners = np.array([x, y, x + width, y + height]) - [left, top] * 2
            yield image_id, label, *corners.clip(0, size * 2), *size


def _questions(path: Path) -> Iterator[dict[str, object]]:
    """Each task on each photo. The answer to the search is the side of its target's box."""
    for pair in validated(list[_Pair], read_json_lines(path), path, "Fetch it again."):
        for photo_set, name in _BLOCKS.values():
            try:
                number = int(pair.Baseline.rpartition("\\")[2].partition("_")[0])
                listed = pair.Results[name].ObjectCategories
                boxes = [
                    (n, np.array(b.split(), float).reshape(4)) for b in listed for n in listed[b]
                ]
                ((left, _, width, _),) = (box for label, box in boxes if label == "TargetObject")
                target, side = _TARGETS[number], _SIDES[int(left + width / 2 > _SCREEN_PX[0] / 2)]
            except (KeyError, ValueError) as error:
                raise GazeError(
                    f"{path}: {pair.Baseline} is none of the published pairs, with one "
                    "TargetObject on each photo. Fetch it again."
                ) from error
            for task, wording in _TASKS.values():
                yield {
                    "question_id": f"{number}_{photo_set}-{task}",
                    "image_id": f"{number}_{photo_set}",
                    "question": wording.format(target),
                    "answer_type": "other",
                    "answer": side if task == "search" else "",
                    "task": task,
                    "boxes": boxes,
                }
