"""The quality page's plots of drift: each dot's offset, and the curve through them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gaze_platform.gaze.drift import dot_offsets, estimate_drift, has_dots

_MOST_PLOTS = 12
#: A plot's width, and half of its height.
_WIDTH, _REACH = 300, 50
_STEP_PX = 25


@dataclass(frozen=True)
class Plot:
    """One session's plot, in SVG units.

    ``dots`` and ``curves`` have an entry for the horizontal offset and one for the vertical. Each
    dot is its x, its y and whether it counted towards the drift.
    """

    session: str
    minutes: float
    largest_px: float
    strays: int
    dots: list[list[tuple[float, float, bool]]]
    curves: list[str]


@dataclass(frozen=True)
class DriftPlots:
    """The sessions whose dots were furthest off, on one scale of ± ``scale_px``."""

    plots: list[Plot]
    sessions: int
    scale_px: float
    corrected: bool


def drift_plots(trials: pd.DataFrame, corrected: bool) -> DriftPlots | None:
    """The plots for a study's trials, or None if no session has enough dots."""
    if np.isnan(dot_offsets(trials)).all():
        return None
    sessions = {key: rows for key, rows in trials.groupby("session", sort=False) if has_dots(rows)}
    if not sessions:
        return None
    usual = {key: np.nanmedian(np.hypot(*dot_offsets(rows).T)) for key, rows in sessions.items()}
    worst = sorted(sessions, key=lambda key: -usual[key])[:_MOST_PLOTS]
    reach_px = max(np.nanquantile(np.abs(dot_offsets(sessions[key])), 0.98) for key in worst)
    scale_px = _STEP_PX * (reach_px // _STEP_PX + 1)
    plots = [_plot(key, sessions[key], scale_px) for key in worst]
    return DriftPlots(plots, len(sessions), scale_px, corrected)


def _plot(session: str, trials: pd.DataFrame, scale_px: float) -> Plot:
    drift, offsets = estimate_drift(trials), dot_offsets(trials)
    known, time_s = np.isfinite(offsets).all(axis=1), trials.start_s.to_numpy(float)
    x = np.round((time_s - time_s[0]) / (np.ptp(time_s) or 1) * _WIDTH, 1)
    dots, curves = (
        np.round(np.clip(-px.T / scale_px, -1, 1) * _REACH, 1) for px in (offsets, drift.offset_px)
    )
    return Plot(
        session,
        minutes=np.ptp(time_s) / 60,
        largest_px=np.hypot(*drift.offset_px.T).max(),
        strays=int((known & ~drift.counted).sum()),
        dots=[list(zip(x[known], y[known], drift.counted[known], strict=True)) for y in dots],
        curves=[" ".join(f"{a:g},{b:g}" for a, b in zip(x, y, strict=True)) for y in curves],
    )
