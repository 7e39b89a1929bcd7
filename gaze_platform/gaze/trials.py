"""Cutting a session into trials, and choosing the trials that vote."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gaze_platform.gaze.blocks import rows_of
from gaze_platform.recordings.durations import elapsed_ms

#: Durations are sums of floats: 18 samples of 1/90 s must count as 200 ms.
SLACK_MS = 1e-6
REPEAT = "repeat: an earlier trial of this subject and question is used"


def cut_into_trials(
    samples: pd.DataFrame, trials: pd.DataFrame, of_fixations: bool
) -> pd.DataFrame:
    """The samples that fall in a trial, each with its ``trial``.

    One on the edge of two trials goes to the later. A fixation ends with its trial at the latest.
    """
    time_s, end_s = samples.time_s.to_numpy(), trials.end_s.to_numpy()
    first = np.searchsorted(time_s, trials.start_s.to_numpy())
    stop = np.minimum(np.searchsorted(time_s, end_s, "right"), np.append(first[1:], len(time_s)))
    counts = stop - first
    # The file alternates between samples in no trial and those of the next one.
    lengths = np.diff(np.column_stack([first, stop]).ravel(), prepend=0, append=len(time_s))
    inside = np.repeat(np.arange(len(lengths)) % 2 == 1, lengths)
    columns = rows_of({name: samples[name].to_numpy() for name in samples}, inside)
    if of_fixations:
        left_ms = elapsed_ms(columns["time_s"], np.repeat(end_s, counts))
        columns["duration_ms"] = np.minimum(columns["duration_ms"], left_ms)
    return pd.DataFrame(
        {"trial": np.repeat(trials.trial.to_numpy(), counts), **columns}, copy=False
    )


def trial_edges(samples: pd.DataFrame, count: int) -> NDArray[np.intp]:
    """The row at which each of ``count`` trials starts, and then the row after the last."""
    return np.searchsorted(samples["trial"].to_numpy(), np.arange(1, count + 2))


def choose_trials(trials: pd.DataFrame, min_gaze_ms: float) -> pd.DataFrame:
    """Add ``used`` and ``reason`` to a study's trials, which are in order of session and time.

    Their column ``barred`` has the reasons that do not depend on the filter.
    """
    reason = trials.barred.astype(object)
    short = (reason == "") & (trials.kept_ms < min_gaze_ms - SLACK_MS)
    reason[short] = [
        f"too little gaze: {int(ms)} ms kept, {min_gaze_ms:g} needed"
        for ms in trials.kept_ms[short]
    ]
    repeats = trials[reason == ""].duplicated(["subject", "question_id"])
    reason[repeats.index[repeats]] = REPEAT
    return trials.assign(used=reason == "", reason=reason.astype(str))
