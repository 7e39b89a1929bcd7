"""Boxes, polygons, masks and run lengths, as the points of a lattice that each one holds."""

import base64
import io
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from gaze_platform.stimuli.images import open_stored_image

#: True inside a shape, indexed [y, x].
Mask = NDArray[np.bool_]
Axis = NDArray[np.float64]


def as_text(mask: Mask) -> str:
    """A PNG file in Base64."""
    Image.fromarray(mask).save(file := io.BytesIO(), "PNG")
    return base64.b64encode(file.getvalue()).decode()


def read_mask(given: Path | str) -> Mask:
    """From a file, or from Base64. What is opaque is inside; if all of it is, what is not black."""
    if isinstance(given, str) and not given.startswith("iVBOR"):
        raise ValueError("it is no PNG file in Base64")
    source: Any = given if isinstance(given, Path) else io.BytesIO(base64.b64decode(given))
    with open_stored_image(source) as picture:
        if picture.mode == "1":
            return np.asarray(picture)
        channels = np.asarray(picture.convert("RGBA"))
        black = 127 if picture.format == "JPEG" else 0  # whose compression smears the edges
    return channels[..., 3] > 0 if np.ptp(channels[..., 3]) else channels[..., :3].max(2) > black


def inside(outline: Any, box: Axis, xs: Axis, ys: Axis) -> Mask:
    """Which points a shape holds. ``outline`` is a mask, or as ``read_annotations`` gives it."""
    if isinstance(outline, list):
        return np.any([_in_polygon(corners, xs, ys) for corners in outline], axis=0)
    if isinstance(outline, dict):
        # Runs of outside and inside take turns, down each column of pixels.
        pixel = xs.astype(int) * int(outline["size"][0]) + ys.astype(int)[:, None]
        return np.cumsum(_run_lengths(outline["counts"])).searchsorted(pixel, "right") % 2 == 1
    x1, y1, x2, y2 = box
    rows, columns = (y1 <= ys) & (ys < y2), (x1 <= xs) & (xs < x2)
    found = np.outer(rows, columns)
    if outline is not None:
        down, across = (ys[rows] - y1) / (y2 - y1), (xs[columns] - x1) / (x2 - x1)
        pixels = (down * outline.shape[0]).astype(int), (across * outline.shape[1]).astype(int)
        found[np.ix_(rows, columns)] = outline[np.ix_(*pixels)]
    return found


def _in_polygon(corners: list[float], xs: Axis, ys: Axis) -> Mask:
    """A point is inside if an odd number of edges cross its row to the left of it."""
    x, y = np.array(corners, float).reshape(-1, 2).T
    next_x, next_y = np.roll(x, -1), np.roll(y, -1)
    row, edge = np.nonzero((y <= ys[:, None]) != (next_y <= ys[:, None]))
    at = x[edge] + (ys[row] - y[edge]) * (next_x - x)[edge] / (next_y - y)[edge]
    crossings = np.zeros((len(ys), len(xs) + 1), int)
    np.add.at(crossings, (row, xs.searchsorted(at)), 1)
    return crossings.cumsum(axis=1)[:, :-1] % 2 == 1


def _run_lengths(counts: str | list[int]) -> list[int]:
    """COCO's text has five bits to a letter, and a sixth that says whether more follow.

    The numbers are signed, and from the fourth on each is added to the one before the last.
    """
    if not isinstance(counts, str):
        return counts
    runs: list[int] = []
    number = shift = 0
    for code in (ord(letter) - ord("0") for letter in counts):
        number, shift = number | (code & 31) << shift, shift + 5
        if not code & 32:
            number -= 1 << shift if code & 16 else 0
            runs.append(number + (runs[-2] if len(runs) > 2 else 0))
            number = shift = 0
    return runs
