"""``[stimuli]``: where the questions, images and regions are."""

import re
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import PlainValidator, ValidationInfo, model_validator

from gaze_platform.io.limits import MAX_REGIONS
from gaze_platform.settings.base import Section, StudyPath, in_study


class Grid(NamedTuple):
    """Equal cells over each image, numbered row by row."""

    columns: int
    rows: int


#: The regions of pictures that have no others.
DEFAULT_GRID = Grid(8, 6)


def _grid_or_path(value: object, info: ValidationInfo) -> Grid | Path:
    if isinstance(value, Grid):
        return value
    if isinstance(value, str | Path):
        text = str(value).strip().lower()
        if not text.startswith("grid:"):
            return in_study(Path(value), info)
        if match := re.fullmatch(r"grid: *([1-9][0-9]*) *[x×] *([1-9][0-9]*)", text):
            grid = Grid(int(match[1]), int(match[2]))
            if grid.columns * grid.rows > MAX_REGIONS:
                raise ValueError(f"has more cells than the limit of {MAX_REGIONS:,}; use fewer")
            return grid
    raise ValueError('should be a path, or a grid of columns by rows such as "grid:8x6"')


class Stimuli(Section):
    """What people and models are shown."""

    #: A CSV, JSON or JSON Lines file. Leave it out for free viewing.
    questions: StudyPath | None = None
    annotations: StudyPath | None = None  #: VQA v2's human answers and answer types.
    images: StudyPath | None = None  #: The pictures' folder. Optional if the regions give sizes.
    #: A file or folder of boxes or features, or a grid. Without it or a detector, "grid:8x6".
    regions: Annotated[Grid | Path, PlainValidator(_grid_or_path)] | None = None
    #: Labelled parts of the pictures, for what a model misses. The default is labelled regions.
    areas: StudyPath | None = None
    #: Whose gaze it is, for the report. An import of a public data set writes it.
    citation: str = ""

    @property
    def free_viewing(self) -> bool:
        """Whether people were asked nothing, so that a trial is the showing of a picture."""
        return self.questions is None

    @model_validator(mode="after")
    def _something_to_show(self) -> "Stimuli":
        if self.free_viewing and (self.annotations or not self.images):
            raise ValueError("needs questions; or, for free viewing, images and no annotations")
        return self
