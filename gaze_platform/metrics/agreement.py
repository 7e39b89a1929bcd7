"""Agreement with the ground truth and between subjects: of regions, and of a model's hits."""

import numpy as np
import pandas as pd

from gaze_platform.gaze.voting import MIN_SUBJECTS, VIEW, GroundTruth
from gaze_platform.metrics.leave_one_out import LeaveOneOut, VoteArrays
from gaze_platform.metrics.overlap import cohen_kappa, overlap
from gaze_platform.schemas.dataframes import among

AGREEING_IOU = 0.5
_SUMS = ["questions", "agrees", "total", "first", "second", "both"]


def summarise_agreement(pairs: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """``questions``, ``agreement`` and ``kappa`` per group of an ``overlap`` with ``total``."""
    groups = pairs.assign(questions=1, agrees=pairs.iou >= AGREEING_IOU).groupby(by)
    return _from_sums(groups[_SUMS].sum())


def _from_sums(sums: pd.DataFrame) -> pd.DataFrame:
    figures = {"agreement": sums.agrees / sums.questions, "kappa": cohen_kappa(sums)}
    return sums[["questions"]].assign(**figures).reset_index()


def region_agreement(ground: GroundTruth, region_counts: pd.Series) -> pd.DataFrame:
    """Each subject against the ground truth, which that subject helped to vote.

    ``region_counts`` has the number of regions by question id.
    """
    views = ground.viewers.loc[among(ground.viewers.question_id, ground.truth.question_id), VIEW]
    pairs = overlap(views, ground.looked, ground.truth)
    return summarise_agreement(
        pairs.assign(total=pairs.question_id.map(region_counts)), ["subject"]
    )


def pair_agreement(ground: GroundTruth, region_counts: pd.Series) -> pd.DataFrame:
    """Each pair of subjects, ``subject`` and ``other``, on the questions that both saw.

    A question on which neither looked at any region is left out.
    """
    viewers = ground.viewers[VIEW].sort_values(VIEW, ignore_index=True)
    number, names = pd.factorize(viewers.subject, sort=True)
    looks = ground.looked.merge(viewers.reset_index(names="view"))
    view, region = looks.view.to_numpy(int), looks.region.to_numpy(int)
    looks_of, counts = looks.groupby("question_id").indices, region_counts.to_dict()
    sums = np.zeros((len(names) ** 2, len(_SUMS)), np.int32)
    for question_id, views in viewers.groupby("question_id").indices.items():
        if len(views) > 1 and question_id in looks_of:
            own = looks_of[question_id]
            looked = np.zeros((len(views), counts[question_id]), np.float32)
            looked[view[own] - views[0], region[own]] = 1
            a, b, figures = _pairs(looked)
            sums[number[views][a] * len(names) + number[views][b]] += figures
    found = np.flatnonzero(sums[:, 0])
    pairs = pd.MultiIndex([names, names], np.divmod(found, len(names)), names=["subject", "other"])
    return _from_sums(pd.DataFrame(sums[found], pairs, _SUMS, dtype=int))


def _pairs(looked: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For one question's subjects by regions: each pair's two rows, and its part of the sums."""
    shared = (looked @ looked.T).astype(np.int32)
    size = shared.diagonal()
    a, b = np.nonzero(np.triu(size[:, None] + size, 1))
    both, ones = shared[a, b], np.ones(len(a), np.int32)
    agrees = both / (size[a] + size[b] - both) >= AGREEING_IOU
    return a, b, np.column_stack([ones, agrees, ones * looked.shape[1], size[a], size[b], both])


def held_out_agreement(arrays: VoteArrays, subjects: pd.Series) -> pd.DataFrame:
    """Each subject against what more than half of the others looked at, with the mean ``iou``.

    ``subjects`` names the subject of each view. Only a turn with two empty sets is left out.
    """
    turns = LeaveOneOut(arrays, arrays.subjects >= MIN_SUBJECTS)
    pairs = pd.DataFrame(
        {
            "subject": subjects.array,
            "total": arrays.layout.counts[arrays.question],
            "first": arrays.size,
            "second": turns.reference,
            "both": turns.shared,
        }
    )
    either = arrays.size + turns.reference - turns.shared
    pairs = pairs.assign(iou=pairs.both / either)
    pairs = pairs[(arrays.subjects[arrays.question] >= MIN_SUBJECTS) & (either > 0)]
    mean_iou = pairs.groupby("subject", as_index=False).iou.mean()
    return mean_iou.merge(summarise_agreement(pairs, ["subject"]))


def krippendorff_alpha(yes: np.ndarray, raters: np.ndarray) -> float:
    """Alpha for yes-or-no ratings, from each unit's yeses and its two or more raters."""
    ratings, yeses = int(raters.sum()), int(yes.sum())
    apart = (yes * (raters - yes) / (raters - 1)).sum()
    return float(1 - (ratings - 1) * apart / (yeses * (ratings - yeses) or np.nan))


def reliability_rows(arrays: VoteArrays, subjects: pd.Series) -> list[tuple[str, int, int, float]]:
    """Per answer type: its questions, subjects and alpha. A unit is one region of one question."""
    layout, rows = arrays.layout, []
    types = layout.questions.answer_type.to_numpy(object)
    for answer_type in ["all", *sorted(set(types) - {"", "all"})]:
        chosen = (arrays.subjects >= MIN_SUBJECTS) & (
            (types == answer_type) | (answer_type == "all")
        )
        if chosen.any():
            units = chosen[layout.question]
            alpha = krippendorff_alpha(arrays.votes[units], arrays.subjects[layout.question[units]])
            raters = subjects[chosen[arrays.question]].nunique()
            rows.append((answer_type, int(chosen.sum()), raters, alpha))
    return rows


def hit_agreement(ground: GroundTruth, chosen: pd.DataFrame, scores: pd.DataFrame) -> pd.DataFrame:
    """Whether one model's ``chosen`` regions hit against each subject as against the vote."""
    views = ground.viewers.loc[among(ground.viewers.question_id, scores.question_id), VIEW]
    pairs = overlap(views, chosen, ground.looked)
    own = pairs.iou >= AGREEING_IOU
    voted = pairs.question_id.map(scores.set_index("question_id").iou) >= AGREEING_IOU
    hits = pairs[["subject"]].assign(
        iou=(own == voted).astype(float), total=1, first=own, second=voted, both=own & voted
    )
    return summarise_agreement(hits, ["subject"])
