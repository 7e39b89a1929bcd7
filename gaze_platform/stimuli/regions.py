"""The regions of each image, from a grid, annotations or bottom-up features."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gaze_platform.errors import GazeError, counted, list_first
from gaze_platform.io.image_files import ImageFiles, region_endings, split_id
from gaze_platform.io.limits import MAX_IMAGE_SIDE_PX, MAX_REGIONS
from gaze_platform.io.notes import note
from gaze_platform.schemas.dataframes import numbered
from gaze_platform.schemas.input_tables import CORNERS
from gaze_platform.settings.stimuli import Grid, Stimuli
from gaze_platform.stimuli.annotations import read_annotations
from gaze_platform.stimuli.features import FeatureFiles, RegionFeatures, is_bottom_up, open_features
from gaze_platform.stimuli.images import image_size
from gaze_platform.stimuli.questions import study_questions

#: How far a picture's shape may be from that of its regions' image, beyond a pixel of rounding.
_SHAPE_TOLERANCE = 0.02
#: How far a box may run past the image's edge, as a share of the side. The second, stricter limit
#: applies where the size comes from the picture, which may have been scaled down.
_OVERHANG, _OVERHANG_OF_PICTURE = 0.25, 0.05


@dataclass(frozen=True)
class Regions:
    """One image's size and boxes. A region's number is its row in ``boxes``: x1, y1, x2, y2."""

    width: float
    height: float
    boxes: NDArray[np.float64]
    labels: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.boxes)

    @property
    def areas(self) -> NDArray[np.float64]:
        # Rounded, so that boxes of one size tie wherever they lie.
        x1, y1, x2, y2 = self.boxes.T
        return ((x2 - x1) * (y2 - y1)).round(6)


def to_rows(found: Mapping[str, Regions]) -> pd.DataFrame:
    """The rows of ``results/regions.csv``."""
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
    """The regions that ``to_rows`` was given."""
    boxes, labels = rows[list(CORNERS)].to_numpy(float), rows.label.to_numpy(object)
    widths, heights = rows.image_width.tolist(), rows.image_height.tolist()
    return {
        image_id: Regions(widths[at[0]], heights[at[0]], boxes[at], tuple(labels[at]))
        for image_id, at in rows.groupby("image_id").indices.items()
    }


def grid_cells(width: float, height: float, grid: Grid) -> Regions:
    """Equal cells over an image, numbered row by row."""
    _refuse_too_many(grid.columns * grid.rows, f"grid:{grid.columns}x{grid.rows}")
    xs = np.arange(grid.columns + 1) * width / grid.columns
    ys = np.arange(grid.rows + 1) * height / grid.rows
    corners = (*np.meshgrid(xs[:-1], ys[:-1]), *np.meshgrid(xs[1:], ys[1:]))
    return Regions(width, height, np.stack(corners, axis=-1).reshape(-1, 4))


def _refuse_too_many(count: int, place: str) -> None:
    if count > MAX_REGIONS:
        raise GazeError(f"{place} has {count:,} regions; the limit is {MAX_REGIONS:,}. Use fewer.")


def checked(regions: Regions, place: str, overhang: float = _OVERHANG) -> Regions:
    """Refuse boxes that cannot be x1, y1, x2, y2 in pixels of this image."""
    boxes, size = regions.boxes, np.array([regions.width, regions.height])
    shape = f"{regions.width:g} × {regions.height:g}"
    _refuse_too_many(len(boxes), place)
    if not len(boxes):
        raise GazeError(f"{place} has no regions. Give it at least one box.")
    if not ((size > 0) & (size <= MAX_IMAGE_SIDE_PX)).all():
        raise GazeError(f"{place}: {shape} is no image size. Give 1 to {MAX_IMAGE_SIDE_PX:,} px.")
    wrong = ~(np.isfinite(boxes).all(axis=1) & (boxes[:, 2:] >= boxes[:, :2]).all(axis=1))
    if wrong.any():
        raise GazeError(
            f"{place}: region {list_first(np.flatnonzero(wrong))} ends before it starts. Give the "
            "corners x1, y1, x2, y2, not a width and a height."
        )
    if boxes.max() <= 1.5 and size.min() > 8:
        raise GazeError(f"{place}: the boxes run from 0 to 1. Multiply them by the size, {shape}.")
    outside = ((boxes[:, :2] > size) | (boxes[:, 2:] < 0)).any(axis=1)
    if outside.any():
        raise GazeError(
            f"{place}: region {list_first(np.flatnonzero(outside))} lies outside the {shape} "
            "image. Give the boxes in pixels of the original image."
        )
    beyond = np.hstack([-boxes[:, :2], boxes[:, 2:] - size]) > np.tile(overhang * size + 1, 2)
    if beyond.any():
        raise GazeError(
            f"{place}: region {list_first(np.flatnonzero(beyond.any(axis=1)))} runs far past the "
            f"edge of the {shape} image. Give the size of the image that the boxes were drawn on, "
            "as image_width and image_height; if that is this size, end the boxes at its edge."
        )
    return regions


def _matching(
    regions: Regions, image_id: str, picture: Callable[[str], Path | None], place: str
) -> Regions:
    """Refuse regions that were not made for the image's picture, or for a scaled copy of it."""
    try:
        if (path := picture(image_id)) is None:
            return regions
        width, height = image_size(path)
    except GazeError:  # an unreadable picture is reported by the step that needs it
        return regions
    sizes = (
        f"{place}: its regions are for an image of {regions.width:g} × {regions.height:g}, but "
        f"{path.name} is {width} × {height}"
    )
    stretch = width / height * regions.height / regions.width
    if abs(stretch - 1) > _SHAPE_TOLERANCE + 1 / min(width, height):
        raise GazeError(
            f"{sizes}, so they would lie on other things. Use the picture that they were made for, "
            "or give the size and the boxes of this one, as it is shown after any EXIF rotation."
        )
    smaller = width < (1 - _OVERHANG_OF_PICTURE) * regions.width
    if smaller and (regions.boxes[:, 2:] <= [width + 1, height + 1]).all():
        raise GazeError(
            f"{sizes}, and every box fits both. If the boxes are in this picture's pixels, give "
            "its size with them; if not, use the picture at its full size."
        )
    return regions


class RegionTable:
    """The rows of ``read_annotations``, by image. ``image_ids`` gives all of the study's."""

    def __init__(self, rows: pd.DataFrame, image_ids: Callable[[], Iterable[str]] = list) -> None:
        self.rows_of: dict[str, NDArray[np.intp]] = rows.groupby("image_id").indices
        self._image_ids, self._spellings = image_ids, dict[str, list[str]]()
        for name in self.rows_of:
            self._spellings.setdefault(split_id(name)[1], []).append(name)
        if "outline" in rows and rows.outline.notna().any():
            note("The regions are boxes, so each outline is taken by its bounding box.")
        self._questions = rows.reindex(columns=["question_id"], fill_value="").to_numpy(object)
        self._boxes = rows[list(CORNERS)].to_numpy(float)
        self._sizes = rows.reindex(columns=["image_width", "image_height"]).to_numpy(float)
        self._labels = rows.label.to_numpy(object) if "label" in rows else None
        numbers = rows.region if "region" in rows else pd.Series(np.nan, rows.index)
        self._numbers = pd.to_numeric(numbers, errors="coerce").to_numpy(float)

    @cached_property
    def _namesakes(self) -> Counter[str]:
        return Counter(split_id(key)[1] for key in set(self._image_ids()))

    def names_of(self, image_id: str) -> list[str]:
        """The rows' ids that mean this image: any spelling, unless it could mean another."""
        key = split_id(image_id)[1]
        names = self._spellings.get(key, [])
        folders = {tuple(split_id(name)[0]) for name in names} - {()}
        if names != [image_id] and (len(folders) > 1 or self._namesakes[key] > 1):
            return [name for name in names if name == image_id]
        return names

    def regions(
        self, image_id: str, place: str, picture: Callable[[str], Path | None] = lambda _: None
    ) -> Regions:
        """One image's regions. Its ``picture`` gives the size where the rows do not."""
        if not (names := self.names_of(image_id)):
            raise GazeError(f"{place} has no regions. Add its boxes, or correct its id.")
        rows = np.sort(np.concatenate([self.rows_of[name] for name in names]))
        if len(asked := set(self._questions[rows, 0]) - {""}) > 1:
            raise GazeError(
                f"{place}: its boxes have the question_id {list_first(sorted(asked))}, but an "
                "image's regions serve all of its questions. List each box once, and delete that "
                "column; or give each question a copy of the image, under its own id."
            )
        numbers = self._numbers[rows]
        if (numbers == 0).any() and (np.diff(numbers) < 0).any():
            raise GazeError(
                f"{place}: its rows are not in the order of their column region. A region's "
                "number is its place among these rows, so sort them by that column, or delete it."
            )
        sizes = self._sizes[rows]
        sizes = sizes[~np.isnan(sizes).any(axis=1)]
        if (sizes != sizes[:1]).any():
            raise GazeError(f"{place}: its rows give different image sizes. Make them agree.")
        boxes, labels = self._boxes[rows], () if self._labels is None else tuple(self._labels[rows])
        if len(sizes):
            width, height = sizes[0].tolist()
            regions = checked(Regions(width, height, boxes, labels), place)
            return _matching(regions, image_id, picture, place)
        if path := picture(image_id):
            return checked(Regions(*image_size(path), boxes, labels), place, _OVERHANG_OF_PICTURE)
        raise GazeError(
            f"{place} has no size. Add the columns image_width and image_height, or put the "
            "picture in the folder that stimuli.images names."
        )


class StimulusFiles:
    """A study's pictures, regions and features, each read when it is first asked for.

    ``cache`` is a folder for indexes. ``detected`` gives the regions where a detector finds them,
    and ``pooled`` the features where a backbone makes them.
    """

    def __init__(
        self,
        stimuli: Stimuli,
        cache: Path,
        detected: Callable[[str], Regions] | None = None,
        pooled: RegionFeatures | None = None,
    ) -> None:
        self._stimuli, self._cache, self._detected = stimuli, cache, detected
        self._pooled = pooled
        self._read: dict[str, Regions] = {}

    @cached_property
    def _pictures(self) -> ImageFiles | None:
        return ImageFiles(self._stimuli.images) if self._stimuli.images else None

    @property
    def features(self) -> RegionFeatures | None:
        """A backbone's features, or else those that the regions come with, if they do."""
        return self._pooled or self._bottom_up

    @cached_property
    def _bottom_up(self) -> FeatureFiles | None:
        source = self._stimuli.regions
        if isinstance(source, Path) and is_bottom_up(source):
            return open_features(source, self._cache)
        return None

    @cached_property
    def _annotations(self) -> RegionTable | ImageFiles | None:
        """The boxes of all images in one file, or a file for each."""
        source = self._stimuli.regions
        if not isinstance(source, Path) or self._bottom_up is not None:
            return None
        if source.is_dir():
            return ImageFiles(source, region_endings(source))
        return RegionTable(read_annotations(source), self._image_ids)

    def _image_ids(self) -> Iterable[str]:
        with suppress(GazeError):
            return study_questions(self._stimuli, annotated=False).image_id
        return ()

    def open(self) -> None:
        """Raise now for a fault that affects all images, such as an unreadable table."""
        _ = self._pictures, self._annotations

    def note_unused(self, image_ids: set[str]) -> None:
        """Tell of the boxes that are for none of these images, since their id may be mistyped."""
        if (given := self._annotations) is None:
            return
        if isinstance(given, RegionTable):
            unused = given.rows_of.keys() - {n for key in image_ids for n in given.names_of(key)}
        else:
            known = {split_id(key)[1] for key in image_ids}
            unused = {name for name in given.ids() if split_id(name)[1] not in known}
        if unused:
            alike = get_close_matches(min(unused), image_ids, 1)
            close = f" Is {min(unused)!r} meant to be {alike[0]!r}?" if alike else ""
            note(
                f"The regions of {counted(len(unused), 'image')} that the study lacks are not "
                f"used: {list_first(map(repr, sorted(unused)))}.{close}"
            )

    def with_regions(self, regions: Mapping[str, Regions]) -> "StimulusFiles":
        """The same stimuli, where these images' regions need not be read again."""
        known = StimulusFiles(self._stimuli, self._cache, self._detected, self._pooled)
        known._read.update(regions)
        return known

    def picture(self, image_id: str) -> Path | None:
        """The image's file, if the study has it."""
        return self._pictures.find(image_id) if self._pictures else None

    def required_picture(self, image_id: str) -> Path:
        """The image's file."""
        path = self.picture(image_id)
        if path is None:
            folder = self._stimuli.images or "a folder, and name that as stimuli.images"
            raise GazeError(f"Image {image_id} has no picture. Put {image_id}.jpg in {folder}.")
        return path

    def regions(self, image_id: str) -> Regions:
        """The image's size and boxes."""
        if image_id not in self._read:
            self._read[image_id] = self._read_regions(image_id)
        return self._read[image_id]

    def _read_regions(self, image_id: str) -> Regions:
        source = self._stimuli.regions
        if source is None:
            assert self._detected is not None
            return self._detected(image_id)
        if isinstance(source, Grid):
            return grid_cells(*image_size(self.required_picture(image_id)), source)
        place = f"{source}, image {image_id}"
        if self._bottom_up is not None:
            regions = checked(Regions(*self._bottom_up.boxes(image_id)), place)
            return _matching(regions, image_id, self.picture, place)
        if isinstance(given := self._annotations, ImageFiles):
            if (path := given.find(image_id)) is None:
                raise GazeError(
                    f"{source} has no .npz, .json or .xml file for image {image_id}. Add it, named "
                    "as the picture is, or correct the id. If one file has all boxes, name that."
                )
            given = RegionTable(read_annotations(path).assign(image_id=image_id))
        assert given is not None
        return given.regions(image_id, place, self.picture)
