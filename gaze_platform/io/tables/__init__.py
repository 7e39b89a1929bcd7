"""The one reader of the tables that users supply."""

import codecs
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow as pa

from gaze_platform.errors import GazeError
from gaze_platform.io.tables.cells import Body, Cells
from gaze_platform.io.tables.header import Header, find_header, locate
from gaze_platform.io.tables.numbers import BadCell
from gaze_platform.io.tables.parquet import parquet_cells
from gaze_platform.io.tables.units import without_units
from gaze_platform.io.tables.values import to_values
from gaze_platform.io.text import decoded, read_bytes
from gaze_platform.schemas.schema import Column, Schema

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_PANDAS_TYPES = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}


@dataclass(frozen=True)
class Table:
    """A file's rows, indexed by their line in the file, and the number of cut-off rows dropped.

    ``rows`` has those of the schema's columns that the file has. Empty text is ``""``, an empty
    or infinite number is NaN, and integers are ``Int64``.
    """

    path: Path
    rows: pd.DataFrame
    cut_rows: int = 0

    def whole(self) -> pd.DataFrame:
        """The rows, for a caller that has nowhere to count a dropped one."""
        if self.cut_rows:
            raise GazeError(
                f"{self.path}: its last row is cut off: it has fewer fields than the header. "
                "Complete or delete that row."
            )
        return self.rows


def read_table(path: Path, schema: Schema) -> Table:
    """Read a CSV or Parquet file as ``schema`` declares it."""
    return parse_table(path, read_content(path), schema)


def read_content(path: Path) -> bytes:
    """A table's bytes: Parquet as it is, and text in UTF-8."""
    content = read_bytes(path)
    if content.startswith(_WORKBOOKS):
        raise GazeError(f"{path} is a workbook or an archive. Save the table in it as CSV.")
    if content.isascii() or _is_parquet(content):
        return content
    try:  # checked in place: an export can be gigabytes, with one μ in its header
        ends = pa.array([0, len(content)], pa.int64()).buffers()[1]
        pa.LargeStringArray.from_buffers(1, ends, pa.py_buffer(content)).validate(full=True)
    except pa.ArrowInvalid:
        return decoded(content).encode()
    return content.removeprefix(codecs.BOM_UTF8)


def _is_parquet(content: bytes) -> bool:
    return content.startswith(b"PAR1\x15") or content[:4] == content[-4:] == b"PAR1"


def parse_table(path: Path, content: bytes, schema: Schema) -> Table:
    """``read_table``, for a file whose content is at hand."""
    if _is_parquet(content):
        return _table(path, *parquet_cells(path, content, schema), True, "row")
    header = find_header(path, content, schema)
    if any("\0" in name for name in header.names):
        raise GazeError(f"{path} is not text in a known encoding. Save it as CSV in UTF-8.")
    wanted = locate(f"{path}, line {header.line}", header.names, schema)
    return parse_rows(path, content, header, wanted)


def parse_rows(
    path: Path, content: bytes, header: Header, wanted: dict[int, Column], ragged: bool = False
) -> Table:
    """The columns at given places under a header. If ``ragged``, any row may stop early."""
    body = Body(path, content, header, wanted, ragged)
    columns, commas = list(wanted.values()), header.separator == ","
    if cells := body.typed():
        with suppress(GazeError):  # found again below, where the cell can be quoted as written
            return _table(path, cells, columns, commas, "line")
    return _table(path, without_units(body.text(), columns), columns, commas, "line")


def _table(path: Path, cells: Cells, columns: list[Column], commas: bool, unit: str) -> Table:
    try:
        values = to_values(cells.columns, columns, commas)
    except BadCell as fault:
        cell = cells.columns[[column.name for column in columns].index(fault.name)][fault.row]
        text = str(cell.as_py() if cell.is_valid else "").strip()
        found = f" = {text[:60]!r} {fault}" if text else " is empty. Fill it in, or delete the row"
        raise GazeError(f"{path}, {unit} {cells.lines[fault.row]}: {fault.name}{found}.") from None
    rows = values.to_pandas(types_mapper=_PANDAS_TYPES.get, use_threads=len(values) > 100_000)
    rows.index = cells.lines
    return Table(path, rows, cells.cut_rows)
