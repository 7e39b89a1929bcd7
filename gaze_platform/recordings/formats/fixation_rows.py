"""Telling an export with a row per fixation from one with a row per sample.

Tobii's and Gazepoint's programs give both the same columns, so only the times can show which it is.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from gaze_platform.recordings.formats import clock
from gaze_platform.recordings.formats.export import Hints
from gaze_platform.recordings.formats.layout import Found, places_of

#: From one fixation's start to the next one's.
_STEPS_S = (0.04, 3)


def columns_of(path: Path, found: Found, hints: Hints) -> Found | None:
    """The columns to read if each row is a fixation; none if the export lacks them."""
    named = {role: name for role, name in hints.columns.items() if role == "duration"}
    own = places_of(path, found.header, found.layout.fixations, named)
    if not found.layout.fixations or "duration" not in own:
        return None
    places = found.places
    if own.keys() >= {"x", "y"}:
        of_samples = ("left_", "right_", "fixation_", "valid")
        places = {role: p for role, p in places.items() if not role.startswith(of_samples)}
        return replace(found, places=places | own, eyes="as exported")
    return replace(found, places=places | {r: p for r, p in own.items() if r not in ("x", "y")})


def far_apart(stamps: clock.Floats, units: tuple[str, ...]) -> bool:
    """Whether the stamps are as far apart as fixations, even with saccades' rows between."""
    steps = np.abs(np.diff(stamps[:10_000]))
    step = np.nanquantile(steps, 0.75) if np.isfinite(steps).any() else np.nan
    return any(_STEPS_S[0] <= step / clock.PER_SECOND[unit] <= _STEPS_S[1] for unit in units)


def time_unit(rows: pd.DataFrame, found: Found, units: tuple[str, ...]) -> str | None:
    """The unit of time in which each row's duration reaches about to the next row, if any."""
    rows = rows[rows.is_sample & (rows.duration > 0)]
    if len(rows) < 2:
        return None
    stamps, duration = rows.time.to_numpy(), rows.duration.to_numpy()
    sampled = any(clock.is_sampling(clock.interval(stamps) / clock.PER_SECOND[u]) for u in units)
    if sampled and np.mean(np.diff(duration) == 0) > 0.5:  # a fixation's samples share its length
        return None
    duration_s = duration / clock.PER_SECOND[found.layout.duration_unit]
    lasting = duration_s[1:] if found.layout.timed_at_end else duration_s[:-1]
    for unit in units:
        ratios = np.abs(np.diff(stamps)) / clock.PER_SECOND[unit] / lasting
        if np.mean(ratios > 0.8) > 0.7 and np.median(ratios) < 20:
            return unit
    return None
