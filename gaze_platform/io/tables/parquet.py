"""A Parquet file's columns, as the cells of a table."""

from pathlib import Path

import pandas as pd
import pyarrow as pa

from gaze_platform.errors import GazeError
from gaze_platform.io.limits import check_rows
from gaze_platform.io.tables.cells import Cells
from gaze_platform.io.tables.header import further_columns, locate
from gaze_platform.schemas.schema import Column, Schema


def parquet_cells(
    path: Path, content: bytes, schema: Schema, further: bool
) -> tuple[Cells, list[str], dict[int, Column]]:
    """The cells, with rows from 1; all columns' names; and by place, those that were read."""
    from pyarrow.parquet import ParquetFile

    try:
        file = ParquetFile(pa.BufferReader(content))
        check_rows(path, file.metadata.num_rows)
        names = file.schema_arrow.names
        wanted = locate(str(path), names, schema)
        if further:
            nested = {
                p for p, kind in enumerate(file.schema_arrow.types) if pa.types.is_nested(kind)
            }
            wanted |= further_columns(names, wanted.keys() | nested, schema)
        stored = file.read([names[place] for place in wanted])
        stored.validate(full=True)
        columns = {c.name: _as_cells(stored[names[place]], c) for place, c in wanted.items()}
        table = pa.table(columns)
    except (pa.ArrowException, OSError, ValueError, KeyError) as error:
        raise GazeError(
            f"{path} cannot be read as a Parquet table of text and numbers ({error}). "
            "Write it again, with one value to a cell."
        ) from error
    return Cells(table, pd.RangeIndex(1, len(table) + 1), 0), names, wanted


def _as_cells(values: pa.ChunkedArray, column: Column) -> pa.ChunkedArray:
    is_float = pa.types.is_floating(values.type)
    if column.kind in ("number", "integer") and (is_float or pa.types.is_integer(values.type)):
        return values.cast(pa.float64(), safe=False)
    if is_float:
        try:  # whole numbers, such as ids in a column with a gap; refused if they lost digits
            values = values.cast(pa.int64()).cast(values.type).cast(pa.int64())
        except pa.ArrowInvalid:
            return values.cast(pa.string()).fill_null("")
    return values.cast(pa.string()).fill_null("")
