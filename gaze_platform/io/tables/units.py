"""Units that were typed into a table, where they only repeat what a column's name says."""

import pyarrow as pa
import pyarrow.compute as pc

from gaze_platform.io.tables.cells import Cells
from gaze_platform.schemas.schema import Column

_UNITS = ("s", "ms", "px")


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
