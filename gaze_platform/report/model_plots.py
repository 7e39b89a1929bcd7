"""The plots of a network's layers, and of the probe."""

from functools import partial

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from gaze_platform.report import drawing
from gaze_platform.report.bits_plots import SERIES, of_the_best
from gaze_platform.report.drawing import INK, Look, Plot
from gaze_platform.report.results import Results
from gaze_platform.report.wording import BEYOND, figure, probe_label

_SINK: Look = {"marker": "o", "ms": 9, "mfc": "none", "mec": INK, "mew": 0.8, "linestyle": ""}
_MOST_PANELS = 6


def _in_order(results: Results, rows: pd.DataFrame) -> list[str]:
    return [name for name in results.ranked if name in set(rows.model)]


def layers_plot(results: Results) -> Plot | None:
    """A panel for each scanned model, with a line for each rung."""
    rows = results["layer_bits"]
    if not (names := _in_order(results, rows)):
        return None
    # A model that gets no question has 0 beyond other questions in every layer.
    rungs = [rung for rung in BEYOND if rung == "position" or rows.bits[rows.beyond == rung].any()]
    looks: dict[str, Look] = {rung: SERIES[n] | {"ms": 3.5} for n, rung in enumerate(rungs)}
    limit = results.settings.checks.max_sink_share
    sinks = rows[(rows.beyond == "position") & (rows.sink_share > limit)]

    def panel(name: str, axes: Axes) -> None:
        axes.axhline(0, color=INK, linewidth=0.9)
        for rung, look in looks.items():
            own = rows[(rows.model == name) & (rows.beyond == rung)].sort_values("layer")
            layers, ends = own.layer.to_numpy(float), (own.bits_low, own.bits_high)
            axes.fill_between(layers, *ends, color=look["color"], alpha=0.15, linewidth=0)
            axes.plot(layers, own.bits, **look)
        axes.plot(*sinks[sinks.model == name][["layer", "bits"]].to_numpy(float).T, **_SINK)
        axes.set(xlabel="layer", ylabel="bits", ylim=drawing.span_of(rows, "bits"))
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True))

    key = {f"beyond {BEYOND[rung]}": look for rung, look in looks.items()}
    caption = f"The {results.sources.gaze} that each layer explains, with 95% intervals."
    if len(sinks):
        key["attention sink"] = _SINK
        caption += f" An attention sink puts over {limit:.0%} of its weight on 5% of the patches."
    return Plot(
        [(name, partial(panel, name)) for name in names[:_MOST_PANELS]],
        caption + of_the_best(names, _MOST_PANELS),
        key,
    )


def probe_plot(results: Results) -> Plot | None:
    """A panel for each probed model: the three falls, and their paired differences."""
    rows = results["probe"]
    if not (names := _in_order(results, rows)):
        return None
    kinds = rows.drop_duplicates(["hidden", "less"])[["hidden", "less"]]
    kinds = kinds.assign(y=drawing.spaced(kinds.less == ""))
    colours = {"attention": "model", "gaze": "people", "other-pictures": "baseline"}
    rows = rows.merge(kinds).assign(kind=lambda table: table.hidden.map(colours))

    def panel(name: str, axes: Axes) -> None:
        own = rows[rows.model == name]
        drawing.intervals(axes, own, "fall", (own.fall_low > 0) | (own.fall_high < 0))
        axes.set(xlim=drawing.span_of(own, "fall"), xlabel="fall in log-probability")
        for row in own.itertuples():
            drawing.beside(axes, row.y, figure(row.fall), 3)

    return Plot(
        [(name, partial(panel, name)) for name in names[:_MOST_PANELS]],
        "How far the log-probability of a model’s own answer falls, in nats, when a fifth of the "
        f"picture is hidden; and the paired differences.{of_the_best(names, _MOST_PANELS)}",
        drawing.dots("95% interval leaves out 0", "it holds 0"),
        [(probe_label(row.hidden, row.less), row.y) for row in kinds.itertuples()],
        numbers=3,
    )
