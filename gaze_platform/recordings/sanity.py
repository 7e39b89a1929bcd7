"""Refusing sessions that can be read, but would give a believable wrong number."""

from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from gaze_platform.errors import GazeError, list_first
from gaze_platform.recordings.names import subject_key

#: Units of time, by how many make a second.
_UNITS = {1: "seconds", 10**3: "milliseconds", 10**6: "microseconds", 10**9: "nanoseconds"}
_ROUNDING_S = 1e-6
#: No clock reaches this value in any unit.
_LATEST = 1e20
#: Fewer samples than this say too little about a file's rate.
_ENOUGH = 20
#: A longer interval means a wrong unit: a 2,000 Hz tracker whose milliseconds are read as seconds
#: has 0.5 s.
_LONGEST_INTERVAL_S = 0.45
_SHORTEST_INTERVAL_MS = 0.05
_ROUNDED_INTERVAL_MS = 99
#: The usual time from one fixation's start to the next. Even webcam trackers sample faster.
_FIXATIONS_APART_MS = (125, 1000)
_ENOUGH_FIXATIONS = 6
_LONGEST_FIXATION_S = 30
_LONGEST_TRIAL_S = 100
#: One file is taken to be in a finer unit than the other only if it covers this many times as long.
_FAR_LONGER = 50


def refuse(rows: pd.DataFrame, wrong: ArrayLike, path: Path, problem: str) -> None:
    """Raise if any of the ``rows`` is ``wrong``. Their index holds their lines in the file."""
    if np.any(wrong):
        raise GazeError(f"{path}, row {list_first(sorted(rows.index[wrong]))}: {problem}")


def check_times(rows: pd.DataFrame, path: Path) -> None:
    """Check that no time is so large that sums of it would overflow."""
    for name in ("time_s", "start_s", "end_s"):
        if name in rows:
            huge = np.abs(rows[name].to_numpy()) > _LATEST
            refuse(rows, huge, path, f"{name} is too large to be a time. Correct the row.")


def check_trials(trials: pd.DataFrame, path: Path) -> None:
    """Check trials that are in order of their start."""
    start, end = trials["start_s"].to_numpy(), trials["end_s"].to_numpy()
    refuse(trials, end < start, path, "the trial ends before it starts. Correct start_s or end_s.")
    early = np.flatnonzero(start[1:] < end[:-1] - _ROUNDING_S)
    if len(early):
        pairs = (f"{trials.index[i]} and {trials.index[i + 1]}" for i in early)
        raise GazeError(
            f"{path}, rows {list_first(pairs)}: the trials overlap. Correct their start_s and "
            "end_s, or delete a repeated row."
        )
    if len({subject_key(name) for name in set(trials["subject"].tolist())}) > 1:
        subjects = trials.subject[~trials.subject.map(subject_key).duplicated()]
        found = list_first(f"{subject!r} (row {row})" for row, subject in subjects.items())
        raise GazeError(
            f"{path} names several subjects: {found}. A session is one sitting of one subject: "
            "correct the name, or split the files."
        )
    left, top, width, height = (
        trials[f"image_{name}_px"].to_numpy() for name in ("left", "top", "width", "height")
    )
    across, down = (trials[f"screen_{name}_px"].to_numpy() for name in ("width", "height"))
    refuse(
        trials,
        np.minimum.reduce([width, height, across, down]) <= 1.5,
        path,
        "the picture or the screen has no size. Give image_width_px, image_height_px, "
        "screen_width_px and screen_height_px in pixels.",
    )
    refuse(
        trials,
        (left >= across) | (top >= down) | (left + width <= 0) | (top + height <= 0),
        path,
        "the picture lies outside the screen. image_bottom_px is measured up from the screen's "
        "bottom; give image_top_px to measure down from its top.",
    )


def check_fixations(rows: pd.DataFrame, path: Path) -> None:
    """Check the rows of a fixations file."""
    refuse(
        rows,
        rows.end_s < rows.start_s,
        path,
        "the fixation ends before it starts. end_s is a time, in seconds.",
    )
    ordered = rows.drop_duplicates("start_s").sort_values("start_s")
    doubled = ordered.start_s.shift(-1) < (ordered.start_s + ordered.end_s) / 2
    if doubled.mean() > 0.25:
        refuse(
            ordered,
            doubled,
            path,
            "fixations overlap, so time would count twice. List those of one eye, on one clock.",
        )


def check_one_stream(rows: pd.DataFrame, order: np.ndarray, path: Path) -> None:
    """Check that putting the rows in ``order`` of time does not shuffle two recordings together.

    Rows that are merely out of order lie closer together once sorted. After a clock has started
    again, sorted gaze jumps to and fro between stretches that were smooth in the file.
    """
    time_s = rows.time_s.to_numpy()
    back = np.append(False, time_s[1:] < time_s[:-1])
    switches = np.flatnonzero(np.diff(np.cumsum(back)[order]))
    if len(switches) < max(_ENOUGH * back.sum(), _ENOUGH, len(order) / 100):
        return
    x, y = rows.x_px.to_numpy(), rows.y_px.to_numpy()
    one, other = order[switches], order[switches + 1]
    in_file = pd.Series(np.hypot(np.diff(x), np.diff(y)))
    in_time = pd.Series(np.hypot(x[one] - x[other], y[one] - y[other]))
    if in_time.count() and in_file.count() and in_time.median() > 10 * (in_file.median() + 1):
        refuse(
            rows,
            back,
            path,
            "time_s starts again here, so sorting would mix different gaze. Put all samples on "
            "one clock, with one row for both eyes, or split the file into sessions.",
        )


def check_stamps(samples: pd.DataFrame, rows: int, path: Path) -> None:
    """Check that the stamps of a file with so many ``rows`` show the tracker's rate."""
    interval_ms = samples.duration_ms.iloc[0] if rows else 0
    coarse = interval_ms >= _ROUNDED_INTERVAL_MS or len(samples) == 1
    # Two rows to a stamp are allowed, since there may be one for each eye.
    if coarse and rows >= _ENOUGH and rows > 2.5 * len(samples):
        raise GazeError(
            f"{path}: its {rows:,} rows have only {len(samples):,} different values of time_s. "
            "They look rounded, as a spreadsheet rounds long numbers when it saves. Take "
            "time_s from the original again, with all its decimals."
        )
    if len(samples) > 1 and interval_ms < _SHORTEST_INTERVAL_MS:
        raise GazeError(
            f"{path}: its samples are typically {interval_ms:.2g} ms apart, which no tracker "
            "reaches. Give the tracker's own stamps, in seconds, not the times at which batches "
            "of samples arrived."
        )


def check_rate(samples: pd.DataFrame, path: Path) -> None:
    """Check that a gaze file's rows are a tracker's samples."""
    interval_ms, (least, most) = samples.duration_ms.iloc[0], _FIXATIONS_APART_MS
    if len(samples) >= _ENOUGH_FIXATIONS and least < interval_ms < most:
        raise GazeError(
            f"{path}: its rows are typically {interval_ms:.0f} ms apart, so they are fixations, "
            "which the filter would drop as saccades. Name the file NAME.fixations.csv, with the "
            "columns start_s, end_s, x_px and y_px."
        )


def check_clocks(
    samples: pd.DataFrame, trials: pd.DataFrame, path: Path, of_fixations: bool
) -> None:
    """Check that the samples and the trials share one clock, in seconds."""
    if samples.empty:
        raise GazeError(f"{path} has no samples, but the session has trials. Export it again.")
    time_s, start, end = (c.to_numpy() for c in (samples.time_s, trials.start_s, trials.end_s))
    sample_s = (samples.duration_ms.median() if of_fixations else samples.duration_ms.iloc[0]) / 1e3
    gaze, shown = time_s[[0, -1]], np.array([start[0], end[-1]])
    gaze_span, shown_span = np.ptp(gaze) + sample_s, np.ptp(shown)

    gaze_unit = trial_unit = 1
    if of_fixations or len(samples) >= _ENOUGH:
        gaze_unit = _unit(sample_s, _LONGEST_FIXATION_S if of_fixations else _LONGEST_INTERVAL_S)
    if shown_span > _FAR_LONGER * gaze_span / gaze_unit:
        trial_unit = _unit(float(np.median(end - start)), _LONGEST_TRIAL_S)

    if not (np.searchsorted(time_s, end, "right") > np.searchsorted(time_s, start)).any():
        problem = f"no sample falls inside any of the {len(trials)} trials"
    elif gaze_unit > 1 and (of_fixations or trial_unit > 1 or gaze_span > _FAR_LONGER * shown_span):
        problem = f"a {'fixation' if of_fixations else 'sample'} would last {sample_s:g} s"
    elif trial_unit > 1:
        problem = "the trials last far longer than the gaze"
    else:
        return
    raise GazeError(
        f"{path}: {problem}. Gaze covers {gaze[0]:.3f} to {gaze[1]:.3f} and trials cover "
        f"{shown[0]:.3f} to {shown[1]:.3f}. {_likely_cause(gaze, gaze_unit, shown, trial_unit)} "
        "Put both files on one clock, in seconds."
    )


def _unit(typical: float, longest_s: float) -> int:
    """The coarsest unit in which a duration is believable."""
    return next((unit for unit in _UNITS if typical / unit <= longest_s), max(_UNITS))


def _likely_cause(gaze: np.ndarray, gaze_unit: int, shown: np.ndarray, trial_unit: int) -> str:
    units = {"gaze": gaze_unit, "trial": trial_unit}
    causes = [f"the {name} times are in {_UNITS[unit]}" for name, unit in units.items() if unit > 1]
    gaze, shown = gaze / gaze_unit, shown / trial_unit
    if gaze[1] < shown[0] or shown[1] < gaze[0]:
        causes.append(f"the clocks are offset by about {shown[0] - gaze[0]:.0f} s")
    return f"It looks as if {' and '.join(causes)}." if causes else "Are they of one recording?"


def check_units(samples: pd.DataFrame, path: Path) -> None:
    """Check that positions are pixels."""
    x, y = samples.x_px.to_numpy(), samples.y_px.to_numpy()
    tiny = np.count_nonzero((np.abs(x) <= 2) & (np.abs(y) <= 2))
    if tiny > 0.9 * np.count_nonzero(~np.isnan(x)):
        raise GazeError(
            f"{path}: x_px and y_px run from 0 to 1, so they are normalised fractions of the "
            "screen, not pixels. Multiply them by the screen's width and height."
        )
