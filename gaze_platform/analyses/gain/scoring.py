"""Each ranking of the regions against the held-out subjects, and its gain over a blind guess."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gaze_platform.analyses.gain.leave_one_out import LeaveOneOut, VoteArrays, without_each
from gaze_platform.gaze.voting import MIN_SUBJECTS
from gaze_platform.metrics.blind import Blind
from gaze_platform.metrics.intervals import columns
from gaze_platform.metrics.ranking import Order
from gaze_platform.metrics.region_index import RegionIndex
from gaze_platform.metrics.scores import groups
from gaze_platform.progress import Track
from gaze_platform.settings import RESERVED_NAMES
from gaze_platform.stimuli.regions import Regions

#: One to hold out, and enough to vote.
MIN_VIEWERS = MIN_SUBJECTS + 1
#: Means that are equal on paper may differ by this much, which must not count as a lead.
SLACK = 1e-9


class Ranking(NamedTuple):
    """How a model or a baseline orders the regions."""

    order: Order
    #: Per question, whether it is ranked at all.
    ranked: NDArray[np.bool_]


def baselines(index: RegionIndex) -> dict[str, NDArray[np.float64]]:
    """A value per slot for each baseline, highest for the region that it chooses first."""
    areas = np.concatenate([regions.areas for regions in index.regions])[index.box]
    off_centre = np.concatenate([_off_centre(regions) for regions in index.regions])[index.box]
    by_size = {"largest": areas, "smallest": -areas}
    # A grid's cells have one size, so these two would be chance by another name.
    return ({} if index.grid else by_size) | {"central": -off_centre}


def _off_centre(regions: Regions) -> NDArray[np.float64]:
    centres = (regions.boxes[:, :2] + regions.boxes[:, 2:]) / 2
    return np.hypot(*(centres - [regions.width / 2, regions.height / 2]).T)


def each_ranking(
    index: RegionIndex, models: Iterable[tuple[str, NDArray[np.float64]]]
) -> Iterator[tuple[str, Ranking]]:
    """Those of the ``models``, which have weights per slot, and then the baselines'."""
    for name, values in chain(models, baselines(index).items()):
        yield name, Ranking(index.order(values), ~np.isnan(values[index.first]))


def kind_of(name: str) -> str:
    """No model may have the name of a baseline."""
    return "people" if name == "people" else "baseline" if name in RESERVED_NAMES else "model"


class Scores(NamedTuple):
    """Mean IoUs per question; NaN where a question has no turn, or a model does not rank it."""

    iou: dict[str, NDArray[np.float64]]
    chance: NDArray[np.float64]
    prior: NDArray[np.float64]

    def of(self, name: str, questions: NDArray[np.intp]) -> tuple[np.ndarray, NDArray[np.intp]]:
        """Rows of ``iou``, ``chance`` and ``prior`` for those of the questions that have them."""
        scored = questions[~np.isnan(self.iou[name][questions])]
        return np.stack([self.iou[name][scored], self.chance[scored], self.prior[scored]]), scored


def gain(iou: np.ndarray, chance: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """How far above the higher of the two floors."""
    return iou - np.maximum(chance, prior)


@dataclass(frozen=True)
class RankingScorer:
    """A study's gaze, ready to score rankings. ``blind`` is made of the same views."""

    arrays: VoteArrays
    blind: Blind
    min_votes: int | None = None

    def score(self, ranked: Iterable[tuple[str, Ranking]]) -> Scores:
        """Each ranking, and people, on each question."""
        return self._score(ranked, self.arrays, self.blind.weights)

    def score_without_each(
        self, ranked: Mapping[str, Ranking], subjects: pd.Series, track: Track
    ) -> Iterator[Scores]:
        """The same without each subject: their turns, their votes and their part of the blind map.

        ``subjects`` has each view's subject. A question keeps its place if two subjects are left;
        each is then the other's reference.
        """
        views = list(subjects.groupby(subjects).indices.values())
        reduced = zip(views, without_each(self.arrays, views), strict=True)
        for gone, arrays in track(reduced, "Leaving out each subject", len(views)):
            blind = self.blind.weights - self.blind.part(gone).weights
            yield self._score(ranked.items(), arrays, blind)

    def _score(
        self, ranked: Iterable[tuple[str, Ranking]], arrays: VoteArrays, blind: np.ndarray
    ) -> Scores:
        turns = LeaveOneOut(
            arrays, (self.arrays.subjects >= MIN_VIEWERS) & arrays.has_truth(self.min_votes)
        )
        iou = {name: np.where(r.ranked, turns.top(r.order), np.nan) for name, r in ranked}
        # With no gaze on other images all regions tie in the blind map, which is then chance.
        prior = turns.top(arrays.index.order(blind))
        return Scores(iou | {"people": turns.people()}, turns.chance(), prior)


def summarise(
    scores: Scores, name: str, questions: NDArray[np.intp], index: RegionIndex
) -> dict[str, object] | None:
    """The means on some questions, the gain and its interval; None if none of them has a score."""
    values, scored = scores.of(name, questions)
    if not len(scored):
        return None
    row = columns("gain", values, index.image[scored], (-1, 1), statistic=gain)
    row |= dict(zip(("iou", "chance", "prior"), values.mean(axis=1), strict=True))
    return row | {
        "model": name,
        "kind": kind_of(name),
        "better_than_blind": row["gain_low"] > SLACK,
    }


def gain_rows(
    scorer: RankingScorer,
    ranked: Mapping[str, Ranking],
    correct: Mapping[str, pd.Series],
    subjects: pd.Series,
    track: Track,
) -> list[dict[str, object]]:
    """The gain per group. ``correct`` says per question whether each model answered right."""
    scores, index = scorer.score(ranked.items()), scorer.arrays.index
    found = [
        (own, row | {"answers": answers, "answer_type": answer_type})
        for name in scores.iou
        for answers, answer_type, own in groups(index.questions.answer_type, correct.get(name))
        if (row := summarise(scores, name, own, index))
    ]
    least, most = np.full((2, len(found)), np.nan)
    for without in scorer.score_without_each(ranked, subjects, track) if found else ():
        parts = (without.of(str(row["model"]), own)[0] for own, row in found)
        gains = np.array([gain(*part.mean(axis=1)) if part.size else np.nan for part in parts])
        least, most = np.fmin(least, gains), np.fmax(most, gains)
    return [
        row | {"gain_left_out_min": low, "gain_left_out_max": high}
        for (_, row), low, high in zip(found, least, most, strict=True)
    ]


def comparison_rows(scorer: RankingScorer, ranked: Mapping[str, Ranking]) -> Iterator[object]:
    """Each model against everything after it. On common questions the floors cancel."""
    iou, image = scorer.score(ranked.items()).iou, scorer.arrays.index.image
    pairs = {(a, b): iou[a] - iou[b] for a, b in combinations(iou, 2) if kind_of(a) == "model"}
    pairs = {pair: apart for pair, apart in pairs.items() if not np.isnan(apart).all()}
    for (model, other), apart in pairs.items():
        common = ~np.isnan(apart)
        row = columns("difference", apart[common], image[common], (-1, 1), family=len(pairs))
        low, high = row["difference_low"], row["difference_high"]
        better = model if low > SLACK else other if high < -SLACK else ""
        yield row | {"model": model, "other": other, "other_kind": kind_of(other), "better": better}
