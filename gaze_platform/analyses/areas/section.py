"""What the models miss, in the report, the gallery, a paper and a bundle."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from gaze_platform.analyses.areas.shares import ALLOWANCE, MIN_SHARE, SHARES
from gaze_platform.io.files import as_csv
from gaze_platform.report.drawing import COLOURS, Look, Plot, beside, of_the_best
from gaze_platform.report.latex import Table, interval
from gaze_platform.report.results import Results
from gaze_platform.report.wording import figure, signed
from gaze_platform.schemas.dataframes import among
from gaze_platform.schemas.input_tables import AREAS

_MOST_PANELS, _MOST_LABELS = 3, 20
_LOOKS: dict[str, Look] = {
    "area_share": {"color": COLOURS["baseline"], "marker": "|", "mew": 1.5, "linestyle": ""},
    "expected_share": {"color": COLOURS["model"], "marker": "o", "linestyle": ""},
    "gaze_share": {"color": COLOURS["people"], "marker": "P", "linestyle": ""},
}


def _plot(results: Results) -> Plot | None:
    """A panel for each of the best models, with the labels that the first misses most on top."""
    rows = results["area_shares"]
    if not (names := results.in_order(rows)):
        return None
    rows = pd.DataFrame({"model": names[:_MOST_PANELS]}).merge(rows)
    every = rows.label.unique()
    labels = {label: y for y, label in enumerate(every[:_MOST_LABELS])}
    rows = rows.assign(y=rows.label.map(labels)).dropna(subset="y")
    ends = {end: rows.expected_share + rows[f"missed_{end}"] for end in ("low", "high")}
    rows, most = rows.assign(**ends), max(ends["high"].max(), rows[list(_LOOKS)].max().max())

    def panel(name: str, axes: Axes) -> None:
        own = rows[rows.model == name]
        axes.hlines(own.y, own.low, own.high, COLOURS["people"], linewidth=1.2)
        for column, look in _LOOKS.items():
            axes.plot(own[column], own.y, **look)
        for row in own.itertuples():
            weight = "bold" if row.shown_jointly else "normal"
            beside(axes, row.y, signed(row.missed), 3.2, weight=weight)
        axes.set(xlim=(-0.03 * most, min(1.05 * most, 1.03)), xlabel=f"share of the {gaze}")
        axes.xaxis.set_major_formatter(PercentFormatter(1, 0))

    gaze, cut = results.sources.gaze, f" These are {len(labels)} of {len(every)} labels."
    key = ("share of the picture", "expected from position and the model", gaze)
    return Plot(
        [(name, partial(panel, name)) for name in names[:_MOST_PANELS]],
        f"The {gaze} on each label, and what a model gives reason to expect. The line is the 95% "
        "interval of their difference, and the number is that difference, in bold where the "
        f"model is shown to miss the label.{of_the_best(names, _MOST_PANELS)}"
        + (cut if len(every) > len(labels) else ""),
        dict(zip(key, _LOOKS.values(), strict=True)),
        list(labels.items()),
        numbers=3.2,
    )


PLACE, PLOTS = 1.5, {"areas": _plot}


def outlines(results: Results) -> Iterator[pd.DataFrame]:
    """For the gallery: the labels that are missed most, and then the most frequent."""
    rows, shares = results["area_masks"], results["area_shares"]
    missed = shares.sort_values("missed", ascending=False).label
    labels = pd.unique(pd.Series([*missed, *rows.label.value_counts().index], dtype=object))
    yield rows[among(rows.label, labels[:_MOST_LABELS])]


def methods(results: Results) -> Iterator[tuple[str, str]]:
    text = (
        "For each label, over the pictures that had an area with it, we compared the share of gaze "
        "on those areas with their held-out probability under position and the model. A model "
        f"misses a label if the gaze’s share exceeds {ALLOWANCE} times both that and its own "
        f"attention’s by {MIN_SHARE}, by an interval as for the bits with Bonferroni’s correction."
    )
    if len(results["area_shares"]):
        yield "Labelled areas", text


def _line(row: Any) -> list[str]:
    shares = (figure(getattr(row, column)) for column in SHARES)
    return [row.label, str(row.images), *shares, interval(row, "missed", row.shown_jointly)]


def latex_tables(results: Results) -> Iterator[Table]:
    rows = results["area_shares"]
    for number, name in enumerate(results.in_order(rows)):
        lines = list(map(_line, rows[rows.model == name].itertuples()))
        caption = (
            f"What {name} misses: each label’s share of the gaze less the share that is expected, "
            "with 95% intervals. In bold, it is shown to miss the label, allowing for their number."
        )
        headings = ["", "Images", "Area", "Gaze", "Attention", "Expected", "Missed"]
        yield Table(f"areas:{number + 1}" if number else "areas", caption, headings, [lines])


def bundled(results: Results) -> Iterator[tuple[str, str]]:
    """The masks as they were scored, each over its whole picture."""
    rows, asked = results["area_masks"], results.questions
    rows = rows[among(rows.question_id, ["", *asked.question_id])]
    rows = rows[among(rows.image_id, asked.image_id)]
    sizes = [results.regions[key] for key in rows.image_id]
    rows = rows.assign(x1=0, y1=0, x2=[s.width for s in sizes], y2=[s.height for s in sizes])
    if results.settings.stimuli.areas:
        yield "areas.csv", as_csv(rows, AREAS)
