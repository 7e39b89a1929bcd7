"""DataFrames in the shape that a schema declares, and looking their ids up."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gaze_platform.schemas.schema import Schema

_DTYPES: dict[str, object] = {"text": str, "number": float, "integer": "int64", "boolean": bool}
_DTYPES["array"] = object
#: For each kind of column, the type that can also hold an empty cell.
WITH_GAPS = _DTYPES | {"integer": "Int64", "boolean": "boolean"}


def as_table(rows: Iterable[object] | pd.DataFrame, schema: Schema) -> pd.DataFrame:
    """Tuples, dicts or a table with the schema's columns and types. What is missing is empty."""
    table = pd.DataFrame(rows, columns=schema.names)
    columns = {}
    for column in schema.columns:
        values = table[column.name]
        dtype = (WITH_GAPS if values.hasnans else _DTYPES)[column.kind]
        if values.hasnans and column.kind == "text":
            values = values.astype(object).where(values.notna(), "")
        columns[column.name] = values.astype(dtype).array
    return pd.DataFrame(columns, copy=False)


def stacked(tables: Iterable[pd.DataFrame], empty: Schema | dict[str, object]) -> pd.DataFrame:
    """One table of many. With no rows at all, it has the columns and types of ``empty``."""
    if filled := [table for table in tables if len(table)]:
        return pd.concat(filled, ignore_index=True)
    if isinstance(empty, Schema):
        return as_table([], empty)
    return pd.DataFrame(columns=list(empty)).astype(empty)


def numbered(name: str, counts: dict[str, int]) -> dict[str, NDArray[np.intp] | pd.Series]:
    """The columns ``name`` and ``region``, with ``counts[id]`` rows for each id."""
    sizes = np.array(list(counts.values()), dtype=int)
    return {
        name: pd.Series(list(counts), dtype=str).repeat(sizes).array,
        "region": np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes),
    }


def among(ids: pd.Series, others: Iterable[str]) -> pd.Series:
    """``ids.isin(others)``, which on pandas 3's text type is twenty times slower for many ids."""
    distinct = others.unique().tolist() if isinstance(others, pd.Series) else list(others)
    return ids.astype(object).isin(distinct)
