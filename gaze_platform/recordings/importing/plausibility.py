"""Figures by which to check an import, and refusing one whose figures are implausible."""

import numpy as np
import pandas as pd

from gaze_platform.recordings.formats.export import BadRecording
from gaze_platform.recordings.sessions import Session

#: How long a picture is typically shown, at the least and at the most.
_LENGTHS_S = (0.05, 3600)
_LEAST_ON_PICTURE = 0.1
#: A shorter glance may well miss the picture.
_ENOUGH_MS = 500


def measure(session: Session) -> pd.DataFrame:
    """Each trial's ``length_s``, its ``rows``, and its time ``seen_ms`` and ``on_picture_ms``."""
    time_s, x, y, duration_ms = (
        session.samples[name].to_numpy() for name in ("time_s", "x_px", "y_px", "duration_ms")
    )
    found = []
    for trial in session.trials.itertuples():
        own = slice(time_s.searchsorted(trial.start_s), time_s.searchsorted(trial.end_s, "right"))
        across = (x[own] - trial.image_left_px) / trial.image_width_px
        down = (y[own] - trial.image_top_px) / trial.image_height_px
        on_picture = (across >= 0) & (across < 1) & (down >= 0) & (down < 1)
        times_ms = (duration_ms[own][kept].sum() for kept in (~np.isnan(across), on_picture))
        found.append((trial.end_s - trial.start_s, len(across), *times_ms))
    return pd.DataFrame(found, columns=["length_s", "rows", "seen_ms", "on_picture_ms"])


def in_words(measured: pd.DataFrame) -> str:
    """The trials' median length, and how much of their gaze is on the picture."""
    seen_ms = measured.seen_ms.sum()
    share = f"{measured.on_picture_ms.sum() / seen_ms:.0%} of the gaze" if seen_ms else "no gaze"
    return f"median length {measured.length_s.median():.2f} s, {share} on the picture"


def check(measured: pd.DataFrame, place: object) -> None:
    """Refuse these trials if a unit, a clock or a place must have been misread."""
    length_s, seen_ms = measured.length_s.median(), measured.seen_ms.sum()
    if not _LENGTHS_S[0] <= length_s <= _LENGTHS_S[1]:
        problem = f"its trials typically last {length_s:.3g} s"
        advice = "Check --time-unit, and the messages or times that start and end a trial"
    elif (empty := int((measured.rows == 0).sum())) > max(2, len(measured) / 2):
        problem = f"{empty:,} of its {len(measured):,} trials have no row of gaze"
        advice = "Check that the trials and the gaze are on one clock"
    elif not seen_ms:
        problem = "the eyes are lost throughout its trials"
        advice = "Check the columns of position and validity, or leave the recording out"
    elif seen_ms >= _ENOUGH_MS and measured.on_picture_ms.sum() < _LEAST_ON_PICTURE * seen_ms:
        problem = f"only {measured.on_picture_ms.sum() / seen_ms:.0%} of its gaze is on the picture"
        advice = "Check the picture's place on the screen, --origin and --position-unit"
    else:
        return
    raise BadRecording(f"{place}: {problem}, which no experiment gives. {advice}.")
