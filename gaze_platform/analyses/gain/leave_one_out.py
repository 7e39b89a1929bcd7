"""Holding each subject out in turn, against what more than half of the others looked at.

No turn's reference is ever built. It is the regions with enough votes, less those on which the
held-out subject cast the deciding vote, so all turns together cost as much as the looks.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from math import comb

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gaze_platform.gaze.voting import MIN_SUBJECTS, VIEW, GroundTruth
from gaze_platform.metrics.agreement import summarise_agreement
from gaze_platform.metrics.lattice import Numbers
from gaze_platform.metrics.ranking import Order
from gaze_platform.metrics.region_index import RegionIndex


@dataclass(frozen=True)
class VoteArrays:
    """Who looked at what. A *view* is one used trial, and a *look* is one region of a view."""

    index: RegionIndex
    #: Per question, its subjects; per slot, its votes.
    subjects: Numbers
    votes: Numbers
    #: Per view: its question, how many regions were looked at, and how many views it stands for.
    question: Numbers
    size: Numbers
    weight: Numbers
    #: Per look: its view and its slot.
    view: Numbers
    slot: Numbers

    @property
    def needed(self) -> Numbers:
        """Per slot, the votes that are more than half of all subjects but one."""
        return ((self.subjects - 1) // 2 + 1)[self.index.question]

    def has_truth(self, min_votes: int | None) -> NDArray[np.bool_]:
        """Per question, whether any region has the votes for its ground truth."""
        most = np.maximum.reduceat(self.votes, self.index.first)
        return most >= (min_votes or self.subjects // 2 + 1)


def vote_arrays(ground: GroundTruth, index: RegionIndex) -> VoteArrays:
    """The study's looks as arrays. Its views are the rows of ``ground.viewers``."""
    question = index.ids.get_indexer(ground.viewers.question_id)
    looks = ground.looked.merge(ground.viewers[VIEW].assign(view=np.arange(len(question))))
    return vote_arrays_from_looks(
        index, question, looks.view.to_numpy(np.intp), looks.region.to_numpy(np.intp)
    )


def vote_arrays_from_looks(
    index: RegionIndex, question: Numbers, view: Numbers, region: Numbers
) -> VoteArrays:
    """From each view's question, and each look's view and region."""
    slot = index.first[question[view]] + region
    return VoteArrays(
        index,
        subjects=np.bincount(question, minlength=len(index)),
        votes=np.bincount(slot, minlength=len(index.question)),
        question=question,
        size=np.bincount(view, minlength=len(question)),
        weight=np.ones_like(question),
        view=view,
        slot=slot,
    )


def without_each(arrays: VoteArrays, groups: list[Numbers]) -> Iterator[VoteArrays]:
    """The votes without each group of views. A group has at most one view of a question.

    Those that score alike are merged first, so the work for each does not grow with the subjects.
    """
    margin = (arrays.votes - arrays.needed)[arrays.slot]
    kind = _kinds(arrays, margin)
    first = np.unique(kind, return_index=True)[1]
    matters = (first[kind[arrays.view]] == arrays.view) & (margin >= -1)
    views = arrays.question[first], arrays.size[first]
    looks = kind[arrays.view[matters]], arrays.slot[matters]
    weight = np.bincount(kind)
    slots_of = np.split(arrays.slot[np.argsort(arrays.view)], np.cumsum(arrays.size)[:-1])
    for gone in groups:
        slots = np.concatenate([slots_of[view] for view in gone.tolist()])
        yield VoteArrays(
            arrays.index,
            _less(arrays.subjects, arrays.question[gone]),
            _less(arrays.votes, slots),
            *views,
            _less(weight, kind[gone]),
            *looks,
        )


def _less(counts: Numbers, places: Numbers) -> Numbers:
    return counts - np.bincount(places, minlength=len(counts))


def _kinds(arrays: VoteArrays, margin: Numbers) -> Numbers:
    """Number the views alike that differ only in regions which two votes cannot turn."""
    close: dict[int, set[int]] = defaultdict(set)
    near = np.abs(margin) <= 1
    for view, slot in zip(arrays.view[near].tolist(), arrays.slot[near].tolist(), strict=True):
        close[view].add(slot)
    safe = np.bincount(arrays.view[margin > 1], minlength=len(arrays.size))
    traits = zip(arrays.question.tolist(), arrays.size.tolist(), safe.tolist(), strict=True)
    keys = [(*own, *sorted(close.get(view, ()))) for view, own in enumerate(traits)]
    return pd.factorize(pd.Series(keys))[0]


@lru_cache(maxsize=1 << 16)
def expected_iou(tied: int, drawn: int, wanted: int, sure: int, sizes: int) -> float:
    """The mean IoU of a set with a reference, over all ways to draw its last regions.

    ``drawn`` regions are drawn from ``tied`` ones, of which ``wanted`` are in the reference. The
    two sets have ``sure`` other regions in common, and their ``sizes`` add up to so many.
    """
    ways = comb(tied, drawn)
    total = 0.0
    for lucky in range(min(drawn, wanted) + 1):
        share = comb(wanted, lucky) * comb(tied - wanted, drawn - lucky) / ways
        total += share * (sure + lucky) / (sizes - sure - lucky)
    return total


def _expected_ious(*arguments: Numbers) -> NDArray[np.float64]:
    """``expected_iou`` of arrays. Few of their cases differ."""
    shape = [int(values.max(initial=0)) + 1 for values in arguments]
    case, cases = pd.factorize(np.ravel_multi_index(arguments, shape))
    expected = map(expected_iou, *(axis.tolist() for axis in np.unravel_index(cases, shape)))
    return np.fromiter(expected, float, len(cases))[case]


class LeaveOneOut:
    """Each view against the other subjects. Scores are per question, NaN where it has no turn.

    A turn counts if its question is ``wanted`` and neither of its two sets is empty.
    """

    def __init__(self, arrays: VoteArrays, wanted: NDArray[np.bool_]) -> None:
        self._arrays, index = arrays, arrays.index
        margin = arrays.votes - arrays.needed
        self._voted = np.flatnonzero(margin >= 0)
        deciding = margin[arrays.slot] == 0
        self._deciding = arrays.view[deciding], arrays.slot[deciding]
        voted = np.bincount(index.question[self._voted], minlength=len(index))
        #: Per view: the size of its reference, and how much of that the subject looked at.
        self.reference = voted[arrays.question] - self._per_view(arrays.view[deciding])
        self.shared = self._per_view(arrays.view[margin[arrays.slot] > 0])
        filled = (arrays.size > 0) & (self.reference > 0) & (arrays.weight > 0)
        self._counted = np.flatnonzero(filled & wanted[arrays.question])
        self._question, self._size, self._weight, self._reference = (
            values[self._counted]
            for values in (arrays.question, arrays.size, arrays.weight, self.reference)
        )
        turns = np.bincount(self._question, self._weight, len(index))
        self._turns = np.where(turns > 0, turns, np.nan)

    def _per_view(self, views: Numbers) -> Numbers:
        return np.bincount(views, minlength=len(self._arrays.size))

    def _mean(self, scores: np.ndarray) -> NDArray[np.float64]:
        return np.bincount(self._question, scores * self._weight, len(self._turns)) / self._turns

    def people(self) -> NDArray[np.float64]:
        """The IoU of the held-out subject's own regions."""
        both = self.shared[self._counted]
        return self._mean(both / (self._size + self._reference - both))

    def chance(self) -> NDArray[np.float64]:
        """The expected IoU of as many regions, chosen at random."""
        regions, size = self._arrays.index.counts[self._question], self._size
        sure, sizes = np.zeros_like(size), size + self._reference
        return self._mean(_expected_ious(regions, size, self._reference, sure, sizes))

    def top(self, order: Order) -> NDArray[np.float64]:
        """The IoU of as many regions from the top of a ranking, over all orders of its ties."""
        arrays, (view, slot) = self._arrays, self._deciding
        position = np.empty_like(order.rows)
        position[order.rows] = np.arange(len(position))
        voted_before = np.zeros(len(position) + 1, np.intp)
        voted_before[position[self._voted] + 1] = 1
        voted_before.cumsum(out=voted_before)
        first = arrays.index.first[arrays.question]
        last = first + np.maximum(arrays.size - 1, 0)

        def in_reference(stop: Numbers) -> Numbers:
            """Per turn, how many regions of its reference stand before its view's ``stop``."""
            decided = self._per_view(view[position[slot] < stop[view]])
            return (voted_before[stop] - voted_before[first] - decided)[self._counted]

        start, stop = order.tie_start[last], order.tie_stop[last]
        tied, drawn = (stop - start)[self._counted], (last + 1 - start)[self._counted]
        sure, both, sizes = in_reference(start), in_reference(stop), self._size + self._reference
        ious, cut = np.empty(len(sizes)), drawn < tied
        np.divide(both, sizes - both, out=ious, where=~cut)
        ious[cut] = _expected_ious(*(v[cut] for v in (tied, drawn, both - sure, sure, sizes)))
        return self._mean(ious)


def held_out_agreement(arrays: VoteArrays, subjects: pd.Series) -> pd.DataFrame:
    """Each subject against what more than half of the others looked at, with the mean ``iou``.

    ``subjects`` names the subject of each view. Only a turn with two empty sets is left out.
    """
    turns = LeaveOneOut(arrays, arrays.subjects >= MIN_SUBJECTS)
    pairs = pd.DataFrame(
        {
            "subject": subjects.array,
            "total": arrays.index.counts[arrays.question],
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
    index, rows = arrays.index, []
    types = index.questions.answer_type.to_numpy(object)
    for answer_type in ["all", *sorted(set(types) - {"", "all"})]:
        chosen = (arrays.subjects >= MIN_SUBJECTS) & (
            (types == answer_type) | (answer_type == "all")
        )
        if chosen.any():
            units = chosen[index.question]
            alpha = krippendorff_alpha(arrays.votes[units], arrays.subjects[index.question[units]])
            raters = subjects[chosen[arrays.question]].nunique()
            rows.append((answer_type, int(chosen.sum()), raters, alpha))
    return rows
