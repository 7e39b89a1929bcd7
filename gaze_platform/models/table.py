"""A model given as a file of weights per region."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gaze_platform.errors import GazeError, counted, list_first
from gaze_platform.io.limits import MAX_REGIONS
from gaze_platform.io.notes import note
from gaze_platform.io.tables import read_table
from gaze_platform.models.attention_pickle import read_attention_pickle
from gaze_platform.models.base import Prediction
from gaze_platform.schemas.input_tables import CORNERS, QUESTION_ID, WEIGHTS
from gaze_platform.settings.compute import Compute
from gaze_platform.settings.models import TableSettings
from gaze_platform.stimuli.regions import Regions, StimulusFiles

#: Boxes that were rounded to whole pixels still match.
_BOX_SLACK_PX = 1.0
#: MCAN gives this many weights, also for an image that has more regions.
_MCAN_REGIONS = 100
_PICKLES = (".pkl", ".pickle")


def _refuse(wrong: pd.DataFrame, source: str, problem: str) -> None:
    if len(wrong):
        more = f" (and {len(wrong) - 1} more rows)" if len(wrong) > 1 else ""
        question = wrong.question_id.iloc[0]
        raise GazeError(f"{source}, row {wrong.index[0]}{more}, question {question}: {problem}")


def given_answers(rows: pd.DataFrame, source: str) -> dict[str, dict[str, Any]]:
    """By question: the answer, confidence and mark, which may stand on one row or on all."""
    found: dict[str, dict[str, Any]] = {}
    for name in ("answer", "confidence", "correct"):
        given = rows.reindex(columns=["question_id", name])
        given = given[given[name].notna() & (given[name] != "")].drop_duplicates()
        _refuse(given[given.question_id.duplicated()], source, f"a second {name}. Give it one.")
        for key, value in zip(given.question_id, given[name].tolist(), strict=True):
            found.setdefault(key, {})[name] = value
    return found


class WeightTable:
    """Checked rows of ``question_id``, ``region`` and ``weight``, from ``source``."""

    def __init__(self, rows: pd.DataFrame, source: str) -> None:
        weight, region = rows.weight.to_numpy(float), rows.region.to_numpy(int)
        empty, unknown = ~np.isfinite(weight), (region < 0) | (region >= MAX_REGIONS)
        twice = rows.duplicated(["question_id", "region"])
        for wrong, problem in (
            (empty, "the weight is empty or NaN. Give a number, 0 for none."),
            (weight < 0, "the weight is negative. Give attention after the softmax, not logits."),
            (unknown, "there is no such region. Number an image's regions from 0."),
            (twice, "this region is listed twice. Average heads or glimpses first."),
        ):
            _refuse(rows[wrong], source, problem)
        self._rows, self._source, self._weight, self._region = rows, source, weight, region
        self._rows_of = rows.groupby("question_id").indices
        self._answers = given_answers(rows, source)
        self._boxes = rows[list(CORNERS)].to_numpy(float) if set(CORNERS) <= set(rows) else None

    def prediction(self, question_id: str, regions: Regions) -> Prediction:
        """The question's weights, checked against its image's regions."""
        if question_id not in self._rows_of:
            return Prediction(question_id)
        rows = self._rows_of[question_id]
        region = self._region[rows]
        real = region < len(regions)
        self._check(
            rows[~real & (self._weight[rows] > 0)],
            f"its image has only regions 0 to {len(regions) - 1}. Number regions from 0, mask "
            "the padding, and use the regions that the model saw.",
        )
        if self._boxes is not None:
            apart = np.abs(self._boxes[rows[real]] - regions.boxes[region[real]])
            self._check(
                rows[real][(apart > _BOX_SLACK_PX).any(axis=1)],
                "its box is not the study's box of that number. Use the regions that the model "
                "saw, in the same order.",
            )
        weights = np.zeros(len(regions))
        weights[region[real]] = self._weight[rows[real]]
        return Prediction(question_id, weights, **self._answers.get(question_id, {}))

    def _check(self, wrong_rows: np.ndarray, problem: str) -> None:
        if len(wrong_rows):
            _refuse(self._rows.iloc[wrong_rows], self._source, problem)


def check_table(settings: TableSettings, _: object, image_of: Mapping[str, str]) -> None:
    check_table_ids(settings.path, image_of)


def check_table_ids(path: Path, image_of: Mapping[str, str]) -> None:
    """Refuse a table that has none of the study's questions, and tell of rows for others."""
    if path.suffix.lower() in _PICKLES or not image_of:
        return
    ids = read_table(path, replace(WEIGHTS, columns=(QUESTION_ID,))).rows.question_id
    others = ids[~ids.isin(image_of.keys())]
    names = list_first(map(repr, others.unique()))
    if len(others) == len(ids) > 0:
        raise GazeError(
            f"{path} has none of the study's questions. It has {names}, and the study "
            f"{list_first(map(repr, image_of))}. Write the ids alike."
        )
    if len(others):
        rows = counted(len(others), "row")
        note(f"{path.name}: left out {rows} for questions that the study lacks: {names}.")


class TableModel:
    """Reads CSV, Parquet, or a pickle of question id to weights."""

    device = ""

    def __init__(self, settings: TableSettings, stimuli: StimulusFiles, compute: Compute) -> None:
        self.notes: list[str] = []
        self._path = path = settings.path
        self._stimuli, self._table, self._pickled = stimuli, None, {}
        if path.suffix.lower() in _PICKLES:
            self._pickled = read_attention_pickle(path)
        else:
            self._table = WeightTable(read_table(path, WEIGHTS).whole(), str(path))

    def predict(self, questions: pd.DataFrame) -> Iterator[Prediction]:
        for question_id, image_id in zip(questions.question_id, questions.image_id, strict=True):
            if self._table is None:
                yield self._from_pickle(question_id, image_id)
            else:
                yield self._table.prediction(question_id, self._stimuli.regions(image_id))

    def _from_pickle(self, question_id: str, image_id: str) -> Prediction:
        weights = self._pickled.get(question_id)
        if weights is not None and len(weights) != _MCAN_REGIONS:
            count = len(self._stimuli.regions(image_id))
            if len(weights) < count:
                raise GazeError(
                    f"{self._path}, question {question_id}: there are {len(weights)} weights, but "
                    f"its image has {count} regions. Use the regions that the model saw."
                )
        return Prediction(question_id, weights)
