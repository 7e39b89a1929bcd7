"""The two figures, as SVG whose text can be edited. All lengths are in inches."""

import io
import textwrap
import unicodedata
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from gaze_platform.errors import printable
from gaze_platform.report.findings import standing
from gaze_platform.report.results import Results
from gaze_platform.report.wording import clipped, figure, signed, told_apart

# Blue and vermilion are from Okabe and Ito's palette for the colour-blind.
_COLOURS = {"model": "#0072b2", "people": "#d55e00", "baseline": "#858c95"}
_INK, _MUTED, _RULE = "#1c2127", "#5b6470", "#e6e3dc"
_CHANCE: dict[str, Any] = {"color": _INK, "linewidth": 1.1, "linestyle": (0, (1, 1.6))}
_BLIND: dict[str, Any] = {"color": _INK, "linewidth": 1.1}
_RIVAL: dict[str, Any] = {"color": _COLOURS["baseline"], "marker": "D", "ms": 3.5, "linestyle": ""}
_STYLE = {
    "font.size": 9.5,
    "font.sans-serif": ["Helvetica", "Arial", "DejaVu Sans"],
    "svg.fonttype": "none",
    "svg.hashsalt": "gaze",
    "text.parse_math": False,
    "text.color": _INK,
    "axes.edgecolor": _MUTED,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    **{f"axes.spines.{side}": False for side in ("left", "right", "top")},
    "grid.color": _RULE,
    "grid.linewidth": 0.6,
    "xtick.color": _MUTED,
    "xtick.labelsize": 8.5,
    "xtick.major.size": 0,
    "xtick.major.pad": 5,
}
_WIDE, _NARROW, _MARGIN, _BANNER, _LINE = 9.6, 3.9, 0.12, 0.28, 0.145
_PANELS_ACROSS = 4


class _Sheet:
    """A figure on which things are placed from the top left, below the label of its source."""

    def __init__(self, width: float, height: float, results: Results) -> None:
        sources = results.sources
        notice = f"{sources.title.upper()}. {sources.warning}" if sources.title else ""
        lines = textwrap.wrap(notice, int(width * 14.5))
        band = _BANNER + _LINE * (len(lines) - 1)
        self.top = band + _MARGIN if lines else _MARGIN / 2
        self.width, self.height = width, height + self.top
        self.figure = Figure((self.width, self.height))
        if lines:
            corner, size = (0, 1 - band / self.height), (1, band / self.height)
            self.figure.add_artist(Rectangle(corner, *size, facecolor="#fbe9b7", zorder=0))
            self.write(_MARGIN, band / 2 - self.top, lines, size=8.5, weight="bold")

    def write(self, x: float, y: float, lines: Sequence[str], **look: Any) -> None:
        """Lines around ``y``. Each is a text of its own, so that it aligns in any font."""
        for number, line in enumerate(lines):
            down = self.top + y + (number - (len(lines) - 1) / 2) * _LINE
            place = (x / self.width, 1 - down / self.height)
            self.figure.text(*place, line, va="center_baseline", **look)

    def panel(self, x: float, y: float, width: float, height: float, span: Sequence[float]) -> Axes:
        """Axes whose vertical unit is the inch, downwards."""
        bottom = 1 - (self.top + y + height) / self.height
        axes = self.figure.add_axes(
            (x / self.width, bottom, width / self.width, height / self.height)
        )
        axes.set(xlim=span, ylim=(height, 0), yticks=[])
        axes.xaxis.set_major_locator(MaxNLocator(max(3, int(width * 2)), steps=[1, 2, 5, 10]))
        axes.grid(axis="x")
        return axes

    def legend(self, x: float, y: float, entries: dict[str, dict[str, Any]], columns: int) -> None:
        handles = [Line2D([], [], **look) for look in entries.values()]
        corner = (x / self.width, 1 - (self.top + y) / self.height)
        look = {"frameon": False, "fontsize": 8.5, "borderaxespad": 0, "borderpad": 0}
        self.figure.legend(
            handles, list(entries), loc="upper left", bbox_to_anchor=corner, ncols=columns, **look
        )

    def svg(self) -> bytes:
        file = io.BytesIO()
        self.figure.savefig(file, format="svg", metadata={"Date": None, "Creator": None})
        return file.getvalue()


@contextmanager
def _drawing() -> Iterator[None]:
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        # The viewer's fonts draw the text; matplotlib's only measure it.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def _labels(names: Iterable[str], length: int) -> list[list[str]]:
    """Each name on at most two lines, without characters that XML forbids."""
    plain = [printable(name) for name in names]
    labels = []
    for text in told_apart(plain, 2 * length):
        wrapped = textwrap.wrap(text, length)
        labels.append(wrapped if len(wrapped) <= 2 else [text[:length], text[length:]])
    return labels


def _room(labels: Sequence[list[str]]) -> float:
    """A width that holds these labels in any usual font."""

    def ems(letter: str) -> float:
        wide = letter in "MWmw@" or unicodedata.east_asian_width(letter) in "WF"
        return 1.0 if wide else 0.72 if letter.isupper() else 0.53

    return max(sum(map(ems, line)) for lines in labels for line in lines or [""]) * 9.5 / 72


def _gain_span(rows: pd.DataFrame) -> tuple[float, float]:
    values = np.append(rows[["gain", "gain_low", "gain_high"]].to_numpy(float), [-0.02, 0.05])
    least, most = np.nanmin(values), np.nanmax(values)
    return least - 0.07 * (most - least), most + 0.07 * (most - least)


def _dot(colour: str, filled: bool) -> dict[str, Any]:
    face = colour if filled else "white"
    return {"color": colour, "marker": "o", "markerfacecolor": face, "markeredgewidth": 1.3}


_DOTS = {
    "better than blind": _dot(_INK, True) | {"markersize": 5.5, "linewidth": 1.3},
    "not shown to be better": _dot(_INK, False) | {"markersize": 5.5, "linewidth": 1.3},
}


def _gains(axes: Axes, rows: pd.DataFrame, ys: np.ndarray, size: float) -> None:
    colours = rows.kind.map(_COLOURS).tolist()
    better = [standing(row) == "better" for row in rows.itertuples()]
    faces = [colour if filled else "white" for colour, filled in zip(colours, better, strict=True)]
    axes.axvline(0, **_BLIND)
    axes.hlines(ys, rows.gain_low, rows.gain_high, colours, linewidth=size / 3.5, capstyle="round")
    axes.scatter(rows.gain, ys, size**2, facecolors=faces, edgecolors=colours, lw=1.3, zorder=3)


def verdict_figure(results: Results, narrow: bool = False) -> bytes:
    """Each row's IoU against its two floors, and its gain; on a ``narrow`` sheet, stacked."""
    rows = results.overall
    labels = _labels(map(results.label, rows.model), 17 if narrow else 30)
    pitch = 0.34 if narrow or len(rows) > 9 else 0.38
    ys = (np.arange(len(rows)) + 0.5) * pitch + (pd.factorize(rows.kind)[0] + 0.5) * 0.12
    tall, left = ys[-1] + pitch / 2 + 0.06, _MARGIN + _room(labels) + 0.12
    block, numbers = tall + 1.0, 0.62
    total = _NARROW if narrow else _WIDE
    width = (total - left) / (1 if narrow else 2) - numbers - (0 if narrow else 0.12)
    x, y = (left, block + 0.1) if narrow else (left + width + numbers + 0.24, 0)
    with _drawing():
        sheet = _Sheet(total, y + block, results)

        def panel(x: float, y: float, title: str, span: Sequence[float], texts: pd.Series) -> Axes:
            sheet.write(_MARGIN if narrow else x, y + 0.14, [title], weight="bold")
            for down, lines, text in zip(ys + y + 0.34, labels, texts, strict=True):
                sheet.write(x + width + numbers - 0.14, down, [text], ha="right")
                if x == left:
                    sheet.write(x - 0.12, down, lines, ha="right")
            return sheet.panel(x, y + 0.34, width, tall, span)

        most = rows[["iou", "chance", "prior"]].to_numpy(float).max()
        title = "Overlap with where the others looked (IoU)"
        axes = panel(left, 0, title, (0, max(most * 1.04, 0.1)), rows.iou.map(figure))
        axes.barh(ys, rows.iou, pitch * 0.52, color=rows.kind.map(_COLOURS).tolist(), alpha=0.85)
        edges = np.concatenate([[0], (ys[1:] + ys[:-1]) / 2, [tall]])
        for floor, look in ((rows.chance, _CHANCE), (rows.prior, _BLIND)):
            axes.plot(np.repeat(floor.to_numpy(), 2), np.repeat(edges, 2)[1:-1], **look)
        floors = {"chance": _CHANCE, "blind map": _BLIND}
        sheet.legend(_MARGIN if narrow else left, tall + 0.72, floors, 2)

        title = "Gain over the blind guess, with 95% interval"
        _gains(panel(x, y, title, _gain_span(rows), rows.gain.map(signed)), rows, ys, 7)
        sheet.legend(_MARGIN if narrow else x, y + tall + 0.72, _DOTS, 2)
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
    tall, left = y_of.iloc[-1] + 0.14, _MARGIN + _room(labels) + 0.12
    pitch = (_WIDE - left + 0.15) / across
    titles = _labels(map(results.label, names), int(pitch * 12))
    head = 0.1 + max(map(len, titles)) * _LINE
    block = head + tall + 0.45
    span = _gain_span(sweep[(sweep.kind != "baseline") | sweep.gain.isin(baseline)])
    with _drawing():
        bottom = ceil(len(names) / across) * block + 0.25
        sheet = _Sheet(_WIDE, bottom + 0.25, results)
        sheet.write(left, 0.14, ["Gain over the blind guess, with 95% interval"], color=_MUTED)
        for number, (name, title) in enumerate(zip(names, titles, strict=True)):
            x, y = left + number % across * pitch, number // across * block + 0.3 + head
            rows = sweep[sweep.model == name]
            sheet.write(x, y - 0.08 - len(title) * _LINE / 2, title, weight="bold")
            axes = sheet.panel(x, y, pitch - 0.3, tall, span)
            axes.axhspan(0, y_of.iloc[0] + 0.12, color="#f1efe9", linewidth=0, zorder=0)
            axes.plot(baseline, y_of[baseline.index], **_RIVAL)
            _gains(axes, rows, y_of[rows.variant].to_numpy(), 5.5)
            for down, lines in zip(y_of, labels, strict=True) if x == left else ():
                sheet.write(x - 0.12, y + down, lines, ha="right", size=9)
        star = {"* the models’ order changes": {"linestyle": ""}} if reordered else {}
        sheet.legend(left, bottom, _DOTS | {"best baseline": _RIVAL} | star, 4)
        return sheet.svg()
