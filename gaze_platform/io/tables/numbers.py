"""Numbers as people and spreadsheets write them, and refusing those that read two ways."""

import re
from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

_WORDS = (
    *("", "-", "--", "–", "—", ".", "?", "NA", "N/A", "N.A.", "#N/A", "#NA", "<NA>", "#NV"),
    *("NaN", "-NaN", "nan(ind)", "-nan(ind)", "null", "#NULL!", "none", "nil", "missing"),
    *(f"{sign}1{mark}#{w}" for sign in ("", "-") for mark in ".," for w in ("INF", "IND", "QNAN")),
)
#: Spellings of a missing number. In a text column they stay text.
MISSING = sorted({spelling for word in _WORDS for spelling in (word, word.lower(), word.upper())})

_OTHER = {".": ",", ",": "."}
_SIGN = "^[-+]?"
_PLAIN = _SIGN + r"(([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?|inf|infinity)$"


def _groups(mark: str) -> str:
    return rf"{_SIGN}[1-9][0-9]{{0,2}}([{mark}][0-9]{{3}})+"


def _fraction(mark: str) -> str:
    """A number in which ``mark`` cannot stand between thousands."""
    whole, digits = "(0[0-9]*|[0-9]{4,})?", "([0-9]{1,2}|[0-9]{4,}|[0-9]+[eE][-+]?[0-9]+)"
    return rf"{_SIGN}({whole}[{mark}][0-9]+|[0-9]+[{mark}]{digits})$"


def _grouped_fraction(mark: str) -> str:
    return rf"{_groups(_OTHER[mark])}[{mark}][0-9]*$"


class BadCell(Exception):
    """The cell in ``row`` of the column ``name`` cannot be used. The message says why."""

    def __init__(self, name: str, row: int, problem: str) -> None:
        super().__init__(problem)
        self.name, self.row = name, row


def refuse(name: str, wrong: pa.ChunkedArray, problem: str) -> None:
    """Raise for the first cell that is ``wrong``."""
    if pc.any(wrong).as_py():
        raise BadCell(name, pc.index(wrong, True).as_py(), problem)


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark, if these cells show that there is just one."""
    marks = {mark for cell in cells for mark in _OTHER if re.match(_fraction(mark), cell)}
    return marks.pop() if len(marks) == 1 else None


def parse_numbers(
    columns: dict[str, pa.ChunkedArray], points_are_decimal: bool
) -> dict[str, pa.ChunkedArray]:
    """Parse one file's columns of numbers together, since each shows how the others are written.

    ``points_are_decimal`` holds for a file with commas between its fields, unless it shows
    decimal commas too.
    """
    cells = {name: _tidied(column) for name, column in columns.items()}
    fractions = {m: {n for n, c in cells.items() if _any(c, m, _fraction(m))} for m in _OTHER}
    grouped = {
        m for m in _OTHER for c in cells.values() if _any(c, _OTHER[m], _grouped_fraction(m))
    }
    shown = grouped | {mark for mark in _OTHER if fractions[mark]}
    numbers = {}
    for name, column in cells.items():
        marks = {mark for mark in _OTHER if name in fractions[mark]} or shown
        marks = marks or ({"."} if points_are_decimal else set())
        mark = next(iter(marks)) if len(marks) == 1 else None
        numbers[name] = _parsed(name, column, mark, mark in grouped and len(shown) == 1)
    return numbers


def _tidied(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if not pc.all(pc.string_is_ascii(column), min_count=0).as_py():
        column = pc.replace_substring(pc.utf8_normalize(column, "NFKC"), "−", "-")
        column = pc.replace_substring(column, "’", "'")
    column = pc.ascii_lower(pc.ascii_trim_whitespace(column))
    column = pc.if_else(pc.is_in(column, pa.array(MISSING)), None, column)
    for mark in " '":
        if _has(column, mark):
            spaced = pc.match_substring_regex(column, _groups(mark) + "([.,][0-9]*)?$")
            column = pc.if_else(spaced, pc.replace_substring(column, mark, ""), column)
    return column


def _has(column: pa.ChunkedArray, mark: str) -> bool:
    return bool(pc.any(pc.match_substring(column, mark)).as_py())


def _any(column: pa.ChunkedArray, mark: str, pattern: str) -> bool:
    return _has(column, mark) and any(
        pc.any(pc.match_substring_regex(chunk, pattern)).as_py() for chunk in column.chunks
    )


def _parsed(name: str, column: pa.ChunkedArray, mark: str | None, grouped: bool) -> pa.ChunkedArray:
    """``mark`` is the column's decimal mark; the other stands between thousands if ``grouped``."""
    for other in [m for m in _OTHER if m != mark and _has(column, m)]:
        thousands = pc.match_substring_regex(column, _grouped_fraction(_OTHER[other]))
        either = pc.match_substring_regex(column, _groups(other) + "$")
        if grouped:
            thousands = pc.or_(thousands, either)
        else:
            refuse(
                name,
                either,
                f"reads two ways: {other!r} may mark decimals or thousands. Save the numbers "
                "without thousands separators, and with four decimals or more",
            )
        column = pc.if_else(thousands, pc.replace_substring(column, other, ""), column)
    plain = pc.replace_substring(column, ",", ".") if mark != "." and _has(column, ",") else column
    if mark == "." and _has(column, ","):
        comma = pc.match_substring_regex(column, _fraction(",") + "|^[-+]?[0-9]+,[0-9]*$")
        plain = pc.if_else(comma, pc.replace_substring(column, ",", "."), column)
    try:
        return plain.cast(pa.float64())
    except pa.ArrowInvalid:
        refuse(
            name,
            pc.invert(pc.match_substring_regex(plain, _PLAIN)),
            "is not a number. Write a plain number there, without a unit or thousands "
            "separators; delete a row of units or totals",
        )
        raise
