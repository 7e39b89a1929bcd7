"""The scan in the report and in a paper: its figure and its methods."""

from collections.abc import Iterator
from functools import partial

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from gaze_platform.analyses.bits.findings import BEYOND
from gaze_platform.report import drawing
from gaze_platform.report.drawing import INK, SERIES, Look, Plot, of_the_best
from gaze_platform.report.results import Results
from gaze_platform.report.wording import listed

_SINK: Look = {"marker": "o", "ms": 9, "mfc": "none", "mec": INK, "mew": 0.8, "linestyle": ""}
_MOST_PANELS = 6


def _layers_plot(results: Results) -> Plot | None:
    """A panel for each scanned model, with a line for each comparison."""
    rows = results["layer_bits"]
    if not (names := results.in_order(rows)):
        return None
    # A model that gets no question has 0 beyond other questions in every layer.
    varying = [
        beyond
        for beyond in BEYOND
        if beyond == "position" or rows.bits[rows.beyond == beyond].any()
    ]
    looks: dict[str, Look] = {beyond: SERIES[n] | {"ms": 3.5} for n, beyond in enumerate(varying)}
    limit = results.settings.checks.max_sink_share
    sinks = rows[(rows.beyond == "position") & (rows.sink_share > limit)]

    def panel(name: str, axes: Axes) -> None:
        axes.axhline(0, color=INK, linewidth=0.9)
        for beyond, look in looks.items():
            own = rows[(rows.model == name) & (rows.beyond == beyond)].sort_values("layer")
            layers, ends = own.layer.to_numpy(float), (own.bits_low, own.bits_high)
            axes.fill_between(layers, *ends, color=look["color"], alpha=0.15, linewidth=0)
            axes.plot(layers, own.bits, **look)
        axes.plot(*sinks[sinks.model == name][["layer", "bits"]].to_numpy(float).T, **_SINK)
        axes.set(xlabel="layer", ylabel="bits", ylim=drawing.span_of(rows, "bits"))
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True))

    key = {f"beyond {BEYOND[beyond]}": look for beyond, look in looks.items()}
    caption = f"The {results.sources.gaze} that each layer explains, with 95% intervals."
    if len(sinks):
        key["attention sink"] = _SINK
        caption += f" An attention sink puts over {limit:.0%} of its weight on 5% of the patches."
    return Plot(
        [(name, partial(panel, name)) for name in names[:_MOST_PANELS]],
        caption + of_the_best(names, _MOST_PANELS),
        key,
    )


PLACE, PLOTS = 2, {"layers": _layers_plot}


def methods(results: Results) -> Iterator[tuple[str, str]]:
    scanned = listed((f"“{name}”" for name in results["layer_bits"].model.unique()), limit=99)
    text = (
        f"Each layer of {scanned} was also scored alone, as the mean of its heads. A model’s "
        "“best-heads” is, for each fold, the mean of the five heads whose maps correlated best "
        "with the gaze on the other folds."
    )
    if scanned:
        yield "Explained gaze", text
