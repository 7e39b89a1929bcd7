"""Scores with no threshold over regions, and the mean of each score beside the blind map's."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import entr

from gaze_platform.analyses.pixel_scores.on_pixels import Scores, score_table
from gaze_platform.gaze.voting import VIEW, GroundTruth
from gaze_platform.metrics.blind import Blind, BlindReader
from gaze_platform.metrics.intervals import columns
from gaze_platform.metrics.ranking import spearman
from gaze_platform.metrics.region_index import RegionIndex
from gaze_platform.metrics.study_gaze import StudyGaze
from gaze_platform.settings.method import Quantize

#: What each score can be, and so where its interval ends at the latest.
_RANGES = {
    "rank_correlation": (-1, 1),
    "mass_on_truth": (0, 1),
    "entropy_bits": (0, np.inf),
    "nss": (-np.inf, np.inf),
    "auc": (0, 1),
    "shuffled_auc": (0, 1),
    "cc": (-1, 1),
    "kl": (0, np.inf),
    "sim": (0, 1),
    "rank_correlation_14": (-1, 1),
}


def _on_regions(weights: np.ndarray, relevance: np.ndarray, in_truth: np.ndarray) -> Scores:
    total = weights.sum()
    shares = weights / (total or 1)
    return {
        "rank_correlation": spearman(shares, relevance),
        "mass_on_truth": shares[in_truth].sum(),
        "entropy_bits": entr(shares).sum() / np.log(2) if total else np.nan,
    }


def region_scores(weights: np.ndarray, ground: GroundTruth, index: RegionIndex) -> pd.DataFrame:
    """Of weights per slot, on each question with a ground truth on which they are not NaN."""
    relevance = np.bincount(index.slots(ground.looks), ground.looks.share, len(index.region))
    in_truth = np.zeros(len(index.region), bool)
    in_truth[index.slots(ground.truth)] = True
    scores = {}
    for question in np.unique(index.question[in_truth & ~np.isnan(weights)]).tolist():
        slots = index.slots_of(question)
        scores[question] = _on_regions(weights[slots], relevance[slots], in_truth[slots])
    return score_table(scores, index)


def blind_region_scores(ground: GroundTruth, gaze: StudyGaze, rule: Quantize) -> pd.DataFrame:
    """Of the blind map, on the images that have one."""
    index, question = gaze.index, gaze.index.ids.get_indexer(gaze.used.question_id)
    weights = Blind(BlindReader(index, rule), gaze.cell_times, question).weights
    has_map = (np.bincount(index.question, weights) > 0)[index.question]
    return region_scores(np.where(has_map, weights, np.nan), ground, index)


def people_region_scores(ground: GroundTruth, index: RegionIndex) -> pd.DataFrame:
    """Each subject's time on the regions as attention, against the other subjects.

    Their ground truth is what more than half of them looked at. A turn without one is skipped.
    """
    viewers = ground.viewers[VIEW].sort_values(VIEW)
    looks = ground.looks.merge(viewers.assign(turn=viewers.groupby("question_id").cumcount()))
    turn, region, share, looked = (
        looks[name].to_numpy() for name in ("turn", "region", "share", "looked")
    )
    rows_of, subjects = looks.groupby("question_id").indices, viewers.question_id.value_counts()
    scores: dict[int, Scores] = {}
    for key in ground.truth.question_id.unique():
        question, rows = index.ids.get_loc(key), rows_of[key]
        shares, votes = np.zeros((2, subjects[key], index.counts[question]))
        shares[turn[rows], region[rows]], votes[turn[rows], region[rows]] = (
            share[rows],
            looked[rows],
        )
        others = (shares.sum(axis=0) - shares).round(12)
        truths = votes.sum(axis=0) - votes > (len(votes) - 1) / 2
        turns = [_on_regions(*t) for t in zip(shares, others, truths, strict=True) if t[2].any()]
        scores[question] = {name: _mean([t[name] for t in turns]) for name in (turns or [{}])[0]}
    return score_table(scores, index)


def _mean(values: list[float] | NDArray[np.float64]) -> float:
    return np.nan if np.isnan(values).all() else float(np.nanmean(values))


def mean_rows(
    scores: pd.DataFrame, blind: pd.DataFrame, index: RegionIndex
) -> Iterator[dict[str, object]]:
    """Each ``model``'s mean of each of its ``scores``, on the questions that define it."""
    floors = blind.set_index("question_id").reindex(columns=list(_RANGES))
    for model, rows in scores.groupby("model", sort=False):
        for score, ends in _RANGES.items():
            if score not in rows or (scored := rows.dropna(subset=score)).empty:
                continue
            image = index.image[index.ids.get_indexer(scored.question_id)]
            prior = floors[score].reindex(scored.question_id).mean()
            row = columns("mean", scored[score].to_numpy(), image, ends)
            yield row | {"model": model, "score": score, "prior": prior}
