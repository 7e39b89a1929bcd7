"""From each subject's time on regions to the ground truth that most of them share."""

from dataclasses import dataclass

import pandas as pd

from gaze_platform.gaze.trials import SLACK_MS
from gaze_platform.recordings.info import POOLED
from gaze_platform.schemas.dataframes import among
from gaze_platform.settings.method import Method

MIN_SUBJECTS = 2
VIEW = ["question_id", "subject"]
REGION = ["question_id", "region"]


@dataclass(frozen=True)
class GroundTruth:
    """Who saw each question, what they looked at, and the vote."""

    #: One row per used trial: question_id, subject, session, trial, kept_ms.
    viewers: pd.DataFrame
    #: One row per used trial and region that got time: question_id, subject, region, dwell_ms,
    #: share (of the trial's kept time) and looked (whether the dwell was long enough).
    looks: pd.DataFrame
    #: One row per region in a ground truth: question_id, region, votes, subjects, relevance.
    truth: pd.DataFrame

    @property
    def looked(self) -> pd.DataFrame:
        """The regions that each subject looked at: question_id, subject, region."""
        return self.looks.loc[self.looks.looked, [*VIEW, "region"]]


def vote(trials: pd.DataFrame, dwell: pd.DataFrame, method: Method) -> GroundTruth:
    """Vote with the ``used`` trials. ``dwell`` is ``quantize``'s table with a ``session``."""
    viewers = trials.loc[trials.used, [*VIEW, "session", "trial", "kept_ms"]].reset_index(drop=True)
    timed = dwell[dwell.dwell_ms > 0]
    looks = (
        timed.groupby(["session", "trial", "region"], as_index=False, sort=False)
        .dwell_ms.sum()
        .merge(viewers, on=["session", "trial"], validate="many_to_one")
    )
    looks = looks[[*VIEW, "region", "dwell_ms"]].assign(
        share=looks.dwell_ms / looks.kept_ms,
        looked=looks.dwell_ms >= method.min_dwell_ms - SLACK_MS,
    )
    tally = looks.groupby(REGION, as_index=False)[["looked", "share"]].sum()
    subjects = tally.question_id.map(viewers.question_id.value_counts()).astype(int)
    tally = tally[REGION].assign(
        votes=tally.looked.astype(int), subjects=subjects, relevance=tally.share / subjects
    )
    needed = method.min_votes or subjects // 2 + 1
    truth = tally[(subjects >= MIN_SUBJECTS) & (tally.votes >= needed)]
    return GroundTruth(viewers, looks, truth.reset_index(drop=True))


def consensus(ground: GroundTruth, dwell: pd.DataFrame) -> pd.DataFrame:
    """Per question with a ground truth: its size, and the mean number of samples inside it."""
    inside = (
        dwell.merge(ground.viewers, on=["session", "trial"])
        .merge(ground.truth[REGION], on=REGION)
        .drop_duplicates(["session", "trial", "patch"])
    )
    table = ground.truth.groupby("question_id").agg(
        subjects=("subjects", "first"), regions=("region", "size")
    )
    samples = inside.groupby("question_id").samples.sum()
    return table.assign(samples=samples / table.subjects).reset_index()


def why_no_truth(ground: GroundTruth, question_ids: pd.Series) -> pd.Series:
    """For each question, why it has no ground truth to score against; empty if it has one."""
    subjects = question_ids.map(ground.viewers.question_id.value_counts()).fillna(0)
    reason = pd.Series("", question_ids.index, dtype=object)
    reason[~among(question_ids, ground.truth.question_id)] = (
        "empty ground truth: no region has enough votes"
    )
    reason[subjects < MIN_SUBJECTS] = "no ground truth: only one subject has a used trial"
    if set(ground.viewers.subject) == {POOLED}:
        reason[:] = "no ground truth: pooled gaze has no single subjects to vote"
    reason[subjects == 0] = "no ground truth: no subject has a used trial"
    return reason
