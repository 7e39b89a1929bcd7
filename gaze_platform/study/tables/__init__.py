"""The one reader of the tables that users supply."""

import io
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from gaze_platform.errors import GazeError
from gaze_platform.study.schema import Schema
from gaze_platform.study.text import from_cell, read_text


@dataclass(frozen=True)
class Table:
    """A file's rows, indexed by their line in the file, and the number of cut-off rows dropped.

    ``rows`` has those of the schema's columns that the file has. Empty text is ``""``, an empty
    number is NaN, and integers are ``Int64``.
    """

    path: Path
    rows: pd.DataFrame
    cut_rows: int = 0

    def whole(self) -> pd.DataFrame:
        """The rows, for a caller that has nowhere to count a dropped one."""
        if self.cut_rows:
            raise GazeError(f"{self.path}: its last row is cut off. Complete or delete that row.")
        return self.rows


def read_table(path: Path, schema: Schema) -> Table:
    """Read a CSV or Parquet file as ``schema`` declares it."""
    if path.suffix == ".parquet":
        cells = pd.read_parquet(path).astype("string").fillna("")
    else:
        cells = pd.read_csv(io.StringIO(read_text(path)), dtype=str, keep_default_na=False)
    cells.index += 2
    rows = pd.DataFrame(index=cells.index)
    for column in schema.columns:
        if column.name not in cells:
            if column.optional:
                continue
            raise GazeError(f"{path}: there is no column {column.name}. Add it.")
        values = cells[column.name]
        if column.kind == "text":
            rows[column.name] = values.map(from_cell).astype(str)
        else:
            kind = "Int64" if column.kind == "integer" else float
            rows[column.name] = pd.to_numeric(values).astype(kind)
    return Table(path, rows)
