"""Cutting a session into trials, and choosing the trials that vote."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gaze_platform.recordings.sessions import elapsed_ms

#: Durations are sums of floats: 18 samples of 1/90 s must count as 200 ms.
SLACK_MS = 1e-6
REPEAT = "repeat: an earlier trial of this subject and question is used"


class TrialRows(NamedTuple):
    """Where consecutive trials lie among a session's samples: from ``first[i]`` up to ``stop[i]``.

    The rows between one trial's ``stop`` and the next one's ``first`` belong to no trial.
    """

    first: NDArray[np.intp]
    stop: NDArray[np.intp]

    @property
    def sizes(self) -> NDArray[np.intp]:
        return self.stop - self.first

    @property
    def span(self) -> slice:
        """The rows from the start of the first trial to the end of the last."""
        return slice(self.first[0], self.stop[-1])

    def part(self, trials: slice) -> "TrialRows":
        return TrialRows(self.first[trials], self.stop[trials])

    def per_sample(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """For each row of ``span``, the value of its trial; NaN between trials."""
        padded = np.full(2 * len(values) - 1, np.nan)
        padded[::2] = values
        return padded.repeat(np.diff(np.column_stack(self).ravel()))

    def counts(self, chosen: NDArray[np.bool_]) -> NDArray[np.intp]:
        """The number of chosen samples in each trial."""
        rows = np.flatnonzero(chosen)
        return rows.searchsorted(self.stop) - rows.searchsorted(self.first)


def trial_rows(samples: pd.DataFrame, trials: pd.DataFrame) -> TrialRows:
    """Find each trial's samples. A sample on the edge of two trials goes to the later one."""
    time_s = samples["time_s"].to_numpy()
    first = time_s.searchsorted(trials["start_s"].to_numpy())
    stop = time_s.searchsorted(trials["end_s"].to_numpy(), "right")
    return TrialRows(first, np.minimum(stop, np.append(first[1:], len(time_s))))


def covered(first: NDArray[np.intp], stop: NDArray[np.intp], length: int) -> NDArray[np.bool_]:
    """Whether each of ``length`` rows lies in one of the runs from ``first`` up to ``stop``."""
    lengths = np.diff(np.column_stack([first, stop]).ravel(), prepend=0, append=length)
    return np.repeat(np.arange(len(lengths)) % 2 == 1, lengths)


def cut_into_trials(
    samples: pd.DataFrame, trials: pd.DataFrame, of_fixations: bool
) -> pd.DataFrame:
    """The samples that fall in a trial, each with its ``trial``."""
    rows = trial_rows(samples, trials)
    inside = covered(*rows, len(samples))
    columns = {name: samples[name].to_numpy()[inside] for name in samples}
    return with_trial_numbers(columns, trials, rows.sizes, of_fixations)


def with_trial_numbers(
    columns: dict[str, np.ndarray],
    trials: pd.DataFrame,
    counts: NDArray[np.intp],
    of_fixations: bool,
) -> pd.DataFrame:
    """A table of samples, of which ``counts[i]`` belong to trial i + 1.

    A fixation that outlasts its trial is shortened to end with it.
    """
    columns = {"trial": np.arange(1, len(trials) + 1).repeat(counts), **columns}
    if of_fixations:
        left_ms = elapsed_ms(columns["time_s"], trials["end_s"].to_numpy().repeat(counts))
        columns["duration_ms"] = np.minimum(columns["duration_ms"], left_ms)
    return pd.DataFrame(columns, copy=False)


def trial_edges(samples: pd.DataFrame, count: int) -> NDArray[np.intp]:
    """The row at which each of ``count`` trials starts, and then the row after the last."""
    return np.searchsorted(samples["trial"].to_numpy(), np.arange(1, count + 2))


def choose_trials(trials: pd.DataFrame, min_gaze_ms: float) -> pd.DataFrame:
    """Add ``used`` and ``reason`` to a study's trials, which are in order of session and time.

    Their column ``unusable_because`` comes from ``unusable_trials``.
    """
    reason = trials.unusable_because.astype(object)
    short = (reason == "") & (trials.kept_ms < min_gaze_ms - SLACK_MS)
    reason[short] = [
        f"too little gaze: {int(ms)} ms kept, {min_gaze_ms:g} needed"
        for ms in trials.kept_ms[short]
    ]
    repeats = trials[reason == ""].duplicated(["subject", "question_id"])
    reason[repeats.index[repeats]] = REPEAT
    return trials.assign(used=reason == "", reason=reason.astype(str))
