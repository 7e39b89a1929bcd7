"""The plots of the scores on regions."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from gaze_platform.metrics.verdict import SLACK
from gaze_platform.report import drawing
from gaze_platform.report.bits_plots import of_the_best
from gaze_platform.report.drawing import COLOURS, INK, Look, Plot
from gaze_platform.report.results import Results
from gaze_platform.report.wording import figure, signed

_CHANCE: Look = {"color": INK, "linewidth": 1.1, "linestyle": (0, (1, 1.6))}
_BLIND: Look = {"color": INK, "linewidth": 1.1}
_RIVAL: Look = {"color": COLOURS["baseline"], "marker": "D", "ms": 3.5, "linestyle": ""}
_DOTS = drawing.dots("95% interval leaves out 0", "it holds 0")
_MOST_PANELS = 7


def _gains(axes: Axes, rows: pd.DataFrame, span: tuple[float, float]) -> None:
    drawing.intervals(axes, rows, "gain", (rows.gain_low > SLACK) | (rows.gain_high < -SLACK))
    axes.set(xlim=span, xlabel="gain, with 95% interval")


def verdict_plot(results: Results) -> Plot | None:
    """Each row's overlap against its two floors, and its gain."""
    if results.overall.empty:
        return None
    rows = results.overall.assign(y=drawing.spaced(results.overall.kind))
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
        {"chance": _CHANCE, "blind map": _BLIND} | _DOTS,
        list(zip(map(results.label, rows.model), ys, strict=True)),
        numbers=3.4,
    )


def sensitivity_plot(results: Results) -> Plot | None:
    """A panel for each model and for people: the gain under each variant that ran."""
    sweep = results.sweep.dropna(subset="gain")
    if sweep.empty:
        return None
    variants = sweep.drop_duplicates("variant")
    y_of = pd.Series(drawing.spaced(variants.choice), variants.variant)
    sweep, reordered = sweep.assign(y=sweep.variant.map(y_of)), set(sweep.variant[sweep.reordered])
    baseline = sweep[sweep.kind == "baseline"].groupby("variant").gain.max()
    span = drawing.span_of(sweep[(sweep.kind != "baseline") | sweep.gain.isin(baseline)], "gain")
    models = results.of_kind("model").model.tolist()

    def panel(name: str, axes: Axes) -> None:
        axes.axhspan(-0.6, 0.6, color="#f1efe9", linewidth=0, zorder=0)
        axes.plot(baseline, y_of[baseline.index], **_RIVAL)
        _gains(axes, sweep[sweep.model == name], span)

    star = {"* the models’ order changes": {"linestyle": ""}} if reordered else {}
    return Plot(
        [(results.label(n), partial(panel, n)) for n in [*models[:_MOST_PANELS], "people"]],
        "The gain over the blind guess, with one choice of method changed at a time."
        + of_the_best(models, _MOST_PANELS),
        _DOTS | {"best baseline": _RIVAL} | star,
        [(f"{'* ' if name in reordered else ''}{name}", y) for name, y in y_of.items()],
        numbers=0.5,
    )
