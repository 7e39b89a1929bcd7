"""From cells to the values that a schema declares."""

import re
import unicodedata

import pyarrow as pa
import pyarrow.compute as pc

from gaze_platform.io.tables.cells import Cells
from gaze_platform.io.tables.header import Further
from gaze_platform.io.tables.numbers import BadCell, parse_numbers, refuse
from gaze_platform.io.text import from_cell, plain_text
from gaze_platform.schemas.schema import Column

_SPOILT_ID = re.compile(r"[0-9]([.,][0-9]+)?[eE]\+[0-9]+|[1-9][0-9]{0,2}(,[0-9]{3})+")
#: pandas writes whole numbers so in a column that has a gap.
_WHOLE_ID = re.compile(r"(0|[1-9][0-9]{0,14})[.,]0+")
#: Results are grouped by these, so another spelling would split a group.
_ANSWER_TYPES = ("yes/no", "number", "other")
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False, "": None}
_TRUTH |= {"1.0": True, "0.0": False}  # as pandas writes them in a column that has a gap
#: A cell may repeat the unit with which its column's name ends.
_UNITS = ("s", "ms", "px")
_EMPTY = "is empty. Fill it in, or delete the row"


def to_values(cells: pa.Table, columns: list[Column], points_are_decimal: bool) -> pa.Table:
    """Each column as its kind. Raises ``BadCell``."""
    given = {column.name: cells.column(place) for place, column in enumerate(columns)}
    numeric = [column.name for column in columns if column.kind in ("number", "integer")]
    written = {name: given[name] for name in numeric if given[name].type == pa.string()}
    given |= parse_numbers(written, points_are_decimal)
    convert = {"text": _text, "number": _number, "integer": _integer, "boolean": _boolean}
    return pa.table({c.name: convert[c.kind](c, given[c.name]) for c in columns})


def _number(column: Column, values: pa.ChunkedArray) -> pa.ChunkedArray:
    finite = pc.is_finite(values)
    if pc.all(finite, skip_nulls=column.blank, min_count=0).as_py():
        return values
    if column.blank:
        return pc.if_else(finite, values, None)
    row = pc.index(finite.fill_null(False), False).as_py()
    raise BadCell(column.name, row, "is no usable number. Fill one in, or delete the row")


def _integer(column: Column, values: pa.ChunkedArray) -> pa.ChunkedArray:
    values = _number(column, values)
    wrong = pc.or_(pc.not_equal(pc.floor(values), values), pc.greater(pc.abs(values), 2.0**53))
    refuse(column.name, wrong, "is not a whole number. Correct it")
    return values.cast(pa.int64())


def _boolean(column: Column, cells: pa.ChunkedArray) -> pa.ChunkedArray:
    words = pc.utf8_lower(pc.utf8_trim_whitespace(cells))
    places = pc.index_in(words, pa.array(list(_TRUTH)))
    refuse(column.name, places.is_null(), "is neither true nor false. Write one of those")
    values = pa.array(list(_TRUTH.values())).take(places)
    if not column.blank:
        refuse(column.name, values.is_null(), _EMPTY)
    return values


def _text(column: Column, cells: pa.ChunkedArray) -> pa.ChunkedArray:
    distinct = cells.unique()
    written = distinct.to_pylist()
    is_id = column.name.endswith("_id") or column.name in ("subject", "session")
    is_id &= not isinstance(column, Further)
    texts = []
    for cell in written:
        text = from_cell(cell.strip())
        if not text.isascii() and column.name != "session":  # a session's key is a path
            text = plain_text(text)
        if column.name == "answer_type":
            plain = unicodedata.normalize("NFKC", text).casefold().rstrip(".")
            text = plain if plain in _ANSWER_TYPES else text
        if not text and not column.blank:
            raise BadCell(column.name, pc.index(cells, cell).as_py(), _EMPTY)
        if is_id and _SPOILT_ID.fullmatch(text):
            raise BadCell(
                column.name,
                pc.index(cells, cell).as_py(),
                "is an id that was saved as a formatted number, which can lose digits. Take the "
                "ids from the original again, with the column formatted as text",
            )
        whole = is_id and column.name != "session" and _WHOLE_ID.fullmatch(text)
        texts.append(whole[1] if whole else text)
    if texts == written:
        return cells
    return pa.array(texts, pa.string()).take(pc.index_in(cells, distinct))


def _unit(column: Column) -> str:
    ending = column.name.rpartition("_")[2]
    return ending if column.kind == "number" and ending in _UNITS else ""


def without_units(cells: Cells, columns: list[Column]) -> Cells:
    """Take a row of units from under the header, and each column's own unit from its text cells.

    Any other unit stays, and is refused as no number: ``ms`` under ``time_s`` is a fault.
    """
    table, lines = cells.columns, cells.lines
    if not len(table):
        return cells
    first = [cell[0].as_py().strip().strip("[]()") for cell in table.columns]
    if all(cell in ("", "-", _unit(c)) for cell, c in zip(first, columns, strict=True)):
        table, lines = table.slice(1), lines[1:]
    bare = [
        pc.replace_substring_regex(cell, rf"([0-9])[\s\x{{a0}}]*{unit}\s*$", r"\1")
        if (unit := _unit(column)) and pc.any(pc.match_substring(cell, unit)).as_py()
        else cell
        for cell, column in zip(table.columns, columns, strict=True)
    ]
    return Cells(pa.table(bare, table.column_names), lines, cells.cut_rows)
