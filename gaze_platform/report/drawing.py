"""What the figures share. They are SVG whose text can be edited. All lengths are in inches."""

import io
import textwrap
import unicodedata
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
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
from gaze_platform.report.results import Results
from gaze_platform.report.wording import told_apart

# Blue and vermilion are from Okabe and Ito's palette for the colour-blind.
COLOURS = {"model": "#0072b2", "people": "#d55e00", "baseline": "#858c95"}
INK, MUTED, _RULE = "#1c2127", "#5b6470", "#e6e3dc"
_STYLE = {
    "font.size": 9.5,
    "font.sans-serif": ["Helvetica", "Arial", "DejaVu Sans"],
    "svg.fonttype": "none",
    "svg.hashsalt": "gaze",
    "text.parse_math": False,
    "text.color": INK,
    "axes.edgecolor": MUTED,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    **{f"axes.spines.{side}": False for side in ("left", "right", "top")},
    "grid.color": _RULE,
    "grid.linewidth": 0.6,
    "xtick.color": MUTED,
    "xtick.labelsize": 8.5,
    "xtick.major.size": 0,
    "xtick.major.pad": 5,
}
WIDE, NARROW, MARGIN, _BANNER, LINE = 9.6, 3.9, 0.12, 0.28, 0.145


class Sheet:
    """A figure on which things are placed from the top left, below the label of its source."""

    def __init__(self, width: float, height: float, results: Results) -> None:
        sources = results.sources
        notice = f"{sources.title.upper()}. {sources.warning}" if sources.title else ""
        lines = textwrap.wrap(notice, int(width * 14.5))
        band = _BANNER + LINE * (len(lines) - 1)
        self.top = band + MARGIN if lines else MARGIN / 2
        self.width, self.height = width, height + self.top
        self.figure = Figure((self.width, self.height))
        if lines:
            corner, size = (0, 1 - band / self.height), (1, band / self.height)
            self.figure.add_artist(Rectangle(corner, *size, facecolor="#fbe9b7", zorder=0))
            self.write(MARGIN, band / 2 - self.top, lines, size=8.5, weight="bold")

    def write(self, x: float, y: float, lines: Sequence[str], **look: Any) -> None:
        """Lines around ``y``. Each is a text of its own, so that it aligns in any font."""
        for number, line in enumerate(lines):
            down = self.top + y + (number - (len(lines) - 1) / 2) * LINE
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
def drawing() -> Iterator[None]:
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        # The viewer's fonts draw the text; matplotlib's only measure it.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def wrapped(names: Iterable[str], length: int) -> list[list[str]]:
    """Each name on at most two lines, without characters that XML forbids."""
    plain = [printable(name) for name in names]
    labels = []
    for text in told_apart(plain, 2 * length):
        lines = textwrap.wrap(text, length)
        labels.append(lines if len(lines) <= 2 else [text[:length], text[length:]])
    return labels


def room(labels: Sequence[list[str]]) -> float:
    """A width that holds these labels in any usual font."""

    def ems(letter: str) -> float:
        wide = letter in "MWmw@" or unicodedata.east_asian_width(letter) in "WF"
        return 1.0 if wide else 0.72 if letter.isupper() else 0.53

    return max(sum(map(ems, line)) for lines in labels for line in lines or [""]) * 9.5 / 72


def dots(filled: str, hollow: str) -> dict[str, dict[str, Any]]:
    """The legend of ``intervals``."""
    look = {
        "color": INK,
        "marker": "o",
        "markersize": 5.5,
        "markeredgewidth": 1.3,
        "linewidth": 1.3,
    }
    return {filled: look, hollow: look | {"markerfacecolor": "white"}}


def intervals(
    axes: Axes, rows: pd.DataFrame, column: str, filled: Iterable[bool], ys: np.ndarray, size: float
) -> None:
    """Each row's ``column`` as a dot on its interval, in the colour of its kind, beside 0."""
    colours = rows.kind.map(COLOURS).tolist()
    faces = [colour if full else "white" for colour, full in zip(colours, filled, strict=True)]
    ends = rows[f"{column}_low"], rows[f"{column}_high"]
    axes.axvline(0, color=INK, linewidth=1.1)
    axes.hlines(ys, *ends, colours, linewidth=size / 3.5, capstyle="round")
    axes.scatter(rows[column], ys, size**2, facecolors=faces, edgecolors=colours, lw=1.3, zorder=3)


def span_of(rows: pd.DataFrame, column: str) -> tuple[float, float]:
    """An axis that holds these intervals, and 0."""
    ends = rows[[column, f"{column}_low", f"{column}_high"]].to_numpy(float)
    values = np.append(ends, [-0.02, 0.05])
    least, most = np.nanmin(values), np.nanmax(values)
    return least - 0.07 * (most - least), most + 0.07 * (most - least)
