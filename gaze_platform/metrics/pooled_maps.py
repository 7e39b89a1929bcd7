"""Maps of many people's gaze, as the one session of weighted points that the steps take."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from gaze_platform.errors import GazeError, list_first
from gaze_platform.io.image_files import ImageFiles
from gaze_platform.metrics.lattice import CELLS, SIDE
from gaze_platform.models.maps import as_map, read_map
from gaze_platform.recordings.files import natural_order
from gaze_platform.recordings.formats.export import Scanpaths
from gaze_platform.recordings.info import POOLED
from gaze_platform.settings.models import MAP_ENDINGS
from gaze_platform.stimuli.questions import read_questions

#: A point's duration is its cell's share of this.
_TOTAL_MS = 10_000


def read_pooled(folder: Path, questions: Path | None, first: int | None) -> Scanpaths:
    """A trial for each question that has a map, or without ``questions`` for each picture.

    Only the maps of the ``first`` pictures are read, if that is given.
    """
    files = ImageFiles(folder, MAP_ENDINGS, deep=False)
    asked = pd.DataFrame({"question_id": files.ids(), "image_id": files.ids()})
    if questions:
        asked = read_questions(questions)
        asked["answer"] = [max(own, key=own.count, default="") for own in asked.pop("answers")]
    # Maps are named by question, or else by the picture of a single question.
    alone = asked.drop_duplicates("image_id", keep=False)
    choices = asked[["question_id"] * 2], alone[["image_id", "question_id"]]
    names = max((_by_question(files.ids(), dict(own.to_numpy())) for own in choices), key=len)
    unused = sorted(set(files.ids()).difference(*names.values()))
    if not names:
        raise GazeError(
            f"{folder} has no map that is named by a question's id, such as 42.png. It has: "
            f"{list_first(unused) or 'no maps'}. Check the folder, and --questions."
        )
    asked = asked[asked.question_id.isin(list(names))].reset_index(drop=True)
    wanted, shares = sorted(set(asked.image_id), key=natural_order)[:first], {}
    for trial, key in asked.question_id[asked.image_id.isin(wanted)].items():
        paths = filter(None, map(files.find, names[key]))
        shares[trial] = np.mean([_shares(as_map(read_map(p), str(p))) for p in paths], axis=0)
    y, x = np.tile(np.divmod(np.arange(CELLS), SIDE), len(shares))
    points = {"trial": np.repeat(list(shares), CELLS), "x": (x + 0.5) / SIDE, "y": (y + 0.5) / SIDE}
    rows = pd.DataFrame(points).assign(duration_ms=np.ravel([*shares.values()]) * _TOTAL_MS)
    left_out = f"left out the maps that are of no question: {list_first(unused)}."
    return Scanpaths(
        folder,
        POOLED,
        asked[["question_id"]].assign(subject=POOLED),
        rows[rows.duration_ms > 1e-3],
        asked,
        name=folder.resolve().name,
        position_unit="fraction",
        notes=(left_out,) if unused else (),
    )


def _shares(pixels: np.ndarray) -> np.ndarray:
    """Each cell's share of a map. Every pixel counts, since a map may mark single fixations."""
    edges = (np.linspace(0, size, SIDE + 1) - np.arange(size)[:, None] for size in pixels.shape)
    down, across = (np.diff(own.clip(0, 1)) for own in edges)
    cells = (down.T @ (pixels / (pixels.max() or 1)) @ across).ravel()
    return cells / (cells.sum() or 1)


def _by_question(names: list[str], question_of: dict[str, str]) -> dict[str, list[str]]:
    """A question may have several maps, numbered as VQA-HAT's are: ``42_1``, ``42_2``."""
    found = defaultdict(list)
    for name in names:
        if key := question_of.get(name) or question_of.get(re.sub(r"_[0-9]+$", "", name)):
            found[key].append(name)
    return found
