"""Cutting a session into trials, and choosing the trials that vote."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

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
    counts = np.maximum(stop - first, 0)
    rows = np.arange(counts.sum()) + np.repeat(first - (np.cumsum(counts) - counts), counts)
    columns = {name: samples[name].to_numpy()[rows] for name in samples}
    if of_fixations:
        left_ms = (np.repeat(end_s, counts) - columns["time_s"]) * 1000
        columns["duration_ms"] = np.minimum(columns["duration_ms"], left_ms)
    return pd.DataFrame(
        {"trial": np.repeat(trials.trial.to_numpy(), counts), **columns}, copy=False
    )


def excluded_by(trials: pd.DataFrame, exclusions: pd.DataFrame) -> pd.DataFrame:
    """Pairs of a row of ``exclusions`` (``line``, with ``reason``) and one of ``trials`` (``row``)."""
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
    unknown = ~trials.question_id.isin(known)
    short = trials.kept_ms < min_gaze_ms - SLACK_MS
    reason = pd.Series("", trials.index, dtype=object)
    reason[short] = [
        f"too little gaze: {ms:.0f} ms kept, {min_gaze_ms:g} needed" for ms in trials.kept_ms[short]
    ]
    reason.update(
        trials.question_id.map({q: f"no regions: {f}" for q, f in (faults or {}).items()})
    )
    reason.update(pd.Series(notes, dtype=object))
    reason[unknown] = "unknown question"
    repeats = trials[reason == ""].duplicated(["subject", "question_id"])
    reason[repeats.index[repeats]] = "repeat: an earlier trial of this subject and question is used"
    return trials.assign(used=reason == "", reason=reason.astype(str))
