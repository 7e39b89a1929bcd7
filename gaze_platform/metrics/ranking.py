"""Ranking regions, and the set that a model attends to."""

import numpy as np
import pandas as pd

_SLACK = 1e-9


def without_noise(values: np.ndarray) -> np.ndarray:
    """Round to about 12 significant digits, so that sums which are equal on paper tie."""
    mantissa, exponent = np.frexp(np.asarray(values, dtype=float))
    return np.ldexp(np.rint(mantissa * 2.0**40), exponent - 40)


def ranked(regions: pd.DataFrame, by: str) -> pd.DataFrame:
    """Each question's regions from the highest ``by`` down, with their ``place`` from 0.

    Ties go to the lowest number.
    """
    question = pd.factorize(regions.question_id)[0]
    ordered = regions.iloc[np.lexsort((regions.region, -without_noise(regions[by]), question))]
    return ordered.assign(place=ordered.groupby("question_id", sort=False).cumcount())


def attended(attention: pd.DataFrame, rule: str) -> pd.DataFrame:
    """The attended rows of one model's ``question_id``, ``region`` and ``weight``, ranked."""
    ordered = ranked(attention, "weight")
    weights = ordered.groupby("question_id", sort=False).weight
    kind, _, amount = rule.partition(":")
    if kind == "top":
        return ordered[ordered.place < int(amount)]
    if kind == "mass":
        before = weights.cumsum() - ordered.weight
        return ordered[(before < float(amount) - _SLACK) | (ordered.place == 0)]
    return ordered[ordered.weight >= 1 / weights.transform("size") - _SLACK]


def _centred_ranks(values: np.ndarray) -> np.ndarray:
    """How many values are below each, less how many are above: twice its mean rank, about 0."""
    values = without_noise(values)
    ordered = np.sort(values)
    return ordered.searchsorted(values) + ordered.searchsorted(values, "right") - float(len(values))


def spearman(first: np.ndarray, second: np.ndarray) -> float:
    """Spearman's rank correlation; NaN if either side is constant.

    SciPy's gives the same, but ``scipy.stats`` is slow to import and to call.
    """
    a, b = _centred_ranks(first), _centred_ranks(second)
    return float(a @ b / (np.sqrt((a @ a) * (b @ b)) or np.nan))
