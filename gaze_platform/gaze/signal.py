"""Figures on a session's signal: the size of its steps, and what the quality checks look at."""

import numpy as np
import pandas as pd

from gaze_platform.gaze.filtering import Filtered
from gaze_platform.gaze.trials import SLACK_MS
from gaze_platform.recordings.sessions import Session, numbers_in

_LOOK_AT_KEYS_S = 1
DESCRIBED = ("count", "mean", "std", "min", "q25", "q50", "q75", "max")
SIGNAL = ("rate_hz", "signal_lost", "irregular_intervals", "frozen_ms")
_SIDE = 64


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
    steps = filtered.steps["step_px"].to_numpy()
    after = steps[filtered.steps["kept"].to_numpy()]
    return [{"stage": "before", **describe(steps)}, {"stage": "after", **describe(after)}]


def measure(
    session: Session, samples: pd.DataFrame, max_frozen_ms: float
) -> tuple[dict[str, np.ndarray], dict[str, float]]:
    """Measure the loss, the rate and the freezing of the unfiltered ``samples`` within trials.

    Gives each trial's ``judged_ms``, ``lost_ms`` and ``frozen_ms``, and the session's ``SIGNAL``.
    Loss is measured against elapsed time, because some trackers write no row for a lost sample.
    A fixations file says nothing of the time between its rows, so only its rows count.
    """
    trials = session.trials
    trial, time_s, x, y, duration_ms = (
        samples[name].to_numpy() for name in ("trial", "time_s", "x_px", "y_px", "duration_ms")
    )

    def total(rows: np.ndarray | slice) -> np.ndarray:
        return np.bincount(trial[rows] - 1, duration_ms[rows], len(trials)).astype(float)

    seen = np.flatnonzero(~np.isnan(x))
    if session.of_fixations:
        all_ms = total(slice(None))
        return {"judged_ms": all_ms, "lost_ms": all_ms - total(seen), "frozen_ms": 0 * all_ms}, {}

    until_s = _until_typing_s(trials, trial[seen], time_s[seen])
    judged_ms = (until_s - trials.start_s.to_numpy()) * 1000
    interval_ms = float(duration_ms[0]) if len(samples) else 0.0
    x, y = x[seen], y[seen]
    moved = np.flatnonzero((x[1:] != x[:-1]) | (y[1:] != y[:-1]))
    # The length of each run of samples with an unchanged position.
    still = np.diff(moved, prepend=-1, append=len(seen) - 1)
    # A mouse really stands still, so it never counts as frozen.
    is_mouse = session.info.source == "mouse"
    frozen = np.repeat(still * interval_ms > max_frozen_ms + SLACK_MS, still) & (not is_mouse)
    in_view = time_s[seen] <= until_s[trial[seen] - 1]
    seen_ms = total(seen[in_view])
    per_trial = {
        "judged_ms": judged_ms,
        "lost_ms": np.maximum(judged_ms - seen_ms, 0),
        "frozen_ms": total(seen[in_view & frozen]),
    }
    if not judged_ms.sum() or not interval_ms:
        return per_trial, {"signal_lost": 1.0}
    intervals_ms = np.diff(time_s)[trial[1:] == trial[:-1]] * 1000
    irregular = np.abs(intervals_ms - interval_ms) > interval_ms / 2
    return per_trial, {
        "rate_hz": 1000 / interval_ms,
        "signal_lost": max(0.0, float(1 - seen_ms.sum() / judged_ms.sum())),
        "irregular_intervals": float(irregular.mean()) if len(irregular) else 0.0,
        "frozen_ms": np.nan if is_mouse else float(still.max() * interval_ms),
    }


def _until_typing_s(trials: pd.DataFrame, trial: np.ndarray, seen_s: np.ndarray) -> np.ndarray:
    """When each trial's subject began to type, and so may have looked at the keys; else its end."""
    start_s, end_s = trials["start_s"].to_numpy(), trials["end_s"].to_numpy()
    if "typing_s" in trials:
        return np.clip(np.fmin(numbers_in(trials, "typing_s").to_numpy(), end_s), start_s, end_s)
    until_s = end_s.copy()
    if "answered_s" in trials:
        # The time of the first key was not stored, but a trial that ends with its answer ends in
        # typing. The last long loss of signal is taken to be the look at the keyboard.
        for row in np.flatnonzero(numbers_in(trials, "answered_s") == end_s):
            own = np.append(seen_s[slice(*trial.searchsorted([row + 1, row + 2]))], end_s[row])
            if len(gaps := np.flatnonzero(np.diff(own) > _LOOK_AT_KEYS_S)):
                until_s[row] = own[gaps[-1]]
    return until_s


def gaze_counts(trials: pd.DataFrame) -> pd.DataFrame:
    """Kept samples per used trial, described for each subject."""
    rows = [
        {"subject": subject, **describe(kept.to_numpy(float))}
        for subject, kept in trials[trials.used].groupby("subject").kept
    ]
    return pd.DataFrame(rows, columns=["subject", *DESCRIBED])


def pooled_points(kept: pd.DataFrame) -> pd.DataFrame:
    """``trial``, ``x_rel`` and ``y_rel`` at the centres of 64 × 64 cells, and their ``time_ms``.

    The alignment checks shift and compare these points.
    """
    x, y = ((kept[name].to_numpy() * _SIDE).astype(np.int64) for name in ("x_rel", "y_rel"))
    place = (kept.trial.to_numpy(np.int64) * _SIDE + y) * _SIDE + x
    runs = np.flatnonzero(np.diff(place, prepend=-1))  # neighbouring samples mostly share a cell
    places, each = np.unique(place[runs], return_inverse=True)
    times = np.add.reduceat(kept.duration_ms.to_numpy(float), runs)
    return pd.DataFrame(
        {
            "trial": places // _SIDE**2,
            "x_rel": (places % _SIDE + 0.5) / _SIDE,
            "y_rel": (places // _SIDE % _SIDE + 0.5) / _SIDE,
            "time_ms": np.bincount(each, times).astype(float),
        }
    )
