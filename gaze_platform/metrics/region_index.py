"""The regions of all questions laid end to end, so that one array holds a value for each."""

from collections.abc import Mapping
from functools import cache, cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gaze_platform.metrics.ranking import Order, order
from gaze_platform.schemas.dataframes import among
from gaze_platform.settings.stimuli import Grid
from gaze_platform.stimuli.regions import Regions, grid_cells


def grid_of(regions: Regions) -> Grid | None:
    """The grid whose cells these boxes are, in any order and to a pixel; None if they are not."""
    grid = Grid(*(len(np.unique(regions.boxes[:, axis].round(3))) for axis in (0, 1)))
    if grid.columns * grid.rows != len(regions):
        return None
    boxes = regions.boxes[np.lexsort(regions.boxes[:, :2].round(3).T)]
    cells = grid_cells(regions.width, regions.height, grid).boxes
    return grid if np.abs(boxes - cells).max() <= 1 else None


class RegionIndex:
    """Numbers questions and images in the order of their ids, whatever order they came in.

    A *slot* is one region of one question, and a *box* is one region of one image. ``regions`` is
    by image id; a question whose image is not in it is left out.
    """

    def __init__(self, questions: pd.DataFrame, regions: Mapping[str, Regions]) -> None:
        placed = questions[among(questions.image_id, regions)]
        self.questions = placed.sort_values("question_id", ignore_index=True)
        self.ids = pd.Index(self.questions.question_id)
        #: Per question: its image's place in ``regions``, how many slots it has, and its first.
        self.image, self.image_ids = pd.factorize(self.questions.image_id, sort=True)
        self.regions = [regions[image_id] for image_id in self.image_ids]
        boxes = np.array([len(found) for found in self.regions], dtype=np.intp)
        self.counts = boxes[self.image]
        self.first = np.cumsum(self.counts) - self.counts
        #: Per image: its first box. One more entry closes the last image.
        self.first_box = np.concatenate([[0], np.cumsum(boxes)])
        #: Per slot: its question, its region's number, and its box.
        self.question = np.repeat(np.arange(len(self.ids)), self.counts)
        self.region = np.arange(len(self.question)) - self.first[self.question]
        self.box = self.first_box[self.image[self.question]] + self.region

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def grid(self) -> Grid | None:
        """The grid that all images' regions are, if they are one."""
        grids = set(map(grid_of, self.regions))
        return grids.pop() if len(grids) == 1 else None

    def on_grid(self, grid: Grid) -> "RegionIndex":
        """The same questions, with a grid's cells as their regions."""
        cells = cache(lambda width, height: grid_cells(width, height, grid))
        sizes = zip(self.image_ids, self.regions, strict=True)
        return RegionIndex(
            self.questions, {key: cells(own.width, own.height) for key, own in sizes}
        )

    def by_image(self) -> pd.DataFrame:
        """The questions with those of one image together, as their maps are best read."""
        return self.questions.iloc[np.argsort(self.image, kind="stable")]

    def slots(self, rows: pd.DataFrame) -> NDArray[np.intp]:
        """The slot of each row of ``question_id`` and ``region``."""
        return self.first[self.ids.get_indexer(rows.question_id)] + rows.region.to_numpy(np.intp)

    def slots_of(self, question: int) -> slice:
        return slice(self.first[question], self.first[question] + self.counts[question])

    def weights(self, attention: pd.DataFrame) -> NDArray[np.float64]:
        """A model's ``weight`` per slot; NaN throughout a question on which it has none."""
        attention = attention[among(attention.question_id, self.ids)]
        weights = np.full(len(self.question), np.nan)
        weights[self.slots(attention)] = attention.weight
        return weights

    def order(self, values: np.ndarray) -> Order:
        """The slots by value. Ties are judged on shares of a question's total, as for weights."""
        values = np.nan_to_num(np.asarray(values, dtype=float))
        totals = np.bincount(self.question, np.abs(values), len(self))
        return order(values / np.where(totals > 0, totals, 1)[self.question], self.question)
