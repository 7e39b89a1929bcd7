"""The probe in the report and in a paper: its figure, its methods and a LaTeX table."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from matplotlib.axes import Axes

from gaze_platform.errors import GazeError, counted
from gaze_platform.report import drawing
from gaze_platform.report.drawing import Plot, of_the_best
from gaze_platform.report.latex import Table, interval
from gaze_platform.report.results import Results
from gaze_platform.report.wording import listed

_HIDDEN = {
    "attention": "its attention",
    "gaze": "the gaze",
    "other-pictures": "other pictures’ gaze",
}
_MOST_PANELS = 6


def label(row: Any) -> str:
    """What a row hid, or which two it compares."""
    hidden = _HIDDEN[row.hidden]
    return f"{hidden} less {_HIDDEN[row.less]}" if row.less else f"hiding {hidden}"


def _plot(results: Results) -> Plot | None:
    """A panel for each probed model: the three falls, and their paired differences."""
    rows = results["probe"]
    if not (names := results.in_order(rows)):
        return None
    kinds = rows.drop_duplicates(["hidden", "less"])[["hidden", "less"]]
    kinds = kinds.assign(y=drawing.spaced(kinds.less == ""))
    colours = {"attention": "model", "gaze": "people", "other-pictures": "baseline"}
    rows = rows.merge(kinds).assign(kind=lambda table: table.hidden.map(colours))

    def panel(name: str, axes: Axes) -> None:
        own = rows[rows.model == name]
        drawing.intervals(axes, own, "fall", ems=3)
        axes.set(xlim=drawing.span_of(own, "fall"), xlabel="fall in log-probability")

    return Plot(
        [(name, partial(panel, name)) for name in names[:_MOST_PANELS]],
        "How far the log-probability of a model’s own answer falls, in nats, when a fifth of the "
        f"picture is hidden; and the paired differences.{of_the_best(names, _MOST_PANELS)}",
        drawing.dots(),
        [(label(row), row.y) for row in kinds.itertuples()],
        numbers=3,
    )


PLACE, PLOTS = 3, {"probe": _plot}


def methods(results: Results) -> Iterator[tuple[str, str]]:
    probed = listed((f"“{name}”" for name in results["probe"].model.unique()), limit=99)
    text = (
        f"For {probed}, a fifth of each picture was filled with its mean colour: where the model "
        "attended, where the subjects looked, or where they looked on other pictures. We measured "
        "the fall in the log-probability of the model’s own answer, with Student’s t intervals "
        "over pictures."
    )
    if probed:
        yield "Occlusion", text


def latex_tables(results: Results) -> Iterator[Table]:
    blocks = [
        [[f"{name}: {label(row)}", interval(row, "fall")] for row in own.itertuples()]
        for name, own in results["probe"].groupby("model", sort=False)
    ]
    caption = (
        "The fall in the log-probability of a model’s own answer, in nats, when a fifth of the "
        "picture is hidden; and the paired differences. With 95% intervals over pictures."
    )
    yield Table("probe", caption, ["", "Fall"], blocks)


def printed(results: Results, model: str) -> Iterator[str]:
    """What ``gaze probe`` prints."""
    if (rows := results["probe"][results["probe"].model == model]).empty:
        raise GazeError(f"{model} has no row in probe.csv. It must answer on five pictures.")
    first, sources = rows.iloc[0], results.sources
    yield (
        f"The fall in the log-probability of {model}'s own answer, in nats, on "
        f"{counted(first.questions, 'question')} about {counted(first.images, 'picture')}"
        f"{f' ({sources.gaze})' if sources.title else ''}, with a fifth hidden:"
    )
    for row in rows.itertuples():
        yield f"  {row.fall:7.3f} ({row.fall_low:6.3f} to {row.fall_high:6.3f})  {label(row)}"
