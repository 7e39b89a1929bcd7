"""Figures on a session's signal: the size of its steps, and what the quality checks judge."""

import numpy as np
import pandas as pd

from gaze_platform.gaze.filtering import Filtered, step_sizes

DESCRIBED = ("count", "mean", "std", "min", "q25", "q50", "q75", "max")
SIGNAL = ("rate_hz", "signal_lost", "irregular_intervals", "frozen_ms")


def describe(values: np.ndarray) -> dict[str, float]:
    """The eight figures of pandas' ``describe``."""
    values = values[~np.isnan(values)]
    if not len(values):
        return dict.fromkeys(DESCRIBED, np.nan) | {"count": 0}
    spread = values.std(ddof=1) if len(values) > 1 else np.nan
    figures = (len(values), values.mean(), spread, *np.quantile(values, [0, 0.25, 0.5, 0.75, 1]))
    return dict(zip(DESCRIBED, map(float, figures), strict=True))


def step_distances(filtered: Filtered) -> list[dict[str, float | str]]:
    """The steps of on-image samples before the filter, and of the kept ones after it."""
    on_image = filtered.samples.on_image.to_numpy()
    steps = step_sizes(filtered.samples, on_image)
    after = steps[filtered.samples.kept.to_numpy()[on_image]]
    return [{"stage": "before", **describe(steps)}, {"stage": "after", **describe(after)}]


def signal_figures(filtered: Filtered) -> dict[str, float]:
    """How whole, steady and alive the raw samples within trials are.

    Loss is measured against elapsed time, because some trackers write no row for a lost sample.
    An interval is irregular if it is more than half the median interval away from that median.
    """
    samples, trials = filtered.samples, filtered.trials
    elapsed_ms = float((trials.end_s - trials.start_s).sum()) * 1000
    interval_ms = float(samples.duration_ms.iloc[0]) if len(samples) else 0.0
    if not elapsed_ms or not interval_ms:
        return {}
    trial, time_s, x, y = (samples[n].to_numpy() for n in ("trial", "time_s", "x_px", "y_px"))
    seen = ~np.isnan(x)
    intervals_ms = np.diff(time_s)[trial[1:] == trial[:-1]] * 1000
    irregular = np.abs(intervals_ms - interval_ms) > interval_ms / 2
    moved = np.flatnonzero((np.diff(x[seen]) != 0) | (np.diff(y[seen]) != 0))
    longest_still = np.diff(moved, prepend=-1, append=seen.sum() - 1).max()
    return {
        "rate_hz": 1000 / interval_ms,
        "signal_lost": max(0.0, 1 - int(seen.sum()) * interval_ms / elapsed_ms),
        "irregular_intervals": float(irregular.mean()) if len(irregular) else 0.0,
        "frozen_ms": float(longest_still * interval_ms),
    }


def gaze_counts(trials: pd.DataFrame) -> pd.DataFrame:
    """Kept samples per used trial, described for each subject."""
    rows = [
        {"subject": subject, **describe(kept.to_numpy(float))}
        for subject, kept in trials[trials.used].groupby("subject").kept
    ]
    return pd.DataFrame(rows, columns=["subject", *DESCRIBED])
