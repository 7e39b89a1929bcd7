"""People's gaze and each model's attention as maps of one kind, and their one colour scale.

A heat map is a square of cells stretched over the picture. Its mean is 1, so a cell says how many
times an even share of the gaze or the attention it got.
"""

import io
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from PIL import Image

from gaze_platform.metrics.lattice import map_cells, smoothed, weight_cells
from gaze_platform.progress import Track
from gaze_platform.report.page import data_uri
from gaze_platform.report.results import Results
from gaze_platform.schemas.dataframes import among

Heat = NDArray[np.float64]
#: The scale is logarithmic, from an even share to 32 times that.
TICKS = (1, 2, 4, 8, 16, 32)
#: The colour and opacity of a dark flat over the picture, so that the heat map shows on white too.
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


CELLS = 64
MAX_POINTS = 80
_MIN_SLICE_MS = 40
_SAMPLE = ("trial", "x_rel", "y_rel", "duration_ms")


@dataclass(frozen=True)
class Traces:
    """The gaze on the questions that the page shows."""

    #: By question: the used trials' time in each cell [y, x]. Every subject counts the same.
    heat: dict[str, NDArray[np.float64]]
    #: By row of the trials: x and y in thousandths of the picture, then milliseconds, per point.
    paths: dict[int, list[int]]


def trace(
    trials: pd.DataFrame, kept: Callable[[str], pd.DataFrame], track: Track, side: int = CELLS
) -> Traces:
    """Heat from the trials that are ``used``, and a path for those that are ``traced``."""
    traces = Traces({}, {})
    trials = trials[trials.used | trials.traced]
    sessions: dict[str, list[tuple[Any, ...]]] = {}
    columns = (trials[name].tolist() for name in ("trial", "question_id", "used", "traced"))
    for session, *trial in zip(trials.session.tolist(), trials.index, *columns, strict=True):
        sessions.setdefault(session, []).append(tuple(trial))
    for session, rows in track(sessions.items(), "Gaze for the report", len(sessions)):
        samples = kept(session)
        numbers, x, y, ms = (samples[name].to_numpy() for name in _SAMPLE)
        across, down = (np.minimum(place * side, side - 1).astype(int) for place in (x, y))
        cell = down * side + across
        for row, number, question, used, traced in rows:
            own = slice(numbers.searchsorted(number), numbers.searchsorted(number, "right"))
            if traced:
                traces.paths[row] = _path(x[own], y[own], ms[own])
            if used and (total_ms := ms[own].sum()):
                if question not in traces.heat:
                    traces.heat[question] = np.zeros((side, side))
                np.add.at(traces.heat[question].reshape(-1), cell[own], ms[own] / total_ms)
    return traces


def _path(x: np.ndarray, y: np.ndarray, ms: np.ndarray) -> list[int]:
    """The middle sample of each slice of the kept time, so that every point was really recorded."""
    if not len(ms):
        return []
    slices = (ms.cumsum() - ms) // max(_MIN_SLICE_MS, ms.sum() / MAX_POINTS)
    edges = np.concatenate([[0], (slices[1:] != slices[:-1]).nonzero()[0] + 1, [len(ms)]])
    middle = (edges[:-1] + edges[1:]) // 2
    path = np.array([x[middle] * 1000, y[middle] * 1000, np.add.reduceat(ms, edges[:-1])])
    return path.T.round().astype(int).ravel().tolist()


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
            flat = map_cells(cells, side)
        elif key in rows_of:
            flat = weight_cells(weights[rows_of[key]], results.regions[image], side)
        else:
            continue
        yield key, _even(flat.reshape(side, side))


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
