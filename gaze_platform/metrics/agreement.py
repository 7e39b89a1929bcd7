"""Agreement with the ground truth and between subjects: of regions, and of a model's hits."""

import pandas as pd

from gaze_platform.gaze.voting import VIEW, GroundTruth
from gaze_platform.metrics.overlap import cohen_kappa, overlap

AGREEING_IOU = 0.5


def summarise_agreement(pairs: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """``questions``, ``agreement`` and ``kappa`` per group of an ``overlap`` with ``total``."""
    groups = pairs.assign(questions=1, agrees=pairs.iou >= AGREEING_IOU).groupby(by)
    sums = groups[["questions", "agrees", "total", "first", "second", "both"]].sum()
    return (
        sums[["questions"]]
        .assign(agreement=sums.agrees / sums.questions, kappa=cohen_kappa(sums))
        .reset_index()
    )


def region_agreement(ground: GroundTruth, region_counts: pd.Series) -> pd.DataFrame:
    """Each subject against the ground truth, which that subject helped to vote.

    ``region_counts`` has the number of regions by question id.
    """
    views = ground.viewers.loc[ground.viewers.question_id.isin(ground.truth.question_id), VIEW]
    pairs = overlap(views, ground.looked, ground.truth)
    return summarise_agreement(
        pairs.assign(total=pairs.question_id.map(region_counts)), ["subject"]
    )


def pair_agreement(ground: GroundTruth, region_counts: pd.Series) -> pd.DataFrame:
    """Each pair of subjects, ``subject`` and ``other``, on the questions that both saw.

    A question on which neither looked at any region is left out.
    """
    views, looked = ground.viewers[VIEW], ground.looked
    couples = views.merge(views.rename(columns={"subject": "other"}))
    couples = couples[couples.subject < couples.other]
    pairs = overlap(couples, looked, looked.rename(columns={"subject": "other"})).dropna()
    pairs = pairs.assign(total=pairs.question_id.map(region_counts))
    return summarise_agreement(pairs, ["subject", "other"])


def hit_agreement(ground: GroundTruth, chosen: pd.DataFrame, scores: pd.DataFrame) -> pd.DataFrame:
    """Whether one model's ``chosen`` regions hit against each subject as against the vote."""
    views = ground.viewers.loc[ground.viewers.question_id.isin(scores.question_id), VIEW]
    pairs = overlap(views, chosen, ground.looked)
    own = pairs.iou >= AGREEING_IOU
    voted = pairs.question_id.map(scores.set_index("question_id").iou) >= AGREEING_IOU
    hits = pairs[["subject"]].assign(
        iou=(own == voted).astype(float), total=1, first=own, second=voted, both=own & voted
    )
    return summarise_agreement(hits, ["subject"])
