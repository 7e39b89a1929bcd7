"""Attention sinks: a few patches that get much of a layer's attention, whatever they show."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

#: A layer's peak is this share of its patches: those with the most weight.
PEAK = 0.05
#: In a coarser map one patch is a large part of the picture, and may well deserve most weight.
_FEWEST_PATCHES = 49


def peak_shares(
    heads: np.ndarray, layers: Sequence[int] | None, neutral: np.ndarray | None = None
) -> NDArray[np.float64] | None:
    """A row for each of the ``layers``, or for all: its number, its peak's share, and the patches.

    ``heads`` is [layers, heads, rows, columns]. Focus on what the question asks about is not a
    sink. So if the same heads' attention under a ``neutral`` question is given, it picks the peak.
    """
    numbers = np.arange(len(heads)) if layers is None else np.array(layers)
    weights, resting = (
        own[numbers].mean(axis=1, dtype=float).reshape(len(numbers), -1)
        for own in (heads, heads if neutral is None else neutral)
    )
    patches, totals = weights.shape[1], weights.sum(axis=1)
    if patches < _FEWEST_PATCHES:
        return None
    peak = resting.argsort()[:, -math.ceil(PEAK * patches) :]
    shares = np.take_along_axis(weights, peak, 1).sum(axis=1) / np.where(totals, totals, np.inf)
    return np.column_stack([numbers, shares, np.full(len(numbers), patches)])


def peak_table(peaks: Iterable[np.ndarray]) -> pd.DataFrame:
    """By ``layer``, its mean ``sink_share`` and ``patches`` over questions' ``peak_shares``."""
    rows = np.vstack([np.empty((0, 3)), *peaks])
    table = pd.DataFrame(rows, columns=["layer", "sink_share", "patches"]).astype({"layer": int})
    return table.groupby("layer", as_index=False).mean()


def named_sinks(table: pd.DataFrame, limit: float) -> str:
    """A phrase that names the worst layer of a ``peak_table``, and any others over the limit."""
    if table.empty:
        return ""
    worst = table.loc[table.sink_share.idxmax()]
    others = table.layer[(table.sink_share > limit) & (table.layer != worst.layer)]
    patches = round(worst.patches)
    return (
        f"layer {worst.layer:g} puts {worst.sink_share:.0%} of its weight on "
        f"{math.ceil(PEAK * patches)} of {patches} patches"
        + (f"; also over the limit: {', '.join(map(str, others))}" if len(others) else "")
    )
