"""The one reader of the tables that users supply."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import pandas as pd
import pyarrow as pa

from gaze_platform.errors import GazeError, list_first
from gaze_platform.io.limits import MAX_FIELDS, check_lines
from gaze_platform.io.notes import note
from gaze_platform.io.tables.cells import Body, Cells, parquet_cells
from gaze_platform.io.tables.header import (
    SEPARATORS,
    TITLE_LINES,
    Header,
    find_header,
    further_columns,
    is_named,
    lines,
    locate,
)
from gaze_platform.io.tables.numbers import BadCell
from gaze_platform.io.tables.values import to_values, without_units
from gaze_platform.io.text import as_utf8, read_bytes
from gaze_platform.schemas.schema import Column, Schema

#: The first bytes of files that users often mistake for tables, each with the advice to give.
_NO_TABLES = {
    (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"): "a workbook or an archive. Save the table in it as CSV",
    (b"MATLAB 5.0", b"MATLAB 7.3"): "a MATLAB file. Save the table in it as CSV, with writetable",
    (b"\x89HDF",): "an HDF5 file. Save the table in it as CSV",
    (b"SR_RESEARCH",): "an EyeLink EDF file. Convert it with SR Research's edf2asc",
}
_TOTALS = re.compile(r"(grand |sub)?totals?|sum(me|a)?|gesamt|итого|razem|average|mean", re.I)
_PANDAS_TYPES = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}


@dataclass(frozen=True)
class Table:
    """A file's rows, indexed by their line in the file, and the number of cut-off rows dropped.

    ``rows`` has those of the schema's columns that the file has. Empty text is ``""``, an empty
    or infinite number is NaN, and integers are ``Int64``. ``unused`` names its other columns.
    """

    path: Path
    rows: pd.DataFrame
    cut_rows: int = 0
    unused: tuple[str, ...] = ()

    def whole(self) -> pd.DataFrame:
        """The rows, for callers that report no losses. A cut-off row is then an error."""
        if self.cut_rows:
            raise GazeError(
                f"{self.path}: its last row is cut off: it has fewer fields than the header. "
                "Complete or delete that row."
            )
        if self.unused:
            note(f"{self.path.name}: columns that are not used: {list_first(self.unused, 12)}.")
        return self.rows


def read_table(path: Path, schema: Schema, further: bool = False) -> Table:
    """Read a CSV or Parquet file as ``schema`` declares it.

    With ``further``, its other columns follow as text, under their own names.
    """
    return parse_table(path, read_content(path), schema, further)


def read_content(path: Path, may_be_json: bool = False) -> bytes:
    """A table's bytes: Parquet as it is, and text in UTF-8. Only JSON may have very long lines."""
    content = read_bytes(path)
    for start, what in _NO_TABLES.items():
        if content.startswith(start):
            raise GazeError(f"{path} is {what}.")
    if is_parquet(content):
        return content
    content = as_utf8(path, content)
    if b"\0" in content[:256].rstrip(b"\0") or content.startswith(b"\0"):
        raise GazeError(f"{path} is not text in a known encoding. Save its table as CSV in UTF-8.")
    if not (may_be_json and content[:256].lstrip().startswith((b"{", b"["))):
        check_lines(path, content)
        # The header and the first row, which decide how many columns are made, are among these.
        for number, (line, _) in enumerate(islice(lines(content), TITLE_LINES + 1), 1):
            if (count := max(map(line.count, SEPARATORS)) + 1) > MAX_FIELDS:
                raise GazeError(
                    f"{path}, line {number}: it has {count:,} fields; the limit is {MAX_FIELDS:,}. "
                    "Give each row a line of its own, or export fewer columns."
                )
    return content


def is_parquet(content: bytes) -> bool:
    """Whether these are the bytes of a Parquet file."""
    return content.startswith(b"PAR1\x15") or content[:4] == content[-4:] == b"PAR1"


def parse_table(path: Path, content: bytes, schema: Schema, further: bool = False) -> Table:
    """``read_table``, for a file whose content is at hand."""
    if is_parquet(content):
        cells, names, wanted = parquet_cells(path, content, schema, further)
        table = _table(path, cells, list(wanted.values()), True, "row")
    else:
        header = find_header(path, content, schema)
        names, wanted = header.names, locate(f"{path}, line {header.line}", header.names, schema)
        wanted |= further_columns(names, wanted, schema) if further else {}
        table = parse_rows(path, content, header, wanted)
    unused = (name for place, name in enumerate(names) if place not in wanted and is_named(name))
    return replace(table, unused=tuple(unused))


def parse_rows(
    path: Path, content: bytes, header: Header, wanted: dict[int, Column], ragged: bool = False
) -> Table:
    """The columns at given places under a header. If ``ragged``, any row may stop early."""
    if 0 not in wanted or wanted[0].kind != "text":
        _refuse_totals(path, content, header)
    body = Body(path, content, header, wanted, ragged)
    columns, commas = list(wanted.values()), header.separator == ","
    if cells := body.typed():
        # On an error, read the table again as text, so that the message can quote the cell as
        # written.
        with suppress(GazeError):
            return _table(path, cells, columns, commas, "line")
    return _table(path, without_units(body.text(), columns), columns, commas, "line")


def _refuse_totals(path: Path, content: bytes, header: Header) -> None:
    """Refuse a last row that starts with a word such as Total, under a column of numbers."""
    tail = content[max(header.end, len(content) - (1 << 14)) :].rstrip(b" \t\r\n,;")
    above, last = (
        line.decode(errors="replace").partition(header.separator)[0].strip(' ":')
        for line in [b"", b"", *tail.splitlines()][-2:]
    )
    if above[:1].isdigit() and _TOTALS.fullmatch(last):
        raise GazeError(f"{path}: its last row is a row of totals ({last!r}). Delete it.")


def _table(path: Path, cells: Cells, columns: list[Column], commas: bool, unit: str) -> Table:
    try:
        values = to_values(cells.columns, columns, commas)
    except BadCell as fault:
        cell = cells.columns[[column.name for column in columns].index(fault.name)][fault.row]
        text = str(cell.as_py() if cell.is_valid else "").strip()
        row = (column[fault.row].as_py() for column in cells.columns.columns)
        problem = (
            f"{fault.name} = {text[:60]!r} {fault}."
            if text
            else empty_cell(fault.name, row, last=0 < fault.row == len(cells.lines) - 1)
        )
        raise GazeError(f"{path}, {unit} {cells.lines[fault.row]}: {problem}") from None
    rows = values.to_pandas(types_mapper=_PANDAS_TYPES.get, use_threads=len(values) > 100_000)
    rows.index = cells.lines
    return Table(path, rows, cells.cut_rows)


def empty_cell(name: str, row: Iterable[object], last: bool) -> str:
    """Why a cell that is needed is empty, and the advice. Spreadsheets put totals under a table."""
    if label := next((c for c in map(str, row) if _TOTALS.fullmatch(c.strip(" :"))), None):
        return f"this is a row of totals ({label!r}). Delete it."
    if last:
        return (
            f"{name} is empty in the last row. Delete it if it is a row of totals, or fill it in."
        )
    return f"{name} is empty. Fill it in, or delete the row."
