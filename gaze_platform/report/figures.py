"""The report's three figures. All lengths are in inches."""

from collections.abc import Sequence
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from gaze_platform.report.drawing import (
    COLOURS,
    INK,
    LINE,
    MARGIN,
    MUTED,
    NARROW,
    WIDE,
    Sheet,
    dots,
    drawing,
    intervals,
    room,
    span_of,
    wrapped,
)
from gaze_platform.report.findings import standing
from gaze_platform.report.results import Results
from gaze_platform.report.wording import RUNGS, clipped, figure, percent, signed

_CHANCE: dict[str, Any] = {"color": INK, "linewidth": 1.1, "linestyle": (0, (1, 1.6))}
_BLIND: dict[str, Any] = {"color": INK, "linewidth": 1.1}
_RIVAL: dict[str, Any] = {"color": COLOURS["baseline"], "marker": "D", "ms": 3.5, "linestyle": ""}
_DOTS = dots("better or worse than blind", "not shown to differ")
_PANELS_ACROSS = 4


def bits_figure(results: Results, narrow: bool = False) -> bytes:
    """A panel for each rung, all on one scale; on a ``narrow`` sheet, stacked."""
    rows = results.explained[results.explained.beyond != "uniform"]
    names = rows.drop_duplicates(["model", "kind"])
    labels = wrapped(map(results.explainer, names.model, names.kind), 17 if narrow else 24)
    ys = (np.arange(len(names)) + 0.5) * 0.34 + (pd.factorize(names.kind)[0] + 0.5) * 0.1
    rows = rows.merge(names[["model", "kind"]].assign(y=ys))
    rungs = [rung for rung in RUNGS if rung in set(rows.beyond)]
    tall, left, numbers = ys[-1] + 0.23, MARGIN + room(labels) + 0.12, 0.95
    total, block = NARROW if narrow else WIDE, tall + 0.9
    pitch = (total - left) / (1 if narrow else len(rungs))
    with drawing():
        bottom = block * (len(rungs) if narrow else 1)
        sheet = Sheet(total, bottom + 0.3, results)
        for number, rung in enumerate(rungs):
            x, y = (left, number * block) if narrow else (left + number * pitch, 0)
            own, top = rows[rows.beyond == rung], y + 0.48
            sheet.write(MARGIN if narrow else x, y + 0.14, [RUNGS[rung]], weight="bold")
            beyond = f"bits beyond {rung.replace('-', ' ')}"
            sheet.write(MARGIN if narrow else x, y + 0.32, [beyond], color=MUTED, size=8.5)
            axes = sheet.panel(x, top, pitch - numbers - 0.1, tall, span_of(rows, "bits"))
            intervals(axes, own, "bits", own.shown, own.y.to_numpy(), 7)
            for row in own.itertuples():
                weight, right = "bold" if row.deciding else "normal", x + pitch - 0.2
                sheet.write(
                    right - 0.42, top + row.y, [figure(row.bits)], ha="right", weight=weight
                )
                if row.kind != "people" and row.shown and not pd.isna(row.share_of_people):
                    share = [percent(row.share_of_people)]
                    sheet.write(right, top + row.y, share, ha="right", color=MUTED, size=8.5)
            for down, lines in zip(ys, labels, strict=True) if x == left else ():
                sheet.write(x - 0.12, top + down, lines, ha="right")
        legend = dots("shown, with 95% interval", "not shown")
        sheet.legend(MARGIN if narrow else left, bottom, legend, 2)
        return sheet.svg()


def _gains(axes: Axes, rows: pd.DataFrame, ys: np.ndarray, size: float) -> None:
    differs = [standing(row) in ("better", "worse") for row in rows.itertuples()]
    intervals(axes, rows, "gain", differs, ys, size)


def verdict_figure(results: Results, narrow: bool = False) -> bytes:
    """Each row's IoU against its two floors, and its gain; on a ``narrow`` sheet, stacked."""
    rows = results.overall
    labels = wrapped(map(results.label, rows.model), 17 if narrow else 30)
    pitch = 0.34 if narrow or len(rows) > 9 else 0.38
    ys = (np.arange(len(rows)) + 0.5) * pitch + (pd.factorize(rows.kind)[0] + 0.5) * 0.12
    tall, left = ys[-1] + pitch / 2 + 0.06, MARGIN + room(labels) + 0.12
    block, numbers = tall + 1.0, 0.62
    total = NARROW if narrow else WIDE
    width = (total - left) / (1 if narrow else 2) - numbers - (0 if narrow else 0.12)
    x, y = (left, block + 0.1) if narrow else (left + width + numbers + 0.24, 0)
    with drawing():
        sheet = Sheet(total, y + block, results)

        def panel(x: float, y: float, title: str, span: Sequence[float], texts: pd.Series) -> Axes:
            sheet.write(MARGIN if narrow else x, y + 0.14, [title], weight="bold")
            for down, lines, text in zip(ys + y + 0.34, labels, texts, strict=True):
                sheet.write(x + width + numbers - 0.14, down, [text], ha="right")
                if x == left:
                    sheet.write(x - 0.12, down, lines, ha="right")
            return sheet.panel(x, y + 0.34, width, tall, span)

        most = rows[["iou", "chance", "prior"]].to_numpy(float).max()
        title = "Overlap with where the others looked (IoU)"
        axes = panel(left, 0, title, (0, max(most * 1.04, 0.1)), rows.iou.map(figure))
        axes.barh(ys, rows.iou, pitch * 0.52, color=rows.kind.map(COLOURS).tolist(), alpha=0.85)
        edges = np.concatenate([[0], (ys[1:] + ys[:-1]) / 2, [tall]])
        for floor, look in ((rows.chance, _CHANCE), (rows.prior, _BLIND)):
            axes.plot(np.repeat(floor.to_numpy(), 2), np.repeat(edges, 2)[1:-1], **look)
        floors = {"chance": _CHANCE, "blind map": _BLIND}
        sheet.legend(MARGIN if narrow else left, tall + 0.72, floors, 2)

        title = "Gain over the blind guess, with 95% interval"
        _gains(panel(x, y, title, span_of(rows, "gain"), rows.gain.map(signed)), rows, ys, 7)
        sheet.legend(MARGIN if narrow else x, y + tall + 0.72, _DOTS, 2)
        return sheet.svg()


def sensitivity_figure(results: Results) -> bytes:
    """A panel for each model and for people: the gain under each variant that ran."""
    sweep = results.sweep.dropna(subset="gain")
    variants = sweep.drop_duplicates("variant")
    steps = np.arange(len(variants)) + 0.7 + pd.factorize(variants.choice)[0] * 0.4
    y_of = pd.Series(steps * 0.2, variants.variant)
    reordered = set(sweep.variant[sweep.reordered])
    labels = [[f"{'* ' if name in reordered else ''}{clipped(name, 40)}"] for name in y_of.index]
    baseline = sweep[sweep.kind == "baseline"].groupby("variant").gain.max()
    names = [*results.of_kind("model").model, "people"]
    across = ceil(len(names) / ceil(len(names) / _PANELS_ACROSS))
    tall, left = y_of.iloc[-1] + 0.14, MARGIN + room(labels) + 0.12
    pitch = (WIDE - left + 0.15) / across
    titles = wrapped(map(results.label, names), int(pitch * 12))
    head = 0.1 + max(map(len, titles)) * LINE
    block = head + tall + 0.45
    span = span_of(sweep[(sweep.kind != "baseline") | sweep.gain.isin(baseline)], "gain")
    with drawing():
        bottom = ceil(len(names) / across) * block + 0.25
        sheet = Sheet(WIDE, bottom + 0.25, results)
        sheet.write(left, 0.14, ["Gain over the blind guess, with 95% interval"], color=MUTED)
        for number, (name, title) in enumerate(zip(names, titles, strict=True)):
            x, y = left + number % across * pitch, number // across * block + 0.3 + head
            rows = sweep[sweep.model == name]
            sheet.write(x, y - 0.08 - len(title) * LINE / 2, title, weight="bold")
            axes = sheet.panel(x, y, pitch - 0.3, tall, span)
            axes.axhspan(0, y_of.iloc[0] + 0.12, color="#f1efe9", linewidth=0, zorder=0)
            axes.plot(baseline, y_of[baseline.index], **_RIVAL)
            _gains(axes, rows, y_of[rows.variant].to_numpy(), 5.5)
            for down, lines in zip(y_of, labels, strict=True) if x == left else ():
                sheet.write(x - 0.12, y + down, lines, ha="right", size=9)
        star = {"* the models’ order changes": {"linestyle": ""}} if reordered else {}
        sheet.legend(left, bottom, _DOTS | {"best baseline": _RIVAL} | star, 4)
        return sheet.svg()
