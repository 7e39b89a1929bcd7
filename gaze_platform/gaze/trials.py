"""Cutting a session into trials, and choosing the trials that vote."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gaze_platform.gaze.blocks import rows_of
from gaze_platform.recordings.durations import elapsed_ms
from gaze_platform.schemas.ids import among

#: Durations are sums of floats: 18 samples of 1/90 s must count as 200 ms.
SLACK_MS = 1e-6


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


def excluded_by(trials: pd.DataFrame, exclusions: pd.DataFrame) -> pd.DataFrame:
    """Pairs of a ``line`` of ``exclusions``, with its ``reason``, and a ``row`` of ``trials``."""
    pairs = exclusions.assign(line=exclusions.index).merge(
        trials[["session", "question_id", "trial"]].assign(row=trials.index),
        on="session",
        suffixes=("_named", ""),
    )
    same_question = (pairs.question_id_named == "") | (pairs.question_id_named == pairs.question_id)
    same_trial = pairs.trial_named.fillna(pairs.trial) == pairs.trial
    return pairs.loc[same_question & same_trial, ["line", "row", "reason"]]


def choose_trials(
    trials: pd.DataFrame,
    known: Collection[str],
    min_gaze_ms: float,
    excluded: Mapping[int, str] | None = None,
    faults: Mapping[str, str] | None = None,
) -> pd.DataFrame:
    """Add ``used`` and ``reason`` to a study's trials, which are in order of session and time.

    ``known`` holds the ids of the study's questions. ``excluded`` has the reason for each row left
    out on purpose, and ``faults`` says why a known question has no regions.
    """
    notes = {row: f"excluded: {why or 'no reason given'}" for row, why in (excluded or {}).items()}
    unknown = ~among(trials.question_id, known)
    short = trials.kept_ms < min_gaze_ms - SLACK_MS
    reason = pd.Series("", trials.index, dtype=object)
    reason[short] = [
        f"too little gaze: {int(ms)} ms kept, {min_gaze_ms:g} needed"
        for ms in trials.kept_ms[short]
    ]
    reason.update(
        trials.question_id.map({q: f"no regions: {f}" for q, f in (faults or {}).items()})
    )
    reason.update(pd.Series(notes, dtype=object))
    reason[unknown] = "unknown question"
    repeats = trials[reason == ""].duplicated(["subject", "question_id"])
    reason[repeats.index[repeats]] = "repeat: an earlier trial of this subject and question is used"
    return trials.assign(used=reason == "", reason=reason.astype(str))
