"""Agreement with the ground truth and between subjects: of regions, and of a model's hits."""

from math import ceil

import numpy as np
import pandas as pd

from gaze_platform.gaze.voting import VIEW, GroundTruth
from gaze_platform.schemas.dataframes import among

AGREEING_IOU = 0.5
#: Pairs are formed within groups of at most so many subjects, since they grow with the square.
MOST_PAIRED = 200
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

    A question on which neither looked at any region is left out. Subjects are put into groups in
    order of their first question, which keeps together those who saw the same ones.
    """
    viewers = ground.viewers[VIEW].sort_values(VIEW, ignore_index=True)
    looks = ground.looked.merge(viewers.reset_index(names="view"))
    place, subjects = pd.factorize(viewers.subject)
    group = place * ceil(len(subjects) / MOST_PAIRED) // max(len(subjects), 1)
    of_look = group[looks.view.to_numpy(int)]
    tables = [
        _within(viewers[group == number], looks[of_look == number], region_counts)
        for number in range(group.max(initial=0) + 1)
    ]
    return pd.concat(tables).sort_values(["subject", "other"], ignore_index=True)


def _within(viewers: pd.DataFrame, looks: pd.DataFrame, region_counts: pd.Series) -> pd.DataFrame:
    number, names = pd.factorize(viewers.subject, sort=True)
    view, region = viewers.index.get_indexer(looks.view), looks.region.to_numpy(int)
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


def overlap(units: pd.DataFrame, first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    """Add the sizes ``first``, ``second`` and ``both``, and ``iou``, to each row of ``units``.

    Each set is a table of ``region`` and some of the columns of ``units``. The IoU of two empty
    sets is NaN.
    """
    keys = list(units.columns)
    result = units.reset_index(drop=True)
    numbered = result.assign(unit=result.index)
    members = []
    for regions in (first, second):
        shared = [key for key in keys if key in regions]
        members.append(numbered.merge(regions[[*shared, "region"]], on=shared)[["unit", "region"]])
    members.append(members[0].merge(members[1]))
    a, b, both = (np.bincount(m.unit.to_numpy(int), minlength=len(result)) for m in members)
    result = result.assign(first=a, second=b, both=both)
    return result.assign(iou=result.both / (result["first"] + result.second - result.both))


def cohen_kappa(counts: pd.DataFrame) -> pd.Series:
    """Kappa of two yes-or-no raters per row; NaN where chance alone gives full agreement.

    ``total`` counts the items, ``first`` and ``second`` each rater's yeses, ``both`` the shared.
    """
    total, a, b, both = (counts[n].astype(float) for n in ("total", "first", "second", "both"))
    expected_apart = a * (total - b) + b * (total - a)
    return 1 - total * (a + b - 2 * both) / expected_apart.where(expected_apart > 0)
