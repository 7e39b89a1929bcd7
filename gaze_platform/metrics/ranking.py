"""Ranking regions, and the set that a model attends to. Regions that tie share their fate."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

#: Shares that differ by no more than this tie.
_SLACK = 1e-9


class Order(NamedTuple):
    """Each question's regions from the highest down, one question after another."""

    #: Per position in this order: the region's row in the input.
    rows: NDArray[np.intp]
    #: Per position: the first position that ties with it, and the one after the last.
    tie_start: NDArray[np.intp]
    tie_stop: NDArray[np.intp]


def order(shares: np.ndarray, question: NDArray[np.intp]) -> Order:
    """Sort by question, and then from the highest share down."""
    rows = np.lexsort((-shares, question))
    lower = np.diff(shares[rows], prepend=np.inf) < -_SLACK
    starts = np.flatnonzero(lower | (np.diff(question[rows], prepend=-1) != 0))
    sizes = np.diff(starts, append=len(rows))
    return Order(rows, starts.repeat(sizes), (starts + sizes).repeat(sizes))


def ranked(regions: pd.DataFrame, by: str) -> pd.DataFrame:
    """Each question's regions from the highest ``by`` down.

    A region's ``place`` is the number of regions above it, so those that tie have the same.
    """
    question = pd.factorize(regions.question_id)[0]
    rows, tie_start, _ = order(regions[by].to_numpy(float), question)
    return regions.iloc[rows].assign(place=tie_start - question[rows].searchsorted(question[rows]))


def attended(attention: pd.DataFrame, rule: str) -> pd.DataFrame:
    """The attended rows of one model's ``question_id``, ``region`` and ``weight``, ranked.

    They include all that tie with the last, and none of weight 0.
    """
    ordered = ranked(attention, "weight")
    weights = ordered.groupby("question_id", sort=False).weight
    kind, _, amount = rule.partition(":")
    if kind == "top":
        taken = ordered.place < int(amount)
    elif kind == "mass":
        before = weights.cumsum() - ordered.weight
        taken = (before < float(amount) - _SLACK) | (ordered.place == 0)
    else:
        taken = ordered.weight >= 1 / weights.transform("size") - _SLACK
    taken = taken.groupby([ordered.question_id, ordered.place], sort=False).transform("any")
    return ordered[taken & (ordered.weight > 0)]


def _without_noise(values: np.ndarray) -> np.ndarray:
    """Round to about 12 significant digits, so that sums which are equal on paper tie."""
    mantissa, exponent = np.frexp(np.asarray(values, dtype=float))
    return np.ldexp(np.rint(mantissa * 2.0**40), exponent - 40)


def _centred_ranks(values: np.ndarray) -> np.ndarray:
    """How many values are below each, less how many are above: twice its mean rank, about 0."""
    values = _without_noise(values)
    ordered = np.sort(values)
    return ordered.searchsorted(values) + ordered.searchsorted(values, "right") - float(len(values))


def spearman(attention: np.ndarray, gaze: np.ndarray) -> float:
    """Spearman's rank correlation; NaN if the gaze is constant.

    Constant attention gets 0: to leave it out would flatter a model that gives up on hard
    questions. SciPy's ``spearmanr`` is otherwise the same, but slow to import and to call.
    """
    a, b = _centred_ranks(attention), _centred_ranks(gaze)
    return float(a @ b / (np.sqrt((a @ a or 1) * (b @ b)) or np.nan))
