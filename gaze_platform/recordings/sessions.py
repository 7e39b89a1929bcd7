"""Reading and checking a session's trials file and its gaze or fixations file."""

import filecmp
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gaze_platform.errors import GazeError, list_first
from gaze_platform.io.tables import read_table
from gaze_platform.io.tables.header import key
from gaze_platform.recordings import sanity
from gaze_platform.recordings.files import SessionFiles
from gaze_platform.recordings.info import SessionInfo, read_info
from gaze_platform.schemas import result_tables
from gaze_platform.schemas.input_tables import FIXATIONS, GAZE, TRIALS

#: What trackers write as both x and y for eyes that they have lost. The last two are EyeLink's.
_LOST_MARKERS = (0, -1, -32768, 1e8)
#: Durations are rounded to half microseconds: a median may lie midway between two whole ones.
_TICKS_PER_S = 2e6
_ADDED = ("unusable_because", "kept_ms", "judged_ms", "lost_ms", "frozen_ms")
#: Columns that scoring adds to the trials. A file's own column of such a name is ``own_<name>``.
_OURS = {key(name) for name in (*result_tables.TRIALS.names, *_ADDED) if name not in TRIALS.names}


@dataclass(frozen=True)
class Session:
    """One sitting of one subject.

    ``trials`` is in time order, with ``trial`` from 1 and ``image_top_px``, and the file's further
    columns as text. ``samples`` has ``time_s``, ``x_px``, ``y_px`` and ``duration_ms``, in time
    order with distinct stamps.
    """

    trials: pd.DataFrame
    samples: pd.DataFrame
    of_fixations: bool
    info: SessionInfo
    duplicates: int = 0
    cut_rows: int = 0


def read_session(files: SessionFiles) -> Session:
    """Read a complete pair, or say why it cannot be scored."""
    for rivals in (files.trials, files.gaze + files.fixations, files.info):
        if not all(filecmp.cmp(rivals[0], other, shallow=False) for other in rivals[1:]):
            raise GazeError(
                f"{list_first(rivals)} compete for one session. Keep one, or rename one."
            )
    of_fixations = bool(files.fixations)
    info = read_info(files.info[0]) if files.info else SessionInfo()
    trial_table = read_table(files.trials[0], TRIALS, further=True)
    trials = _ordered_trials(trial_table.rows, trial_table.path)
    table = read_table((files.gaze + files.fixations)[0], FIXATIONS if of_fixations else GAZE)
    sanity.check_times(table.rows, table.path)
    if of_fixations:
        sanity.check_fixations(table.rows, table.path)
    samples = _distinct_samples(table.rows, table.path, of_fixations)
    if len(trials):
        samples = _with_lost_eyes_empty(samples, trials)
        if not of_fixations:
            sanity.check_stamps(samples, len(table.rows), table.path)
        sanity.check_clocks(samples, trials, table.path, of_fixations)
        if not of_fixations:
            sanity.check_rate(samples, table.path)
        sanity.check_units(samples, table.path)
    duplicates, cut_rows = len(table.rows) - len(samples), trial_table.cut_rows + table.cut_rows
    return Session(trials, samples, of_fixations, info, duplicates, cut_rows)


def numbers_in(trials: pd.DataFrame, name: str) -> pd.Series:
    """A further column of the trials, as numbers. What is no number, or not there, is NaN."""
    if name not in trials:
        return pd.Series(np.nan, trials.index)
    text = trials[name].astype(str).str.replace(",", ".", regex=False)
    return pd.to_numeric(text, errors="coerce").astype(float)


def _ordered_trials(rows: pd.DataFrame, path: Path) -> pd.DataFrame:
    sanity.check_times(rows, path)
    own = {name: f"own_{key(name)}" for name in rows if key(name) in _OURS}
    trials = rows.take(np.lexsort([rows.end_s, rows.start_s])).rename(columns=own)
    if "image_bottom_px" in trials:
        top = trials.screen_height_px - trials.image_bottom_px - trials.image_height_px
        if "image_top_px" in trials:
            sanity.refuse(
                trials,
                (trials.image_top_px - top).abs() > 1,
                path,
                "image_top_px and image_bottom_px disagree. The bottom is measured up from the "
                "screen's bottom; keep the column that is right.",
            )
        trials = trials.drop(columns="image_bottom_px").assign(image_top_px=top)
    elif "image_top_px" not in trials:
        raise GazeError(f"{path} has neither image_bottom_px nor image_top_px. Add one of them.")
    sanity.check_trials(trials, path)
    marks = trials["seen_before"].tolist() if "seen_before" in trials else [""] * len(trials)
    trials = trials.reset_index(drop=True)
    trials["trial"] = np.arange(1, len(trials) + 1)
    if "answer" not in trials:
        trials["answer"] = ""
    trials["seen_before"] = np.array([mark[:1].lower() in ("t", "y", "1") for mark in marks], bool)
    return trials


def _distinct_samples(rows: pd.DataFrame, path: Path, of_fixations: bool) -> pd.DataFrame:
    """Sort by time, keep the first row of each stamp, and give each sample its duration."""
    clock = "start_s" if of_fixations else "time_s"
    time_s = rows[clock].to_numpy()
    if (time_s[1:] <= time_s[:-1]).any():
        order = np.unique(time_s, return_index=True)[1]
        if not of_fixations:
            sanity.check_one_stream(rows, order, path)
        rows = rows.iloc[order]
    time_s, x, y = (rows[name].to_numpy() for name in (clock, "x_px", "y_px"))
    if of_fixations:
        duration_ms = elapsed_ms(time_s, rows.end_s.to_numpy())
    else:
        duration_ms = np.full(len(rows), median_interval_ms(time_s))
    columns = {"time_s": time_s, "x_px": x, "y_px": y, "duration_ms": duration_ms}
    return pd.DataFrame(columns, copy=False)


def _with_lost_eyes_empty(samples: pd.DataFrame, trials: pd.DataFrame) -> pd.DataFrame:
    """Set a position to NaN if only x or y is there, or if it is a tracker's mark for lost eyes."""
    x, y = samples.x_px.to_numpy(), samples.y_px.to_numpy()
    lost = np.isnan(x) != np.isnan(y)
    diagonal = np.flatnonzero(x == y)
    lost[diagonal] = np.isin(x[diagonal], _LOST_MARKERS)
    # Tobii marks a lost eye as -1 in fractions of the screen. Scripts multiply that by the screen's
    # size.
    width, height = (trials[f"screen_{name}_px"].iat[0] for name in ("width", "height"))
    lost |= (x == -width) & (y == -height)
    if not lost.any():
        return samples
    return samples.assign(x_px=np.where(lost, np.nan, x), y_px=np.where(lost, np.nan, y))


def elapsed_ms(start_s: NDArray[np.float64], end_s: NDArray[np.float64]) -> NDArray[np.float64]:
    """The time from each start to its end."""
    return _as_written_ms(end_s - start_s, np.maximum(np.abs(start_s), np.abs(end_s)))


def median_interval_ms(time_s: NDArray[np.float64]) -> float:
    """The median interval between distinct, sorted stamps; 0 if there are fewer than two."""
    if len(time_s) < 2:
        return 0.0
    intervals = np.diff(time_s)
    intervals.sort()  # several times faster than NumPy's median, on values that are mostly equal
    median_s = float(intervals[(len(intervals) - 1) // 2] + intervals[len(intervals) // 2]) / 2
    return float(_as_written_ms(median_s, np.abs(time_s[[0, -1]]).max()))


def _as_written_ms(difference_s: np.ndarray | float, stamp_s: np.ndarray) -> NDArray[np.float64]:
    """Take the rounding error of floats out of a difference between two stamps.

    A float holds seconds since 1970 to a quarter of a microsecond. That would make 60 ms between
    two of them 59.9999 ms, which is too short a dwell.
    """
    ticks = np.rint(difference_s * _TICKS_PER_S)
    only_rounding = np.abs(ticks / _TICKS_PER_S - difference_s) <= np.spacing(stamp_s)
    return np.where(only_rounding, ticks / (_TICKS_PER_S / 1000), difference_s * 1000)
