"""The verdict: does a model know where people look on this image, beyond any image?"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gaze_platform.gaze.voting import MIN_SUBJECTS
from gaze_platform.metrics.baselines import baselines
from gaze_platform.metrics.blind import Blind
from gaze_platform.metrics.intervals import bootstrap
from gaze_platform.metrics.layout import Layout
from gaze_platform.metrics.leave_one_out import LeaveOneOut, VoteArrays, without_each
from gaze_platform.metrics.ranking import Order
from gaze_platform.metrics.scores import groups
from gaze_platform.progress import Track

#: One to hold out, and enough to vote.
MIN_JUDGES = MIN_SUBJECTS + 1
#: Means that are equal on paper may differ by this much, which must not count as a lead.
SLACK = 1e-9


class Ranking(NamedTuple):
    """How a model or a baseline orders the regions."""

    kind: str
    order: Order
    #: Per question, whether it is ranked at all.
    ranked: NDArray[np.bool_]


def rankings(layout: Layout, models: Mapping[str, NDArray[np.float64]]) -> dict[str, Ranking]:
    """Those of the models, by name, and then the baselines'. ``models`` has weights per slot."""
    return dict(each_ranking(layout, sorted(models.items())))


def each_ranking(
    layout: Layout, models: Iterable[tuple[str, NDArray[np.float64]]]
) -> Iterator[tuple[str, Ranking]]:
    """``rankings`` one at a time, so that they need not be in memory together."""
    for kind, named in (("model", models), ("baseline", baselines(layout).items())):
        for name, values in named:
            yield name, Ranking(kind, layout.order(values), ~np.isnan(values[layout.first]))


class Scores(NamedTuple):
    """Mean IoUs per question; NaN where a question is not judged, or a model does not rank it."""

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
    """A study's gaze, ready to judge rankings. ``blind`` is made of the same views."""

    arrays: VoteArrays
    blind: Blind
    min_votes: int | None = None

    @property
    def layout(self) -> Layout:
        return self.arrays.layout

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
            arrays, (self.arrays.subjects >= MIN_JUDGES) & arrays.has_truth(self.min_votes)
        )
        iou = {name: np.where(r.ranked, turns.top(r.order), np.nan) for name, r in ranked}
        # With no gaze on other images all regions tie in the blind map, which is then chance.
        prior = turns.top(self.layout.order(blind))
        return Scores(iou | {"people": turns.people()}, turns.chance(), prior)


@dataclass(frozen=True)
class Group:
    """The questions of one row of the verdict."""

    model: str
    kind: str
    answers: str
    answer_type: str
    questions: NDArray[np.intp]


def kinds(ranked: Mapping[str, Ranking]) -> dict[str, str]:
    """The kind of each name that is scored, in the order of the tables."""
    return {name: ranking.kind for name, ranking in ranked.items()} | {"people": "people"}


def summarise(scores: Scores, group: Group, layout: Layout) -> dict[str, object] | None:
    """A group's means, its gain and the gain's interval; None if it has no judged question."""
    values, scored = scores.of(group.model, group.questions)
    if not len(scored):
        return None
    estimate, low, high, images = bootstrap(values, layout.image[scored], gain)
    return {
        **{name: getattr(group, name) for name in ("model", "kind", "answers", "answer_type")},
        "questions": len(scored),
        **dict(zip(("iou", "chance", "prior"), values.mean(axis=1), strict=True)),
        "gain": estimate,
        "gain_low": np.maximum(low, -1),
        "gain_high": np.minimum(high, 1),
        "images": images,
        "better_than_blind": low > SLACK,
    }


def verdict_rows(
    scorer: RankingScorer,
    ranked: Mapping[str, Ranking],
    correct: Mapping[str, pd.Series],
    subjects: pd.Series,
    track: Track,
) -> list[dict[str, object]]:
    """The verdict per group. ``correct`` says per question whether each model answered right."""
    types = scorer.layout.questions.answer_type
    every = [
        Group(name, kind, *group)
        for name, kind in kinds(ranked).items()
        for group in groups(types, correct.get(name))
    ]
    scores = scorer.score(ranked.items())
    found = [(group, row) for group in every if (row := summarise(scores, group, scorer.layout))]
    least, most = np.full((2, len(found)), np.nan)
    for without in scorer.score_without_each(ranked, subjects, track) if found else ():
        parts = (without.of(group.model, group.questions)[0] for group, _ in found)
        gains = np.array([gain(*part.mean(axis=1)) if part.size else np.nan for part in parts])
        least, most = np.fmin(least, gains), np.fmax(most, gains)
    return [
        row | {"gain_left_out_min": low, "gain_left_out_max": high}
        for (_, row), low, high in zip(found, least, most, strict=True)
    ]


def comparison_rows(
    scorer: RankingScorer, ranked: Mapping[str, Ranking]
) -> list[dict[str, object]]:
    """Each model against everything after it. On common questions the floors cancel."""
    iou, kind = scorer.score(ranked.items()).iou, kinds(ranked)
    pairs = {(a, b): iou[a] - iou[b] for a, b in combinations(kind, 2) if kind[a] == "model"}
    pairs = {pair: apart for pair, apart in pairs.items() if not np.isnan(apart).all()}
    rows = []
    for (model, other), apart in pairs.items():
        common = ~np.isnan(apart)
        image = scorer.layout.image[common]
        difference, low, high, images = bootstrap(apart[common], image, family=len(pairs))
        rows.append(
            {
                "model": model,
                "other": other,
                "other_kind": kind[other],
                "questions": len(image),
                "images": images,
                "difference": difference,
                "difference_low": np.maximum(low, -1),
                "difference_high": np.minimum(high, 1),
                "better": model if low > SLACK else other if high < -SLACK else "",
            }
        )
    return rows
