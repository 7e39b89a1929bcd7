"""A table's cells: from the rows under a header, by pyarrow where regular, or from Parquet."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from gaze_platform.errors import GazeError
from gaze_platform.io.limits import MAX_ROWS, check_rows
from gaze_platform.io.tables.header import Header, fields, further_columns, lines, locate
from gaze_platform.io.tables.numbers import MISSING, decimal_mark
from gaze_platform.schemas.schema import Column, Schema

_FILLER = b" \t\r\n,;\0\x1a"
_REMARK = re.compile(r"# |```")
_HALF_A_NUMBER = re.compile(r"[-+]|[-+]?[0-9.,]+[eE][-+]?")
#: Looking for ``1.#INF`` in every number costs a tenth of the time; such a file is read as text.
_PLAINLY_MISSING = [word for word in MISSING if "1" not in word]
_BATCH_ROWS = 100_000


@dataclass(frozen=True)
class Cells:
    """The wanted columns, as text or already as numbers, and the line of each row."""

    columns: pa.Table
    lines: pd.Index
    cut_rows: int


class Body:
    """The rows under a header. ``wanted`` gives the columns to read, by their places.

    In a ``ragged`` table, as trackers write them, any row may stop early.
    """

    def __init__(
        self, path: Path, content: bytes, header: Header, wanted: dict[int, Column], ragged: bool
    ) -> None:
        self._path, self._content, self._header, self._ragged = path, content, header, ragged
        self._separator = header.separator
        self._quoted = content.find(b'"', header.end) >= 0
        head = [line for line, _ in islice(lines(content, header.end), 8)]
        self._head = [fields(line, header.separator) for line in head]
        # R writes its row names, in quotes, under no header.
        first = self._head[0] if head else []
        shift = int(first[:1] == ["1"] and head[0][0] == '"' and len(first) > len(header.names))
        self._wanted = {place + shift: column for place, column in wanted.items()}
        self._names = [""] * shift + header.names
        self._named = max((p + 1 for p, name in enumerate(self._names) if name), default=0)
        self._width = max(len(self._names), len(first))
        self._end, self._cut_rows = self._whole_rows()
        if len(content) > MAX_ROWS:
            check_rows(path, self._line_count())

    def _line_count(self) -> int:
        span = (self._header.end, self._end)
        return self._content.count(b"\n", *span) or self._content.count(b"\r", *span)

    def _whole_rows(self) -> tuple[int, int]:
        """The byte at which the whole rows end, and how many rows after it are cut off."""
        content, top = self._content, self._header.end
        near = max(top, len(content) - (1 << 16))
        tail = content[near:].rstrip(b"\0\x1a")  # a power cut leaves zeros
        filled = len(tail.rstrip(_FILLER))
        if not filled:
            return (top if near == top else near + len(tail)), 0
        start = max(tail.rfind(b"\n", 0, filled), tail.rfind(b"\r", 0, filled)) + 1
        line, _ = next(lines(tail, start))
        end = start + len(re.split(rb"[\r\n]", tail[start:], maxsplit=1)[0])
        inside_quotes = self._quoted and content.count(b'"', top, near + start) % 2
        if (start or near == top) and not inside_quotes and self._is_cut(line, end < len(tail)):
            return near + start, 1
        return near + end, 0

    def _is_cut(self, line: str, ended: bool) -> bool:
        row = fields(line, self._separator)
        if len(row) == 1 and _REMARK.match(line):
            return False
        if ended:
            return not self._may_stop_at(len(row))
        if len(row) < self._named or (line.count('"') % 2 and f'"{row[-1]}' in line):
            return True
        last = self._wanted.get(len(row) - 1)
        return bool(last and last.kind != "text" and _HALF_A_NUMBER.fullmatch(row[-1]))

    def _may_stop_at(self, length: int) -> bool:
        """Whether a row may have only ``length`` fields.

        People and spreadsheets leave off empty cells at the end of a row. That is allowed if the
        missing columns are optional, or are all those that may be blank: both x and y, never y
        alone.
        """
        needed = {place: c for place, c in self._wanted.items() if not c.optional}
        lacked = [column for place, column in needed.items() if place >= length]
        return self._ragged or not lacked or lacked == [c for c in needed.values() if c.blank]

    def typed(self) -> Cells | None:
        """The cells with numbers parsed, if the table is regular and its numbers are plain."""
        numeric = [p for p, column in self._wanted.items() if column.kind in ("number", "integer")]
        sample = [row[place] for row in self._head for place in numeric if place < len(row)]
        mark = "." if self._separator == "," else decimal_mark(sample)
        return self._regular(numeric, mark) if mark else None

    def text(self) -> Cells:
        """The cells as text, without empty rows."""
        return self._regular([], ".") or self._irregular()

    def _regular(self, numeric: list[int], mark: str) -> Cells | None:
        content, top = self._content, self._header.end
        if self._end <= top or (self._quoted and f'{self._separator} "'.encode() in content):
            return None
        beyond = range(len(self._names), self._width)
        types = {str(p): pa.float64() if p in numeric else pa.string() for p in self._wanted}
        types |= {str(place): pa.null() for place in beyond}
        doubled = content.endswith(b"\r\r\n", 0, top)  # Python's csv module on Windows
        try:
            table = arrow_csv.read_csv(
                pa.py_buffer(content)[top : self._end],
                arrow_csv.ReadOptions(
                    column_names=[str(place) for place in range(self._width)],
                    use_threads=self._end - top > 1 << 20,
                ),
                arrow_csv.ParseOptions(
                    delimiter=self._separator,
                    newlines_in_values=self._quoted,
                    ignore_empty_lines=doubled,
                ),
                arrow_csv.ConvertOptions(
                    include_columns=list(types),
                    column_types=types,
                    null_values=_PLAINLY_MISSING,
                    decimal_point=mark,
                ),
            )
        except pa.ArrowInvalid:
            return None
        if self._quoted or doubled:
            ended = content[self._end - 1] in b"\r\n"
            if len(table) != self._line_count() + (not ended):
                return None
        table = table.select(range(len(self._wanted)))
        if _has_empty_row(table):
            return None
        first = self._header.line + 1
        return Cells(table, pd.RangeIndex(first, first + len(table)), self._cut_rows)

    def _irregular(self) -> Cells:
        schema = pa.schema([(str(place), pa.string()) for place in self._wanted])
        rows, batches, numbers = self._rows(), [], [np.empty(0, np.int64)]
        while batch := list(islice(rows, _BATCH_ROWS)):
            line, *columns = zip(*batch, strict=True)
            numbers.append(np.array(line))
            batches.append(pa.record_batch(columns, schema=schema))
        table = pa.Table.from_batches(batches, schema)
        return Cells(table, pd.Index(np.concatenate(numbers)), self._cut_rows)

    def _rows(self) -> Iterator[list[int | str]]:
        """Each row's line and its wanted cells."""
        body = self._content[self._header.end : self._end].replace(b"\r\r\n", b"\n")
        text = io.TextIOWrapper(io.BytesIO(body), encoding="utf-8", errors="replace")
        reader = csv.reader(
            text, delimiter=self._separator, skipinitialspace=True, strict=not self._ragged
        )
        places, width = list(self._wanted), len(self._names)
        line = self._header.line + 1
        try:
            for row in reader:
                if "".join(row).strip() and not (len(row) == 1 and _REMARK.match(row[0])):
                    whole = row if len(row) == width else self._fitted(row, line)
                    yield [line, *[whole[place] for place in places]]
                if self._ragged and self._header.line + reader.line_num > line:
                    raise csv.Error("a quote is still open at the end of the line")
                line = self._header.line + reader.line_num + 1
        except csv.Error as error:
            raise GazeError(
                f"{self._path}, line {line}: this row cannot be split into fields ({error}). "
                'Close its quotes, and double any quote inside quoted text: "a 5"" disk".'
            ) from error

    def _fitted(self, row: list[str], line: int) -> list[str]:
        width = len(self._names)
        if len(row) < width and self._may_stop_at(len(row)):
            return row + [""] * (width - len(row))
        if len(row) > width and not "".join(row[width:]).strip():
            return row
        advice = (
            f"Put quotes around text or numbers that hold {self._separator!r}, and name each column"
            if len(row) > width
            else "Complete or delete the row"
        )
        raise GazeError(
            f"{self._path}, line {line}: {self._separator.join(row)[:80]!r} has {len(row)} "
            f"fields, and the header has {width}. {advice}."
        )


def _has_empty_row(table: pa.Table) -> bool:
    if any(cells.type != pa.string() and not cells.null_count for cells in table.columns):
        return False
    blank = (
        pc.equal(pc.utf8_trim_whitespace(c), "") if c.type == pa.string() else c.is_null()
        for c in table.columns
    )
    return bool(pc.any(reduce(pc.and_, blank)).as_py())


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
        # Whole numbers, such as ids in a column with a gap, unless they may have lost digits.
        with suppress(pa.ArrowInvalid):
            values = values.cast(pa.int64()).cast(values.type).cast(pa.int64())
    return values.cast(pa.string()).fill_null("")
