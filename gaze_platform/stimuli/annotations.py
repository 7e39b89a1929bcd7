"""Boxes and outlines on pictures, from a table or as COCO, LabelMe and Pascal VOC have them."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field

from gaze_platform.errors import GazeError
from gaze_platform.io.notes import note
from gaze_platform.io.tables import parse_table, read_content
from gaze_platform.io.tables.header import key, possible_headers
from gaze_platform.io.text import plain_text, read_json, read_text, validated
from gaze_platform.schemas.input_tables import REGIONS

_ADVICE = "Give a table of boxes, a COCO file, or a folder of LabelMe's or Pascal VOC's files."
_VOC_CORNERS = {"x1": "xmin", "y1": "ymin", "x2": "xmax", "y2": "ymax"}
#: The names in a table that was made of Pascal VOC's files, as TensorFlow's tutorials do.
_VOC_NAMES = {"image_id": "filename", "label": "class", **_VOC_CORNERS}
_VOC_SIZE = {"image_width": "width", "image_height": "height"}


class _Shape(NamedTuple):
    image_id: str
    x1: float
    y1: float
    x2: float
    y2: float
    image_width: float | None
    image_height: float | None
    label: str
    outline: Any = None


def read_annotations(path: Path) -> pd.DataFrame:
    """A row for each shape in one file, in order, with those columns of ``REGIONS`` that it has.

    The corners are those of the shape's bounding box. A shape that is no box has an ``outline``, in
    the form of COCO's ``segmentation``: polygons as lists of x, y, x, y, or run lengths.
    LabelMe's mask is a PNG file in Base64, which covers the box.
    """
    if path.suffix.lower() == ".xml":
        shapes = _voc(path)
    elif path.suffix.lower() != ".json":
        return _table(path)
    elif isinstance(content := read_json(path), dict) and "shapes" in content:
        shapes = _labelme(path, validated(_LabelMe, content, path, _ADVICE))
    else:  # a detector's results in COCO's form are only the list
        content = {"annotations": content} if isinstance(content, list) else content
        shapes = _coco(validated(_Coco, content, path, _ADVICE))
    rows = pd.DataFrame(shapes, columns=_Shape._fields)
    sizes = rows[list(_VOC_SIZE)].astype(float).replace(0, np.nan)  # 0 stands for not known
    return rows.assign(image_id=rows.image_id.map(plain_text), **sizes)


def _table(path: Path) -> pd.DataFrame:
    content = read_content(path)
    keys = {key(name) for header in islice(possible_headers(content), 20) for name in header.names}
    # Elsewhere, a width may be the box's own.
    others = _VOC_NAMES | (_VOC_SIZE if {"filename", "xmin"} <= keys else {})
    names = {own: other for own, other in others.items() if other in keys and key(own) not in keys}
    columns = tuple(replace(c, name=names.get(c.name, c.name)) for c in REGIONS.columns)
    rows = parse_table(path, content, replace(REGIONS, columns=columns)).whole()
    return rows.rename(columns={other: own for own, other in names.items()})


class _Entry(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)


class _CocoImage(_Entry):
    id: str
    file_name: str = ""
    width: float | None = None
    height: float | None = None


class _CocoShape(_Entry):
    image_id: str
    #: Left, top, width and height.
    bbox: tuple[float, float, float, float]
    category_id: str = ""
    segmentation: Any = None


class _CocoCategory(_Entry):
    id: str
    name: str


class _Coco(_Entry):
    annotations: list[_CocoShape]
    images: list[_CocoImage] = []
    categories: list[_CocoCategory] = []


def _coco(given: _Coco) -> Iterator[_Shape]:
    images = {image.id: image for image in given.images}
    labels = {category.id: category.name for category in given.categories}
    for shape in given.annotations:
        image = images.get(shape.image_id) or _CocoImage(id=shape.image_id)
        x, y, width, height = shape.bbox
        box, size = (x, y, x + width, y + height), (image.width, image.height)
        label = labels.get(shape.category_id, shape.category_id)
        yield _Shape(image.file_name or image.id, *box, *size, label, shape.segmentation or None)


class _LabelMeShape(_Entry):
    label: str
    points: list[tuple[float, float]] = Field(min_length=1)
    shape_type: str | None = "polygon"
    mask: str | None = None


class _LabelMe(_Entry):
    shapes: list[_LabelMeShape]
    width: float | None = Field(default=None, alias="imageWidth")
    height: float | None = Field(default=None, alias="imageHeight")


def _labelme(path: Path, given: _LabelMe) -> Iterator[_Shape]:
    for shape in given.shapes:
        points, kind = np.array(shape.points), shape.shape_type
        if kind in ("point", "points", "line", "linestrip"):
            note(f"{path.name}: left out the {kind} {shape.label!r}, which has no area.")
            continue
        if kind == "circle":  # its centre, and a point on its edge
            turns = np.linspace(0, 2 * np.pi, 64, endpoint=False)
            radius = np.hypot(*(points[-1] - points[0]))
            points = points[0] + radius * np.column_stack([np.cos(turns), np.sin(turns)])
        (x1, y1), (x2, y2) = points.min(axis=0), points.max(axis=0)
        outline = shape.mask if kind in ("rectangle", "mask") else [points.ravel().tolist()]
        yield _Shape(path.stem, x1, y1, x2, y2, given.width, given.height, shape.label, outline)


def _voc(path: Path) -> Iterator[_Shape]:
    try:
        root = ElementTree.fromstring(read_text(path).lstrip())
        if root.tag != "annotation":
            raise ValueError(f"it starts with <{root.tag}>")
        width, height = (float(root.findtext(f"size/{side}") or 0) for side in _VOC_SIZE.values())
        for shape in root.findall("object"):
            x1, y1, x2, y2 = (
                float(shape.findtext(f"bndbox/{c}", "")) for c in _VOC_CORNERS.values()
            )
            yield _Shape(
                path.stem, x1, y1, x2, y2, width, height, shape.findtext("name", "").strip()
            )
    except (ElementTree.ParseError, ValueError) as error:
        raise GazeError(
            f"{path} is not Pascal VOC, with a bndbox for each object ({error}). {_ADVICE}"
        ) from error
