"""Labelled areas: reading them, and laying them on the pictures that people saw."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gaze_platform.errors import GazeError, list_first
from gaze_platform.io.files import files_under
from gaze_platform.io.image_files import PICTURES
from gaze_platform.io.notes import note
from gaze_platform.io.tables import read_table
from gaze_platform.io.text import plain_text
from gaze_platform.schemas.input_tables import AREAS, CORNERS
from gaze_platform.stimuli.annotations import read_annotations
from gaze_platform.stimuli.masks import Mask, as_text, inside, read_mask
from gaze_platform.stimuli.regions import Regions, RegionTable, checked

_ANNOTATIONS = (".json", ".xml")
_NUMBER = re.compile(r"-?[0-9.]+(?:e[-+]?[0-9]+)?")


def read_areas(path: Path) -> pd.DataFrame:
    """A row for each shape, as ``read_annotations`` gives it. A mask's ``outline`` is its file.

    Masks have a ``name``, which may be a question's id or an image's.
    """
    files = files_under(path)
    if annotations := [file for file in files if file.suffix.lower() in _ANNOTATIONS]:
        return pd.concat(map(read_annotations, annotations), ignore_index=True)
    if not path.is_dir():
        return with_outlines(read_table(path, AREAS).whole(), path)
    masks = [file for file in files if file.suffix.lower() in PICTURES]
    if not masks or any(file.parent == path for file in masks):
        raise GazeError(f"{path} should hold each mask as <image_id or question_id>/<label>.png.")
    names = ((file.parent.relative_to(path).as_posix(), file.stem) for file in masks)
    return pd.DataFrame(names, columns=["name", "label"]).map(plain_text).assign(outline=masks)


def with_outlines(rows: pd.DataFrame, place: object) -> pd.DataFrame:
    """A table of ``AREAS``, with its polygons and masks as ``outline``."""
    texts = rows.reindex(columns=["image_id", "question_id", "polygon", "mask"], fill_value="")
    boxed, outlines = rows.reindex(columns=CORNERS).notna().all(axis=1), list[Any]()
    for line, image, question, polygon, mask in texts.itertuples():
        numbers = _NUMBER.findall(polygon)
        is_polygon = len(numbers) >= 6 and len(numbers) % 2 == 0
        if not (image or question) or not (is_polygon if polygon else mask or boxed[line]):
            raise GazeError(
                f"{place}, row {line}: an area needs an image_id or a question_id, and either x1, "
                "y1, x2 and y2 or a polygon with the x and y of three corners or more."
            )
        outlines.append([numbers] if polygon else mask or None)
    return rows.assign(outline=pd.Series(outlines, rows.index, object))


def area_masks(
    shapes: pd.DataFrame, image_of: Mapping[str, str], regions: Mapping[str, Regions], side: int
) -> tuple[list[Any], list[str]]:
    """Image, question (or nothing), label and a square mask, on the images that have ``regions``.

    ``image_of`` has all of the study's questions. An image with a wrong shape only gives a fault.
    """
    found, faults = [], []
    for image, rows in _with_ids(shapes, image_of).groupby("image_id"):
        if (own := regions.get(str(image))) is None:
            continue
        masks: dict[tuple[str, str], Any] = {}
        try:
            for row in rows.itertuples():
                place, key = f"Area {row.label!r} of image {image}", (row.question_id, row.label)
                masks[key] = masks.get(key, False) | _on_lattice(row, own, side, place)
            found += [(image, *key, as_text(mask)) for key, mask in masks.items()]
        except GazeError as fault:
            faults.append(f"The areas of image {image} are rejected. {fault}")
        except (ValueError, TypeError, LookupError) as error:
            faults.append(f"{place} is no polygon or mask ({error}). Correct or delete it.")
    return found, faults


def _with_ids(shapes: pd.DataFrame, image_of: Mapping[str, str]) -> pd.DataFrame:
    """The labelled shapes, with ids and labels spelled in one way. The others are noted."""
    ids = shapes.reindex(columns=["name", "image_id", "question_id", "label"])
    ids = ids.astype(object).fillna("").astype(str)
    images, rows = set(image_of.values()), shapes.reindex(columns=[*AREAS.names, "outline"])
    if both := sorted(n for n in images.intersection(ids.name) if image_of.get(n, n) != n):
        raise GazeError(
            f"The masks in {list_first(both)} could be a question's or an image's, since both have "
            "that id. Give the areas in a table or a COCO file."
        )
    question = ids.question_id.mask(ids.name.isin(image_of.keys() - images), ids.name)
    named = ids.image_id + ids.name
    table = RegionTable(rows[list(CORNERS)].assign(image_id=named), lambda: images)
    meant = {name: image for image in images for name in table.names_of(image)}
    image = named.map(meant).where(question == "", question.map(image_of))
    image = image.mask(ids.image_id.isin(meant) & (image != named.map(meant)))
    if len(unknown := (named + " " + ids.question_id).str.strip()[image.isna()].unique()):
        note(f"Areas whose ids are not the study's are not used: {list_first(unknown)}.")
    if (ids.label == "").any():
        note(f"Areas without a label are not used: {(ids.label == '').sum():,}.")
    label = ids.label.groupby(ids.label.map(str.casefold)).transform("first")
    return rows.assign(image_id=image, question_id=question, label=label)[label != ""]


def _on_lattice(row: Any, image: Regions, side: int, place: str) -> Mask:
    outline, size = row.outline, np.array([row.image_width, row.image_height], float)
    box = np.array([getattr(row, name) for name in CORNERS], float)
    if isinstance(outline, Path | str):
        outline = read_mask(outline)
        if np.isnan(box).any():
            box = np.append([0, 0], size := np.array(outline.shape[::-1], float))
    elif isinstance(outline, dict):
        box = np.append([0, 0], size := np.array(outline["size"][::-1], float))
    elif isinstance(outline, list):
        corners = np.concatenate(outline).astype(float).reshape(-1, 2)
        box = np.append(corners.min(axis=0), corners.max(axis=0))
    else:
        outline = None
    width, height = (image.width, image.height) if np.isnan(size).any() else size
    if abs(width / height * image.height / image.width - 1) > 0.02 + 1 / min(width, height):
        raise GazeError(
            f"{place} is for a picture of {width:g} × {height:g}, but this one is "
            f"{image.width:g} × {image.height:g}. Give it in the picture's own shape."
        )
    checked(Regions(width, height, box[None]), place)
    centres = (np.arange(side) + 0.5) / side
    return inside(outline, box, (centres * width).round(6), (centres * height).round(6))
