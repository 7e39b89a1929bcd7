"""Checking a DataFrame with the reader that checks files, so that both mean the same."""

from pathlib import Path

import pandas as pd

from gaze_platform.errors import GazeError, list_first
from gaze_platform.io.tables import parse_table
from gaze_platform.io.tables.header import key
from gaze_platform.schemas.schema import Schema


def flat_frame(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    """The frame with its named index levels as columns, and with unique column names as text."""
    if not isinstance(frame, pd.DataFrame):
        raise GazeError(f"{name} is a {type(frame).__name__}. Give a pandas DataFrame.")
    levels = [level for level in frame.index.names if level is not None and level not in frame]
    frame = frame.reset_index(levels) if levels else frame
    frame = frame.set_axis(pd.Index(map(str, frame.columns)), axis=1)
    if frame.columns.has_duplicates:
        twice = list_first(frame.columns[frame.columns.duplicated()].unique())
        raise GazeError(f"{name} has several columns named {twice}. Keep one.")
    return frame


def is_plain(values: pd.Series) -> bool:
    """Whether a column of the user's own can be kept as text: it holds no dates and no lists."""
    return values.dtype.kind not in "mM" and not _has_lists(values)


def _has_lists(values: pd.Series) -> bool:
    return values.dtype == object and bool(values.map(pd.api.types.is_list_like).any())


def checked_frame(frame: pd.DataFrame, schema: Schema, name: str) -> pd.DataFrame:
    """The schema's columns, with ids as text. Rows are numbered from 1, as messages count them."""
    frame = flat_frame(frame, name)
    kinds = {key(column.name): column.kind for column in schema.columns}
    columns = {label: _storable(frame[label], kinds.get(key(label)), name) for label in frame}
    content = pd.DataFrame(columns).to_parquet(index=False)
    return parse_table(Path(name), content, schema).whole()


def _storable(values: pd.Series, kind: str | None, name: str) -> object:
    """A column as Parquet can hold it. One that is not in the schema keeps only its name."""
    if kind is None:
        return [False] * len(values)
    if values.dtype.kind in "mM":
        raise GazeError(f"{name}: {values.name} holds dates or time spans. Give plain numbers.")
    if values.dtype.kind in "iuf":
        return values.array
    if _has_lists(values):
        raise GazeError(f"{name}: {values.name} holds lists or arrays. Give one value to a cell.")
    return values.astype("string").array
