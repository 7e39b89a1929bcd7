"""The plots of explained gaze. Each function gives None where the study has nothing to plot."""

from functools import partial
from textwrap import fill

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from gaze_platform.analyses.bits.findings import BEYOND, whole_study
from gaze_platform.errors import counted, printable
from gaze_platform.report import drawing
from gaze_platform.report.drawing import COLOURS, INK, MUTED, SERIES, Look, Plot, of_the_best
from gaze_platform.report.results import Results
from gaze_platform.report.wording import figure, percent, told_apart

_SHOWN = drawing.dots("shown, with 95% interval", "not shown")
PEOPLE: Look = {"color": COLOURS["people"], "marker": "P", "linewidth": 1.4}
_ASKS = {
    "position": "Does it know this picture?",
    "regions": "Does it add to the boxes?",
    "edges": "Does it add to the edges?",
    "other-questions": "Does it follow the question?",
}
_GROUPS = {"answer_type": "answer type", "answers": "model’s answer"}
_MOST_PANELS, _MOST_VALUES = 3, 30


def explained(results: Results) -> pd.DataFrame:
    """The bits on the whole study, with a ``label``: people, the models by rank, the baselines."""
    rows = whole_study(results["bits"])
    place = rows.model.map({name: n for n, name in enumerate(results.standing.model)})
    place = place.where(rows.kind == "model", rows.kind.map({"people": -1}))
    named = zip(rows.model, rows.kind, strict=True)
    labels = [f"{BEYOND[n]} alone" if k == "baseline" else results.explainer(n) for n, k in named]
    return rows.assign(label=labels).loc[place.sort_values(kind="stable").index]


def shared(results: Results) -> str:
    """The comparison in which the models are ranked."""
    return next(iter(results["bits"].dropna(subset="rank").beyond), "position")


def groups(results: Results) -> dict[str, str]:
    """What each group with two values or more is called, except for ``time``."""
    values = results["bits"].groupby("group", sort=False).value.nunique()
    return {name: _GROUPS.get(name, name) for name in values.index[values > 1] if name != "time"}


def time_unit(results: Results) -> str:
    """What the windows of ``time`` count."""
    words = {"thirds": "third of a trial’s gaze", "fixations": "fixation on the picture"}
    return words.get(str(results.settings.groups.time), "time from the picture’s onset")


def bits_plot(results: Results) -> Plot | None:
    """The leaderboard: a panel for each beyond, all on one scale."""
    rows = explained(results).query("beyond != 'uniform'")
    if rows.empty:
        return None
    names = rows.drop_duplicates(["model", "kind"])[["model", "kind", "label"]]
    names = names.assign(y=drawing.spaced(names.kind))
    rows = rows.merge(names)

    def panel(beyond: str, axes: Axes) -> None:
        own = rows[rows.beyond == beyond]
        drawing.intervals(axes, own, "bits", own.shown)
        axes.set(xlim=drawing.span_of(rows, "bits"), xlabel=f"bits beyond {BEYOND[beyond]}")
        for row in own.itertuples():
            weight = "bold" if row.deciding else "normal"
            drawing.beside(axes, row.y, figure(row.bits), 2.9, weight=weight)
            if row.kind != "people" and row.shown and not pd.isna(row.share_of_people):
                share = percent(row.share_of_people)
                drawing.beside(axes, row.y, share, 6.8, color=MUTED, size="small")

    comparisons = [beyond for beyond in _ASKS if beyond in set(rows.beyond)]
    caption = (
        f"Explained {results.sources.gaze}, in bits. Percentages are shares of what "
        f"{results.sources.others} explain, and are higher the fewer those are."
    )
    if len(comparisons) > 1 and len(results.standing):
        caption += " The number in bold decides whether a model explains gaze."
    return Plot(
        [(_ASKS[beyond], partial(panel, beyond)) for beyond in comparisons],
        caption,
        _SHOWN,
        list(zip(names.label, names.y, strict=True)),
        numbers=5.7,
    )


def _compared(results: Results, wanted: list[str], most: int) -> tuple[pd.DataFrame, list[str]]:
    """The bits of people and of the best models in these groups, on one beyond; and their names."""
    best, bits = results.standing.model.tolist()[:most], results["bits"]
    rows = bits[bits.group.isin(wanted) & (bits.beyond == shared(results))]
    names = [name for name in ("people", *best) if name in set(rows.model)]
    return rows[rows.model.isin(names)], names


def groups_plot(results: Results) -> Plot | None:
    """A panel for people and each of the best models, with a row for each value of each group."""
    rows, names = _compared(results, [*(called := groups(results))], _MOST_PANELS)
    if rows.empty:
        return None
    values = rows.drop_duplicates(["group", "value"])[["group", "value"]]
    values = values.iloc[np.argsort(pd.factorize(values.group)[0], kind="stable")]
    cut = f" These are the first {_MOST_VALUES} of {len(values)} values."
    cut, values = cut if len(values) > _MOST_VALUES else "", values.head(_MOST_VALUES)
    values = values.assign(y=drawing.spaced(values.group))
    rows, beyond = rows.merge(values), f"bits beyond {BEYOND[rows.beyond.iloc[0]]}"

    def panel(name: str, axes: Axes) -> None:
        own = rows[rows.model == name]
        drawing.intervals(axes, own, "bits", own.shown, 2.8)
        axes.set(xlim=drawing.span_of(rows, "bits"), xlabel=beyond)

    return Plot(
        [(results.explainer(name), partial(panel, name)) for name in names],
        f"Explained {results.sources.gaze} within each group of trials."
        f"{of_the_best(results.standing, _MOST_PANELS)}{cut}",
        _SHOWN,
        [(f"{called[str(row.group)]}: {row.value}", row.y) for row in values.itertuples()],
        numbers=2.8,
    )


def time_plot(results: Results) -> Plot | None:
    """The bits in each window of a trial's time."""
    rows, names = _compared(results, ["time"], len(SERIES))
    if rows.empty:
        return None
    series, windows = iter(SERIES), rows.value.unique().tolist()
    looks = {name: PEOPLE if name == "people" else next(series) for name in names}
    labels = told_apart([printable(results.explainer(name)) for name in names], 40)

    def panel(axes: Axes) -> None:
        for number, (name, look) in enumerate(looks.items()):
            own = rows[rows.model == name]
            xs = own.value.map(windows.index) + (number - (len(looks) - 1) / 2) * 0.05
            axes.vlines(xs, own.bits_low, own.bits_high, look["color"], linewidth=1.1)
            axes.plot(xs, own.bits, **look)
        axes.axhline(0, color=INK, linewidth=0.9)
        ticks = [fill(name, 60 // len(windows) - 2, break_long_words=False) for name in windows]
        axes.set_xticks(range(len(windows)), ticks)
        axes.set(xlim=(-0.35, len(windows) - 0.65), xlabel=time_unit(results))
        axes.set(ylabel=f"bits beyond {BEYOND[rows.beyond.iloc[0]]}")

    return Plot(
        [("Early and late gaze", panel)],
        f"Explained {results.sources.gaze} by {time_unit(results)}, with 95% intervals."
        + of_the_best(results.standing, len(SERIES)),
        dict(zip(labels, looks.values(), strict=True)),
    )


def sample_size_plot(results: Results) -> Plot | None:
    """The smallest effect that a study of this size shows, and one of up to nine times its size."""
    name, plans = next(iter(results.standing.model), "people"), results["planning"]
    plans = plans[(plans.model == name) & (plans.other == "") & plans.goal.isin(["now", "larger"])]
    plans = plans[plans.beyond == results.deciding(name)].astype({"images": int, "subjects": int})
    if plans.empty:
        return None
    lines = {counted(count, "subject"): own for count, own in plans.groupby("subjects")}
    key = dict(zip(lines, SERIES, strict=False))
    now = plans[plans.goal == "now"].iloc[0]

    def panel(axes: Axes) -> None:
        for label, own in lines.items():
            axes.plot(own.images, own.smallest_bits, **key[label])
        place: Look = {"xytext": (0.7, 0.4), "textcoords": "offset fontsize", "size": "small"}
        axes.annotate("this study", (now.images, now.smallest_bits), **place)
        axes.set(xticks=plans.images.unique(), xlabel="images", ylabel="bits")
        axes.set_ylim(0, plans.smallest_bits.max() * 1.2)

    return Plot(
        [("The smallest effect that would show", panel)],
        "The smallest effect that a study would show four times in five, for a model that has "
        "it. Lower is better.",
        {} if results.sources.pooled else key,
    )
