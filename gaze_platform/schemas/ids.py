"""Looking ids up."""

from collections.abc import Iterable

import pandas as pd


def among(ids: pd.Series, others: Iterable[str]) -> pd.Series:
    """``isin`` for many others, which on pandas 3's own text type is twenty times slower."""
    distinct = others.unique().tolist() if isinstance(others, pd.Series) else list(others)
    return ids.astype(object).isin(distinct)
