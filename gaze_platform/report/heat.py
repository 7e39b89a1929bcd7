"""People's gaze and each model's attention as maps of one kind, and their one colour scale.

A heat map is a square of cells stretched over the picture. Its mean is 1, so a cell says how many
times an even share of the gaze or the attention it got.
"""

import io
from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from PIL import Image

from gaze_platform.metrics.bits.layers import map_layer, weights_layer
from gaze_platform.progress import Track
from gaze_platform.report.gaze_traces import CELLS, smoothed, trace
from gaze_platform.report.page import data_uri
from gaze_platform.report.results import Results
from gaze_platform.schemas.dataframes import among

Heat = NDArray[np.float64]
#: The scale is logarithmic, from an even share to 32 times that.
TICKS = (1, 2, 4, 8, 16, 32)
#: The colour and opacity of a dark layer over the picture, so that the heat map shows on white too.
VEIL = (12, 16, 24), 0.4
_LEVELS = 32
#: The colours get steadily lighter, so the map can be read in greyscale too.
_RAMP = [(70, 20, 130), (160, 40, 120), (230, 85, 60), (252, 170, 25), (253, 250, 175)]


def _palette() -> NDArray[np.uint8]:
    places, stops = np.linspace(0, 1, _LEVELS), np.linspace(0, 1, len(_RAMP))
    colours = [np.interp(places, stops, channel) for channel in zip(*_RAMP, strict=True)]
    return np.column_stack([*colours, np.minimum(places * 3, 0.74) * 255]).round().astype(np.uint8)


#: Red, green, blue and opacity for each of ``levels``.
PALETTE = _palette()


def gaze_heat(
    results: Results, questions: pd.DataFrame, track: Track, side: int = CELLS
) -> dict[str, Heat]:
    """By question with a used trial: its subjects' kept time, each weighing the same, blurred."""
    used = results.used[among(results.used.question_id, questions.question_id)]
    return as_heat(results, trace(used.assign(traced=False), results.kept, track, side).heat)


def as_heat(results: Results, times: Mapping[str, Heat]) -> dict[str, Heat]:
    """By question, the heat map of the gaze time in its cells."""
    images = dict(results.questions[["question_id", "image_id"]].to_numpy())
    regions = {key: results.regions[images[key]] for key in times}
    return {key: _even(smoothed(times[key], r.width, r.height)) for key, r in regions.items()}


def model_heat(
    results: Results, name: str, questions: pd.DataFrame, side: int = CELLS
) -> Iterator[tuple[str, Heat]]:
    """A model's heat map for each question: its own map, or its weights spread over the boxes.

    Questions on which it has no attention are left out.
    """
    attention = results.weights(name, questions)
    weights, rows_of = attention.weight.to_numpy(), attention.groupby("question_id").indices
    maps = results.maps(name, questions)
    for key, image in zip(questions.question_id, questions.image_id, strict=True):
        if (cells := next(maps, None)) is not None:
            layer = map_layer(cells, side)
        elif key in rows_of:
            layer = weights_layer(weights[rows_of[key]], results.regions[image], side)
        else:
            continue
        yield key, _even(layer.reshape(side, side))


def _even(cells: np.ndarray) -> Heat:
    return cells / (cells.mean() or 1)


def levels(heat: Heat) -> NDArray[np.uint8]:
    """Each cell's row of the ``PALETTE``."""
    place = np.log2(np.clip(heat, TICKS[0], TICKS[-1])) / np.log2(TICKS[-1])
    return np.rint(place * (_LEVELS - 1)).astype(np.uint8)


def as_overlay(heat: Heat) -> str:
    """A small PNG to lay over the picture, as a data URI."""
    picture, file = Image.fromarray(levels(heat)), io.BytesIO()
    picture.putpalette(PALETTE.tobytes(), "RGBA")
    picture.save(file, "PNG")
    return data_uri(file.getvalue(), "image/png")


def scale() -> Heat:
    """The colour scale itself, as a map of one row."""
    return np.geomspace(TICKS[0], TICKS[-1], _LEVELS)[None]
