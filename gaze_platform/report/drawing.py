"""Laying out a plot: for a screen, for a journal's column, or on a user's own axes.

Lengths are in ems, the height of the text, so that one layout serves every size of type.
"""

import io
import textwrap
import unicodedata
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from contextlib import contextmanager
from dataclasses import dataclass, field
from math import ceil
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib import rc_context, style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import ScaledTranslation

from gaze_platform.errors import printable
from gaze_platform.report.sources import Sources
from gaze_platform.report.wording import figure, told_apart

# Blue and vermilion are from Okabe and Ito's palette for the colour-blind.
COLOURS = {"model": "#0072b2", "people": "#d55e00", "baseline": "#858c95"}
INK, MUTED, _RULE = "#1c2127", "#5b6470", "#e6e3dc"
#: Users' names are text, never mathematics or LaTeX.
PLAIN_TEXT: dict[Any, Any] = {"text.parse_math": False, "text.usetex": False}
_STYLE = {
    "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"],
    "svg.fonttype": "none",
    "svg.hashsalt": "gaze",
    "pdf.fonttype": 42,  # journals refuse the default, Type 3
    "text.color": INK,
    "axes.edgecolor": MUTED,
    "axes.linewidth": 0.6,
    "axes.labelcolor": MUTED,
    **dict.fromkeys(("axes.labelsize", "xtick.labelsize", "ytick.labelsize"), "small"),
    **dict.fromkeys(("xtick.color", "ytick.color"), MUTED),
}
MARGIN, LINE = 0.6, 1.2
Look = dict[str, Any]
#: Okabe and Ito's colours, each with a shape of its own.
SERIES: list[Look] = [
    {"color": colour, "marker": marker, "linewidth": 1.4}
    for colour, marker in zip(
        ("#0072b2", "#009e73", "#cc79a7", "#56b4e9", "#e69f00"), "os^Dv", strict=True
    )
]


class Size(NamedTuple):
    """A figure's width, and the size of its type."""

    inches: float
    points: float

    @property
    def ems(self) -> float:
        return self.inches * 72 / self.points


WIDE, HALF, NARROW = Size(9.6, 9.5), Size(4.7, 9.5), Size(3.9, 9.5)
#: One column and two of most journals.
COLUMN, PAGE = Size(3.3, 7.5), Size(6.9, 7.5)


@dataclass(frozen=True)
class Plot:
    """A figure's content: a title and a function for each panel, and what they share."""

    panels: Sequence[tuple[str, Callable[[Axes], None]]]
    caption: str
    #: The legend.
    key: Mapping[str, Look] = field(default_factory=dict)
    #: Where the panels have named rows: each name with its y, which grows downwards by 1 or more.
    rows: Sequence[tuple[str, float]] = ()
    #: The room that each panel needs on its right, for numbers.
    numbers: float = 0


@contextmanager
def drawing(size: Size) -> Iterator[None]:
    """Use our own matplotlib style, whatever the user has set."""
    sizes = {"font.size": size.points, "lines.markersize": size.points * 0.62}
    with style.context(["default", _STYLE, PLAIN_TEXT, sizes]), warnings.catch_warnings():
        # In SVG the viewer's fonts draw the text; matplotlib's only measure it.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


class Sheet:
    """A figure on which things are placed in ems from the top left.

    If the data is not a person's gaze, a band at the top says so, and y is measured from below it.
    """

    def __init__(self, size: Size, height: float, sources: Sources) -> None:
        notice = f"{sources.title.upper()}. {sources.warning}" if sources.title else ""
        lines = textwrap.wrap(notice, int(size.ems * 1.9))
        band = LINE * len(lines) + 0.7 if lines else 0
        self._top, self._width = band + MARGIN, size.ems
        self._height = self._top + height
        self.figure = Figure((size.inches, self._height * size.points / 72))
        if lines:
            corner, extent = (0, 1 - band / self._height), (1, band / self._height)
            self.figure.add_artist(Rectangle(corner, *extent, facecolor="#fbe9b7", zorder=0))
            middle = self.place(MARGIN, band / 2 - self._top)
            self.figure.text(*middle, "\n".join(lines), va="center", size="small", weight="bold")

    def place(self, x: float, y: float) -> tuple[float, float]:
        return x / self._width, 1 - (self._top + y) / self._height

    def axes(self, x: float, y: float, width: float, height: float) -> Axes:
        corner = self.place(x, y + height)
        return self.figure.add_axes((*corner, width / self._width, height / self._height))

    def saved(self, form: str) -> bytes:
        """As ``svg`` or ``pdf``, with no date, so that the same results give the same bytes."""
        file, date = io.BytesIO(), "Date" if form == "svg" else "CreationDate"
        self.figure.savefig(file, format=form, dpi=300, metadata={date: None, "Creator": None})
        return file.getvalue()


def drawn(plot: Plot, sources: Sources, size: Size, form: str) -> bytes:
    """The plot as a file. Panels that do not fit side by side go below."""
    labels = wrapped((name for name, _ in plot.rows), 40 if size.ems > 50 else 20)
    left = room(labels) + 2 * MARGIN if labels else 4.2
    count, spare = len(plot.panels), size.ems - left
    down = ceil(count / max(1, min(count, int(spare // (8 + plot.numbers)))))
    across = ceil(count / down)
    pitch = spare / across
    titles = wrapped((title for title, _ in plot.panels), int(pitch * 1.85))
    head = max(map(len, titles)) * LINE + 0.8
    row = 2.5 if any(len(lines) > 1 for lines in labels) else 2.1 if len(labels) < 9 else 1.55
    tall = (plot.rows[-1][1] + 1.2) * row if labels else 12.5
    block = head + tall + 3.8
    entry = room([[text] for text in plot.key] or [[""]]) * 0.85 + 3.6
    columns = max(1, min(len(plot.key), int(size.ems // entry)))
    gap = plot.numbers + (1.4 if across > 1 else MARGIN) if labels else 3.6 if across > 1 else 1
    with drawing(size):
        sheet = Sheet(size, down * block + ceil(len(plot.key) / columns) * 1.3 + 0.3, sources)
        for number, (title, (_, draw)) in enumerate(zip(titles, plot.panels, strict=True)):
            x, y = left + number % across * pitch, number // across * block + head
            axes = sheet.axes(x, y, pitch - gap, tall)
            _prepare(axes, plot, "\n".join(title), [] if number % across else labels)
            draw(axes)
        if plot.key:
            x = max(MARGIN, min(left, size.ems - columns * entry))
            _legend(sheet.figure, plot, bbox_to_anchor=sheet.place(x, down * block), ncols=columns)
        return sheet.saved(form)


def draw_on(plot: Plot, sources: Sources, panels: Sequence[Axes]) -> None:
    """Each panel on the axes that is given for it."""
    labels = wrapped((name for name, _ in plot.rows), 30)
    notice = f"{sources.title.upper()}\n" if sources.title else ""
    with rc_context(PLAIN_TEXT):
        for axes, (title, draw) in zip(panels, plot.panels, strict=True):
            beside = axes is not panels[0] and axes.bbox.y1 == panels[0].bbox.y1
            _prepare(axes, plot, notice + printable(title), [] if beside else labels)
            draw(axes)
        if plot.key:
            first = panels[0]
            below = first.transAxes + ScaledTranslation(0, -0.55, first.figure.dpi_scale_trans)
            _legend(first, plot, bbox_to_anchor=(0, 0), bbox_transform=below)


def _prepare(axes: Axes, plot: Plot, title: str, labels: list[list[str]]) -> None:
    axes.set_title(title, loc="left", size="medium", weight="bold", parse_math=False, y=1)
    axes.spines[["left", "right", "top"]].set_visible(False)
    axes.tick_params(length=0, pad=4)
    axes.set_axisbelow(True)
    axes.grid(axis="x" if plot.rows else "y", color=_RULE, linewidth=0.6)
    if plot.rows:
        ys = [y for _, y in plot.rows]
        names = ["\n".join(lines) for lines in labels]
        axes.set_yticks(ys[: len(names)], names, size="medium", color=INK, parse_math=False)
        axes.set_ylim(ys[-1] + 0.6, -0.6)
        axes.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], min_n_ticks=3))
    else:
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))


def _legend(parent: Axes | Figure, plot: Plot, **place: Any) -> None:
    handles = [Line2D([], [], **look) for look in plot.key.values()]
    look: Look = {"frameon": False, "fontsize": "small", "borderaxespad": 0, "borderpad": 0}
    parent.legend(handles, list(plot.key), loc="upper left", **look, **place)


def spaced(kinds: pd.Series) -> np.ndarray:
    """A y for each row, with a gap wherever the kind changes."""
    return np.arange(len(kinds)) + pd.factorize(kinds)[0] * 0.35


def beside(axes: Axes, y: float, text: str, ems: float, **look: Any) -> None:
    """Write a number beside a panel's row, ending ``ems`` to the right of the panel."""
    place: Look = {"xycoords": axes.get_yaxis_transform(), "textcoords": "offset fontsize"}
    axes.annotate(text, (1, y), (ems, 0), ha="right", va="center_baseline", **place, **look)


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
        wide = letter in "MWmw@%" or unicodedata.east_asian_width(letter) in "WF"
        return 1.0 if wide else 0.72 if letter.isupper() else 0.53

    return max(sum(map(ems, line)) for lines in labels for line in lines or [""])


def dots(filled: str = "95% interval leaves out 0", hollow: str = "it holds 0") -> dict[str, Look]:
    """The legend of ``intervals``."""
    look = {"color": INK, "marker": "o", "markeredgewidth": 1.1, "linewidth": 1.3}
    return {filled: look, hollow: look | {"markerfacecolor": "white"}}


def of_the_best(models: Sized, most: int) -> str:
    """A sentence for a caption, if a plot has room for only some of the models."""
    return f" These are the highest {most} of {len(models)} models." if len(models) > most else ""


def intervals(
    axes: Axes, rows: pd.DataFrame, column: str, filled: pd.Series | None = None, ems: float = 0
) -> None:
    """Each row's ``column`` as a dot on its interval, at its ``y``, in the colour of its kind.

    By default a dot is ``filled`` if its interval leaves out 0. With ``ems``, its number is beside.
    """
    ends = rows[f"{column}_low"], rows[f"{column}_high"]
    filled = (ends[0] > 1e-9) | (ends[1] < -1e-9) if filled is None else filled
    for y, value in zip(rows.y, rows[column], strict=True) if ems else ():
        beside(axes, y, figure(value), ems)
    colours = rows.kind.map(COLOURS).tolist()
    faces = [colour if full else "white" for colour, full in zip(colours, filled, strict=True)]
    axes.axvline(0, color=INK, linewidth=0.9)
    if len(rows):
        axes.hlines(rows.y, *ends, colours, linewidth=1.6, capstyle="round")
        axes.scatter(rows[column], rows.y, facecolors=faces, edgecolors=colours, lw=1.1, zorder=3)


def span_of(rows: pd.DataFrame, column: str) -> tuple[float, float]:
    """The limits of an axis that holds these intervals and 0."""
    ends = rows[[column, f"{column}_low", f"{column}_high"]].to_numpy(float)
    values = np.append(ends, [-0.02, 0.05])
    least, most = np.nanmin(values), np.nanmax(values)
    return least - 0.07 * (most - least), most + 0.07 * (most - least)
