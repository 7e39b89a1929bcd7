"""Regions as the rows of ``results/regions.csv``, and back."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from gaze_platform.schemas.dataframes import numbered
from gaze_platform.schemas.input_tables import CORNERS
from gaze_platform.stimuli.regions import Regions


def to_rows(found: Mapping[str, Regions]) -> pd.DataFrame:
    counts = {image_id: len(regions) for image_id, regions in found.items()}
    boxes = np.concatenate([np.empty((0, 4)), *(regions.boxes for regions in found.values())])
    sizes = np.array([(r.width, r.height) for r in found.values()], float).reshape(-1, 2)
    width, height = sizes.repeat(np.array(list(counts.values()), int), axis=0).T
    labels = [label for r in found.values() for label in r.labels or [""] * len(r)]
    columns = numbered("image_id", counts) | dict(zip(CORNERS, boxes.T, strict=True))
    return pd.DataFrame(columns).assign(
        image_width=width, image_height=height, label=pd.Series(labels, dtype=str)
    )


def from_rows(rows: pd.DataFrame) -> dict[str, Regions]:
    boxes, labels = rows[list(CORNERS)].to_numpy(float), rows.label.to_numpy(object)
    widths, heights = rows.image_width.tolist(), rows.image_height.tolist()
    return {
        image_id: Regions(widths[at[0]], heights[at[0]], boxes[at], tuple(labels[at]))
        for image_id, at in rows.groupby("image_id").indices.items()
    }
