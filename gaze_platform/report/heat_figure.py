"""A figure of heat maps: a row for each question, and a column for people and for each model."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib import rc_context
from matplotlib.axes import Axes
from PIL import Image, ImageEnhance

from gaze_platform.errors import GazeError, list_first, printable
from gaze_platform.progress import silent
from gaze_platform.report import heat
from gaze_platform.report.drawing import LINE, MUTED, PLAIN_TEXT, Sheet, Size, drawing, wrapped
from gaze_platform.report.results import Results
from gaze_platform.report.wording import clipped
from gaze_platform.schemas.dataframes import among
from gaze_platform.stimuli.images import open_image

_MOST_MODELS = 3
#: The panels of one row have this many pixels across: 300 to the inch on a page.
_ROW_PX = 2000
_BLANK = (243, 241, 236)


@dataclass(frozen=True)
class HeatFigure:
    titles: list[str]
    #: For each row: its heading, and a picture for each of the ``titles``.
    rows: list[tuple[str, list[Image.Image]]]
    caption: str


def chosen_questions(results: Results, ids: Sequence[str] | None) -> pd.DataFrame:
    """These rows of the questions that have a used trial, in this order; or all of them."""
    seen = results.questions[among(results.questions.question_id, results.used.question_id)]
    if ids is None:
        return seen
    if unknown := [key for key in ids if key not in set(seen.question_id)]:
        raise GazeError(
            f"No used trial is of the {results.item} {list_first(unknown)}. Name some of these: "
            f"{list_first(seen.question_id, 10) or 'there are none'}."
        )
    return pd.DataFrame({"question_id": list(dict.fromkeys(ids))}, dtype=str).merge(seen)


def chosen_models(results: Results, names: Sequence[str] | None) -> list[str]:
    """These models; or all of them, the best first."""
    if unknown := [name for name in names or () if name not in results.ranked]:
        raise GazeError(
            f"The study has no maps of a model {list_first(unknown)}. Name some of these: "
            f"{list_first(results.ranked, 20) or 'there are none'}."
        )
    return results.ranked if names is None else list(dict.fromkeys(names))


def heat_figure(
    results: Results, ids: Sequence[str] | None = None, names: Sequence[str] | None = None
) -> HeatFigure | None:
    """The figure for these questions and models, or None if there is no question to show.

    By default it shows the best models, on the first one's best, median and worst question.
    """
    models, why = chosen_models(results, names)[: None if names else _MOST_MODELS], ""
    if ids is None:
        ids, why = _range_of_cases(results, models[0] if models else "people")
    questions = chosen_questions(results, ids)
    if questions.empty:
        return None
    maps = [heat.gaze_heat(results, questions, silent)]
    maps += [dict(heat.model_heat(results, name, questions)) for name in models]
    rows = []
    for row in questions.itertuples():
        picture = _picture(results, row.image_id, min(700, _ROW_PX // (len(maps) + 1)))
        panels = [picture, *(overlaid(picture, own.get(row.question_id)) for own in maps)]
        rows.append((row.question or f"Picture {row.image_id}", panels))
    caption = (
        f"Where the subjects looked{' and where the models attended' if models else ''}, on one "
        f"logarithmic colour scale.{why}"
    )
    return HeatFigure(["Picture", results.sources.title or "People", *models], rows, caption)


def _range_of_cases(results: Results, name: str) -> tuple[list[str], str]:
    """A model's best, median and worst question, and a sentence that says so for the caption."""
    ids = results.question_bits(name, results.deciding(name)).sort_values().index.tolist()
    if not ids:
        return chosen_questions(results, None).question_id.tolist()[:3], ""
    return [ids[-1], ids[len(ids) // 2], ids[0]], (
        f" From the top, these are the {results.item}s with the most, the median and the fewest "
        f"bits for {results.explainer(name)}."
    )


def _picture(results: Results, image_id: str, side: int) -> Image.Image:
    """The picture, or a blank if it is missing or damaged, as in the gallery."""
    regions = results.regions[image_id]
    scale = side / max(regions.width, regions.height)
    size = max(1, round(regions.width * scale)), max(1, round(regions.height * scale))
    with suppress(GazeError):
        if path := results.picture(image_id):
            return open_image(path).resize(size, Image.Resampling.LANCZOS)
    return Image.new("RGB", size, _BLANK)


def overlaid(picture: Image.Image, cells: heat.Heat | None) -> Image.Image:
    """The picture with the heat map over it, as the gallery draws it."""
    colour, opacity = heat.VEIL
    pale = ImageEnhance.Color(picture).enhance(0.3)
    dark = Image.blend(pale, Image.new("RGB", picture.size, colour), opacity).convert("RGBA")
    if cells is not None:
        overlay = Image.fromarray(heat.PALETTE[heat.levels(cells)])
        dark.alpha_composite(overlay.resize(picture.size, Image.Resampling.BILINEAR))
    return dark.convert("RGB")


def _show(axes: Axes, picture: Image.Image) -> None:
    axes.imshow(np.asarray(picture), interpolation="none")
    axes.set_axis_off()


def draw_scale(axes: Axes) -> None:
    bar = overlaid(Image.new("RGB", (256, 8), "silver"), heat.scale())
    axes.imshow(np.asarray(bar), aspect="auto", extent=(0, len(heat.TICKS) - 1, 0, 1))
    axes.set_xticks(range(len(heat.TICKS)), [f"{tick}×" for tick in heat.TICKS], size="small")
    axes.set(yticks=[], frame_on=False)
    axes.tick_params(length=0)
    axes.set_xlabel("times an even share", size="small", color=MUTED, labelpad=1)


def drawn_heat(figure: HeatFigure, results: Results, size: Size, form: str) -> bytes:
    """The figure as a file's bytes. Its text stays text, and the pictures are embedded."""
    pitch = (size.ems + 0.3) / len(figure.titles)
    width, titles = pitch - 0.3, wrapped(figure.titles, int(pitch * 1.7))
    headings = wrapped((heading for heading, _ in figure.rows), int(size.ems * 1.9))
    heights = [min(width, width * row[0].height / row[0].width) for _, row in figure.rows]
    y = max(map(len, titles)) * LINE
    total = y + sum(heights) + sum(len(lines) * LINE + 0.8 for lines in headings) + 4.4
    with drawing(size):
        sheet = Sheet(size, total, results.sources)
        for column, lines in enumerate(titles):
            place = sheet.place((column + 0.5) * pitch, y)
            sheet.figure.text(*place, "\n".join(lines), ha="center", va="bottom", weight="bold")
        for lines, height, (_, pictures) in zip(headings, heights, figure.rows, strict=True):
            y += len(lines) * LINE + 0.8
            sheet.figure.text(*sheet.place(0, y - 0.25), "\n".join(lines), va="bottom")
            for column, picture in enumerate(pictures):
                _show(sheet.axes(column * pitch, y, width, height), picture)
            y += height
        draw_scale(sheet.axes(0.8, y + 0.9, 14, 0.8))
        return sheet.saved(form)


def draw_heat_on(figure: HeatFigure, panels: Sequence[Axes]) -> None:
    """Draw the figure on the given axes, one for each panel, row by row."""
    each = iter(panels)
    with rc_context(PLAIN_TEXT):
        for heading, pictures in figure.rows:
            for title, picture in zip([heading, *figure.titles[1:]], pictures, strict=True):
                _show(axes := next(each), picture)
                axes.set_title(clipped(printable(title), 32), size="small", parse_math=False)
        draw_scale(panels[-len(figure.titles)].inset_axes((0.03, -0.12, 0.94, 0.06)))
