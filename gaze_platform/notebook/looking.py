"""A scored study's gaze as a table, its maps as arrays, and its figures on matplotlib's axes."""

import os
from collections.abc import Iterable, Sequence
from functools import partial
from math import ceil
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gaze_platform.errors import GazeError
from gaze_platform.metrics.study_gaze import since_onset_s
from gaze_platform.progress import silent
from gaze_platform.steps.report import current_results

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Names = str | int | Iterable[str | int] | None
_SIZES = (8, 16, 32, 64, 128, 256)
_HEAT_MAPS = "heat-maps"


def read_fixations(study: str | os.PathLike[str]) -> pd.DataFrame:
    """The used gaze of a study that has run, in its pictures' pixels, as ``evaluate`` takes it.

    A row is a fixation, or a kept sample of a session that came as samples. With ``image_width``
    and ``image_height``, the table also serves ``grid_regions``.
    """
    with current_results(Path(study).expanduser()) as (_, results):
        if results.sources.pooled or results.used.empty:
            why = "only pooled maps: see read_maps" if len(results.used) else "no used trial"
            raise GazeError(f"{study} has no fixations, since it has {why}.")
        each, own = [], ["subject", "question_id", "trial", "answer", *results.settings.groups.by]
        for key, trials in results["trials"].groupby("session", sort=False):
            kept = results.kept(str(key))
            kept = kept.assign(onset_ms=since_onset_s(kept, trials) * 1000)
            each.append(trials[trials.used].filter(dict.fromkeys(own)).merge(kept, on="trial"))
        sizes = [(key, image.width, image.height) for key, image in results.regions.items()]
        images = pd.DataFrame(sizes, columns=["image_id", "image_width", "image_height"])
        rows = pd.concat(each)
        for key, more in (("subject", results["subjects"]), ("question_id", results.questions)):
            lacking = [
                name for name in ("image_id", *results.settings.groups.by) if name not in rows
            ]
            rows = rows.merge(more.filter([key, *lacking]), how="left")
    rows = rows.merge(images)
    rows = rows.assign(x_px=rows.x_rel * rows.image_width, y_px=rows.y_rel * rows.image_height)
    return rows.drop(columns=["trial", "time_s", "x_rel", "y_rel"]).round({"x_px": 6, "y_px": 6})


def read_maps(
    study: str | os.PathLike[str], *, questions: Names = None, models: Names = None, size: int = 64
) -> dict[str, dict[str, NDArray[np.float64]]]:
    """The maps of ``"people"`` and of each model, by question id, for a study that has run.

    A map has ``size`` × ``size`` cells, indexed [y, x], stretched over the whole picture, and sums
    to 1. People's is their gaze, blurred as for the scores on pixels. A model's is its own map,
    or its weights spread over their boxes. In free viewing, the ids are those of the pictures.
    """
    from gaze_platform.report.heat import gaze_heat, model_heat
    from gaze_platform.report.heat_figure import chosen_models, chosen_questions

    if not isinstance(size, int) or size not in _SIZES:
        raise GazeError(f"size is {size!r}. Give one of {', '.join(map(str, _SIZES))}.")
    with current_results(Path(study).expanduser()) as (_, results):
        rows = chosen_questions(results, _as_text(questions))
        found = {"people": gaze_heat(results, rows, silent, size)}
        for name in chosen_models(results, _as_text(models)):
            found[name] = dict(model_heat(results, name, rows, size))
    return {
        name: {key: own[key] / size**2 for key in rows.question_id if key in own}
        for name, own in found.items()
    }


def plot(
    study: str | os.PathLike[str],
    figure: str = "bits",
    ax: "Axes | Iterable[Axes] | None" = None,
    *,
    questions: Names = None,
    models: Names = None,
) -> list["Axes"]:
    """Draw one of the report's figures, or ``"heat-maps"``, and give the axes of its panels.

    ``ax`` is an axes for each panel, or one that the panels share, or None for a new figure.
    ``questions`` and ``models`` choose the heat maps.
    """
    from gaze_platform.report.drawing import draw_on
    from gaze_platform.report.heat_figure import draw_heat_on, heat_figure

    if figure != _HEAT_MAPS and (questions is not None or models is not None):
        raise GazeError(f'questions and models choose only the figure "{_HEAT_MAPS}".')
    with current_results(Path(study).expanduser()) as (_, results):
        if figure == _HEAT_MAPS and (
            maps := heat_figure(results, *map(_as_text, (questions, models)))
        ):
            count, across, inches = len(maps.rows) * len(maps.titles), len(maps.titles), (2.6, 2.3)
            draw, fill = partial(draw_heat_on, maps), 0.97
        elif found := results.plots().get(figure):
            count, across = len(found.panels), min(len(found.panels), 4)
            inches = 4.6, (1.6 + 0.28 * len(found.rows) if found.rows else 3.8)
            draw, fill = (
                partial(draw_on, found, results.sources),
                0.65 if found.numbers > 1 else 0.85,
            )
        else:
            names = [*results.plots(), *([_HEAT_MAPS] if len(results.used) else [])]
            raise GazeError(
                f"This study has no figure {figure!r}. It has: {', '.join(names) or 'none yet'}."
            )
        panels = _panels(ax, count, across, inches, fill)
        draw(panels)
    return panels


def _panels(
    given: "Axes | Iterable[Axes] | None",
    count: int,
    across: int,
    inches: Sequence[float],
    fill: float,
) -> list["Axes"]:
    """An axes for each of ``count`` panels, in rows of ``across``.

    In a new figure, each panel gets a width and height of ``inches``. Where the panels share one
    axes, each takes the share ``fill`` of its column's width.
    """
    down = ceil(count / across)
    if given is None:
        from matplotlib import pyplot

        size = inches[0] * across, inches[1] * down
        made = pyplot.figure(figsize=size, layout="constrained")
        return [made.add_subplot(down, across, number + 1) for number in range(count)]
    panels = np.ravel(np.array(given, dtype=object)).tolist()
    if len(panels) == count:
        return panels
    if len(panels) != 1:
        raise GazeError(f"This figure has {count} panels. Give one axes, or {count}.")
    panels[0].set_axis_off()
    places = [(n % across / across, 1 - (n // across + 1) / down) for n in range(count)]
    height = (1 if down == 1 else 0.8) / down
    return [panels[0].inset_axes((x, y, fill / across, height)) for x, y in places]


def _as_text(names: Names) -> list[str] | None:
    if names is None:
        return None
    return [str(names)] if isinstance(names, str | int | np.integer) else list(map(str, names))
