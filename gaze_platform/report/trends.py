"""Signal loss, accuracy and agreement over a study's sessions, as points for the quality page."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from gaze_platform.quality.alignment.of_gaze import LEAST_SHARE
from gaze_platform.quality.outcomes import LEFT_OUT
from gaze_platform.report.wording import figure, percent
from gaze_platform.settings.checks import Checks

_TICKS = 3


class Point(NamedTuple):
    """A session, placed in percent of the plot from its top left."""

    x: float
    y: float
    beyond: bool
    label: str


@dataclass(frozen=True)
class Trend:
    name: str
    title: str
    points: list[Point]
    limit: float
    #: The labels of the two axes.
    top: str
    bottom: str
    ticks: list[str]


def trends(signals: pd.DataFrame, fits: Mapping[str, float], limits: Checks) -> list[Trend]:
    """A plot for each figure that at least two sessions have. Undated sessions come last."""
    rows = signals[signals.outcome != LEFT_OUT]
    rows = rows.assign(agreement=rows.target.map(fits).astype(float))
    least = LEAST_SHARE * float(np.median([*fits.values()] or 0))
    rows = rows.assign(undated=rows.date == "").sort_values(["undated", "date"], kind="stable")
    plots: list[tuple[str, str, float, Callable[[float], str]]] = [
        ("signal_lost", "Signal lost", limits.max_signal_lost, percent),
        ("accuracy_deg", "Calibration error", limits.max_accuracy_deg, lambda v: f"{figure(v)}°"),
        ("accuracy_px", "Calibration error", limits.max_accuracy_px, lambda v: f"{v:.0f} px"),
        ("agreement", "Agreement of the session’s gaze with the other subjects’", least, figure),
    ]
    return [_trend(rows, *plot) for plot in plots if rows[plot[0]].count() > 1]


def _trend(
    rows: pd.DataFrame, name: str, title: str, limit: float, shown: Callable[[float], str]
) -> Trend:
    values = rows[name].to_numpy()
    low, high = min(0, limit, np.nanmin(values)), max(limit * 1.5, np.nanmax(values), 0.01)

    def height(value: float) -> float:
        return round(100 * (high - value) / (high - low), 1)

    places = np.linspace(2, 98, len(rows)).round(2)
    points = [
        Point(
            x,
            height(v),
            v < limit if name == "agreement" else v > limit,
            f"{key}, {date or 'no date'}: {shown(v)}",
        )
        for x, v, key, date in zip(places, values, rows.target, rows.date, strict=True)
        if not np.isnan(v)
    ]
    names = [date[:10] or key for key, date in zip(rows.target, rows.date, strict=True)]
    ticks = np.unique(np.linspace(0, len(rows) - 1, _TICKS).round().astype(int))
    return Trend(
        name, title, points, height(limit), shown(high), shown(low), [names[at] for at in ticks]
    )
