"""The gain in the report and in a paper: figures, methods, caveats and a LaTeX table."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from gaze_platform.analyses.gain.scoring import MIN_VIEWERS
from gaze_platform.metrics.intervals import RESAMPLES
from gaze_platform.report import drawing
from gaze_platform.report.drawing import COLOURS, INK, Look, Plot, of_the_best
from gaze_platform.report.latex import Table, by_kind, interval
from gaze_platform.report.results import Results
from gaze_platform.report.wording import figure, signed

_CHANCE: Look = {"color": INK, "linewidth": 1.1, "linestyle": (0, (1, 1.6))}
_BLIND: Look = {"color": INK, "linewidth": 1.1}
_RIVAL: Look = {"color": COLOURS["baseline"], "marker": "D", "ms": 3.5, "linestyle": ""}
_BASELINES = {"largest": "largest", "smallest": "smallest", "central": "most central"}
_MOST_PANELS, _HIGH_CHANCE = 7, 0.4


def label(results: Results, name: str) -> str:
    """What a row of the gains is called."""
    labels = {key: f"{words} regions" for key, words in _BASELINES.items()}
    return (labels | {"people": results.sources.person}).get(name, name)


def overall(results: Results) -> pd.DataFrame:
    """The gains on all questions: people, then models and baselines, each by gain."""
    rows = results["verdict"].query("answers == answer_type == 'all'")
    order = rows.kind.map({"people": 0, "model": 1, "baseline": 2})
    return rows.assign(order=order).sort_values(["order", "gain"], ascending=[True, False])


def _gains(axes: Axes, rows: pd.DataFrame, span: tuple[float, float]) -> None:
    drawing.intervals(axes, rows, "gain")
    axes.set(xlim=span, xlabel="gain, with 95% interval")


def _gain_plot(results: Results) -> Plot | None:
    """Each row's overlap against its two floors, and its gain."""
    if (rows := overall(results)).empty:
        return None
    rows = rows.assign(y=drawing.spaced(rows.kind))
    ys = rows.y.to_numpy()

    def overlap(axes: Axes) -> None:
        axes.barh(ys, rows.iou, 0.55, color=rows.kind.map(COLOURS).tolist(), alpha=0.85)
        edges = np.concatenate([[-0.6], (ys[1:] + ys[:-1]) / 2, [ys[-1] + 0.6]])
        for floor, look in ((rows.chance, _CHANCE), (rows.prior, _BLIND)):
            axes.plot(np.repeat(floor.to_numpy(), 2), np.repeat(edges, 2)[1:-1], **look)
        most = rows[["iou", "chance", "prior"]].to_numpy(float).max()
        axes.set(xlim=(0, max(most * 1.04, 0.1)), xlabel="top-k overlap")
        for row in rows.itertuples():
            drawing.beside(axes, row.y, figure(row.iou), 3)

    def gain(axes: Axes) -> None:
        _gains(axes, rows, drawing.span_of(rows, "gain"))
        for row in rows.itertuples():
            drawing.beside(axes, row.y, signed(row.gain), 3.4)

    return Plot(
        [("Overlap with the others’ regions", overlap), ("Gain over the blind guess", gain)],
        "Scores on regions. Each subject is held out in turn, and every row picks as many regions "
        "(k) as that subject looked at. The top-k overlap is their intersection with the other "
        "subjects’ regions, divided by their union. Grey rows know only the boxes.",
        {"chance": _CHANCE, "blind map": _BLIND} | drawing.dots(),
        [(label(results, row.model), row.y) for row in rows.itertuples()],
        numbers=3.4,
    )


def _sensitivity_plot(results: Results) -> Plot | None:
    """A panel for each model and for people: the gain under each variant that ran."""
    sweep = results.varied("sensitivity").dropna(subset="gain")
    if sweep.empty:
        return None
    variants = sweep.drop_duplicates("variant")
    y_of = pd.Series(drawing.spaced(variants.choice), variants.variant)
    sweep, reordered = (
        sweep.assign(y=sweep.variant.map(y_of)),
        set(sweep.variant[sweep.same_order.isin([False])]),
    )
    baseline = sweep[sweep.kind == "baseline"].groupby("variant").gain.max()
    span = drawing.span_of(sweep[(sweep.kind != "baseline") | sweep.gain.isin(baseline)], "gain")
    models = overall(results).query("kind == 'model'").model.tolist()

    def panel(name: str, axes: Axes) -> None:
        axes.axhspan(-0.6, 0.6, color="#f1efe9", linewidth=0, zorder=0)
        axes.plot(baseline, y_of[baseline.index], **_RIVAL)
        _gains(axes, sweep[sweep.model == name], span)

    star = {"* the models’ order changes": {"linestyle": ""}} if reordered else {}
    return Plot(
        [(label(results, n), partial(panel, n)) for n in [*models[:_MOST_PANELS], "people"]],
        "The gain over the blind guess, with one choice of method changed at a time."
        + of_the_best(models, _MOST_PANELS),
        drawing.dots() | {"best baseline": _RIVAL} | star,
        [(f"{'* ' if name in reordered else ''}{name}", y) for name, y in y_of.items()],
        numbers=0.5,
    )


PLACE = 4
PLOTS = {"verdict": _gain_plot, "sensitivity": _sensitivity_plot}


def methods(results: Results) -> Iterator[tuple[str, str]]:
    text = (
        f"For the gain, each subject of a {results.item} with at least {MIN_VIEWERS} was held out "
        "in turn. With k the number of regions that this subject looked at, the top-k overlap is "
        "the intersection over union of a ranking’s top k regions (averaged over the orders of any "
        "ties) and those that more than half of the others looked at. The gain is its mean less "
        "the higher of two floors: k random regions (chance), and the top k of the gaze on all "
        f"other images (the blind map). Its 95% interval comes from {RESAMPLES:,} bootstrap "
        "resamples of the images, widened by Student’s t; the intervals of paired differences are "
        "Bonferroni-corrected."
    )
    if len(results["verdict"]):
        yield "Gain on regions", text


def caveats(results: Results) -> Iterator[tuple[str, str]]:
    if len(results["verdict"]) and results.settings.method.quantize == "all":
        text = "So large boxes collect gaze that was meant for the things in them."
        yield "Every box under the gaze counts", text
    if (chance := overall(results).chance.max()) >= _HIGH_CHANCE:
        text = f"Random regions reach an overlap of {figure(chance)}, so a hit shows little."
        yield "Chance is high", text


def latex_tables(results: Results) -> Iterator[Table]:
    def line(own: pd.DataFrame) -> list[str]:
        row = next(own.itertuples())
        gain = interval(row, "gain", bool(row.better_than_blind))
        return [label(results, row.model), *map(figure, (row.iou, row.chance, row.prior)), gain]

    caption = (
        "Top-k overlap with the other subjects’ regions, and its gain over the higher of chance "
        "and the blind map, with 95% intervals. In bold, the interval lies above 0."
    )
    headings = ["", "Top-k overlap", "Chance", "Blind map", "Gain"]
    yield Table("gains", caption, headings, by_kind(overall(results), line))
