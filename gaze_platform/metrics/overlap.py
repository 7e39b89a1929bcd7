"""How far two sets of regions overlap, and Cohen's kappa."""

import numpy as np
import pandas as pd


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
