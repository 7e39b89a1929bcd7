"""Looking ids up."""

from collections.abc import Iterable

import pandas as pd


def among(ids: pd.Series, others: Iterable[str]) -> pd.Series:
    """``ids.isin(others)``, which on pandas 3's text type is twenty times slower for many ids."""
    distinct = others.unique().tolist() if isinstance(others, pd.Series) else list(others)
    return ids.astype(object).isin(distinct)
