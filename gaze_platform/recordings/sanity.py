"""Refusing sessions that can be read, but would give a believable wrong number."""

from pathlib import Path

import numpy as np
import pandas as pd

from gaze_platform.errors import GazeError, some

_UNITS = {"milliseconds": 1e3, "microseconds": 1e6, "nanoseconds": 1e9}
_ROUNDING_S = 1e-6
#: Fewer samples than this say too little about a file's rate.
_ENOUGH = 20
#: The fastest trackers, at 2,000 Hz, look this slow when their milliseconds are taken for seconds.
_LONGEST_INTERVAL_MS = 450
_LONGEST_FIXATION_S = 30


def refuse(wrong: pd.Series, path: Path, problem: str) -> None:
    """Raise if any row is ``wrong``. The index holds each row's line in the file."""
    if wrong.any():
        raise GazeError(f"{path}, row {some(sorted(wrong.index[wrong]))}: {problem}")


def check_trials(trials: pd.DataFrame, path: Path) -> None:
    """Check trials that are in order of their start."""
    start, end = trials.start_s.to_numpy(), trials.end_s.to_numpy()
    refuse(trials.end_s < start, path, "the trial ends before it starts. Correct start_s or end_s.")
    early = np.flatnonzero(start[1:] < end[:-1] - _ROUNDING_S)
    if len(early):
        pairs = (f"{trials.index[i]} and {trials.index[i + 1]}" for i in early)
        raise GazeError(
            f"{path}, rows {some(pairs)}: the trials overlap. Correct their start_s and end_s, "
            "or delete a repeated row."
        )
    subjects = trials.subject.drop_duplicates()
    if len(subjects) > 1:
        found = some(f"{subject} (row {row})" for row, subject in subjects.items())
        raise GazeError(
            f"{path} names several subjects: {found}. A session is one sitting of one subject: "
            "correct the name, or split the files."
        )
    width, height = trials.image_width_px, trials.image_height_px
    refuse(
        np.minimum.reduce([width, height, trials.screen_width_px, trials.screen_height_px])
        <= pd.Series(1.5, trials.index),
        path,
        "the picture or the screen has no size. Give image_width_px, image_height_px, "
        "screen_width_px and screen_height_px in pixels.",
    )
    left, top = trials.image_left_px, trials.image_top_px
    refuse(
        (left >= trials.screen_width_px)
        | (top >= trials.screen_height_px)
        | (left + width <= 0)
        | (top + height <= 0),
        path,
        "the picture lies outside the screen. image_bottom_px is measured up from the screen's "
        "bottom; give image_top_px to measure down from its top.",
    )


def check_fixations(rows: pd.DataFrame, path: Path) -> None:
    """Check the rows of a fixations file."""
    duration_s = rows.end_s - rows.start_s
    refuse(duration_s < 0, path, "the fixation ends before it starts. end_s is a time, in seconds.")
    if duration_s.median() > _LONGEST_FIXATION_S:
        raise GazeError(
            f"{path}: its fixations typically last {duration_s.median():g} s, so the times look "
            "like milliseconds or microseconds. Give start_s and end_s in seconds."
        )
    ordered = rows.drop_duplicates("start_s").sort_values("start_s")
    doubled = ordered.start_s.shift(-1) < (ordered.start_s + ordered.end_s) / 2
    if doubled.mean() > 0.25:
        refuse(doubled, path, "fixations overlap, so time would count twice. List one eye only.")


def check_clocks(
    samples: pd.DataFrame, trials: pd.DataFrame, path: Path, of_fixations: bool
) -> None:
    """Check that the samples and the trials share one clock, in seconds."""
    if samples.empty:
        raise GazeError(f"{path} has no samples, but the session has trials. Export it again.")
    time_s, start, end = (c.to_numpy() for c in (samples.time_s, trials.start_s, trials.end_s))
    gaze, shown = np.array([time_s[0], time_s[-1]]), np.array([start[0], end[-1]])
    ranges = (
        f"Gaze covers {gaze[0]:.3f} to {gaze[1]:.3f} and trials cover {shown[0]:.3f} to "
        f"{shown[1]:.3f}. {_likely_cause(gaze, shown)} Put both files on one clock, in seconds."
    )
    if not (np.searchsorted(time_s, end, "right") > np.searchsorted(time_s, start)).any():
        raise GazeError(f"{path}: no sample falls inside any of the {len(trials)} trials. {ranges}")
    interval_ms = samples.duration_ms.iloc[0]
    if not of_fixations and len(samples) >= _ENOUGH and interval_ms > _LONGEST_INTERVAL_MS:
        raise GazeError(
            f"{path}: its samples are {interval_ms / 1000:g} s apart, so time_s looks like "
            f"milliseconds or microseconds. {ranges}"
        )
    if np.median(end - start) > 100 and np.ptp(shown) > 200 * np.ptp(gaze):
        raise GazeError(f"{path}: the trials last far longer than the gaze. {ranges}")


def _likely_cause(gaze: np.ndarray, shown: np.ndarray) -> str:
    """Guess a unit from how much longer one file runs than the other, and then the offset."""
    causes = []
    for unit, factor in _UNITS.items():
        if factor / 30 < np.ptp(gaze) / max(np.ptp(shown), 1e-9) < factor * 30:
            causes.append(f"the gaze times are in {unit}")
            gaze = gaze / factor
        elif factor / 30 < np.ptp(shown) / max(np.ptp(gaze), 1e-9) < factor * 30:
            causes.append(f"the trial times are in {unit}")
            shown = shown / factor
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
