"""The bits of several studies side by side. Rows of ``bits`` get a study and a label."""

from collections.abc import Mapping
from functools import partial

import pandas as pd
from matplotlib.axes import Axes

from gaze_platform.analyses.bits.estimates import MIN_BITS
from gaze_platform.analyses.bits.findings import BEYOND
from gaze_platform.report import drawing
from gaze_platform.report.latex import Table, cells, interval
from gaze_platform.report.wording import listed


def _in_order(rows: pd.DataFrame) -> pd.DataFrame:
    """Each name once: people, then the models by their mean lead over a study's, then baselines."""
    rows = rows[rows.beyond == "position"]
    lead = rows.bits - rows.groupby(["study", "kind"]).bits.transform("mean")
    rows = rows.assign(lead=-lead, block=rows.kind.map(["people", "model", "baseline"].index))
    names = rows.groupby(["block", "kind", "label"], as_index=False).lead.mean()
    return names.sort_values(["block", "lead"], kind="stable")[["kind", "label"]]


def plot(rows: pd.DataFrame, beyond: Mapping[str, str]) -> drawing.Plot:
    """A panel for each study in ``beyond``, with that comparison on a scale of its own."""
    names = _in_order(rows)
    names = names.assign(y=drawing.spaced(names.kind))
    rows = rows[rows.beyond == rows.study.map(beyond)].merge(names)

    def panel(study: str, axes: Axes) -> None:
        own = rows[rows.study == study]
        drawing.intervals(axes, own, "bits", own.shown, 2.8)
        axes.set(xlim=drawing.span_of(own, "bits"), xlabel=f"bits beyond {BEYOND[beyond[study]]}")

    return drawing.Plot(
        [(study, partial(panel, study)) for study in beyond],
        f"Explained gaze in bits, on {listed(beyond, limit=99)}. Each panel has its own scale.",
        drawing.dots("shown, with 95% interval", "not shown"),
        list(zip(names.label, names.y, strict=True)),
        numbers=2.8,
    )


def table(rows: pd.DataFrame) -> Table:
    """A column for each study, and a block of rows for each comparison."""
    studies, ordered = rows.study.unique(), _in_order(rows).merge(rows, how="left")
    blocks = [
        [
            [label, words, *cells(own, "study", studies, lambda r: interval(r, "bits", r.shown))]
            for (_, label), own in ordered[ordered.beyond == beyond].groupby(
                ["kind", "label"], sort=False
            )
        ]
        for beyond, words in BEYOND.items()
    ]
    caption = (
        f"Explained gaze in bits, on {listed(studies, limit=99)}, with 95% intervals over images "
        f"and subjects. In bold, the interval lies above {MIN_BITS:g} bits."
    )
    return Table("studies", caption, ["", "Beyond", *studies], blocks)
