"""Finding a table's header: its line, its separator and which column is which."""

import csv
import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path

from gaze_platform.errors import GazeError, list_first
from gaze_platform.io.limits import MAX_LINE_BYTES
from gaze_platform.schemas.schema import Column, Schema

#: How far down a header is looked for.
TITLE_LINES = 500
SEPARATORS = ",;\t|"
_LINE = re.compile(rb"([^\r\n]*)(?:\r*\n|\r|\Z)")
#: The names that pandas gives to an index column when it saves one, or no name at all.
_NO_NAME = re.compile(r"(unnamed[0-9]+|indexlevel[0-9]+)?")


class Further(Column):
    """A column of the user's own. Its text is taken as it stands, whatever its name."""


@dataclass(frozen=True)
class Header:
    """A line of column names. The rows start at byte ``end``, on the next line."""

    names: list[str]
    separator: str
    line: int
    end: int


@lru_cache(maxsize=4096)
def key(name: str) -> str:
    """A name without case, spacing or punctuation: ``Time (s)`` and ``time_s`` are one."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def is_named(name: str) -> bool:
    """Whether someone gave a column this name."""
    return not _NO_NAME.fullmatch(key(name))


def lines(content: bytes, start: int = 0) -> Iterator[tuple[str, int]]:
    """Each line from a byte on, with the byte at which the next starts."""
    while start < len(content):
        line = _LINE.match(content, start, start + MAX_LINE_BYTES)
        assert line is not None
        start = line.end()
        yield line[1].decode(errors="replace"), start


def fields(line: str, separator: str) -> list[str]:
    """One line's fields."""
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return [line]


def possible_headers(content: bytes) -> Iterator[Header]:
    """Each of the first lines, split at each separator that it holds."""
    for number, (line, end) in enumerate(islice(lines(content), TITLE_LINES), 1):
        if end > MAX_LINE_BYTES:
            return
        if line.strip():
            for separator in [mark for mark in SEPARATORS if mark in line] or [","]:
                yield Header(
                    [name.strip() for name in fields(line, separator)], separator, number, end
                )


def find_header(path: Path, content: bytes, schema: Schema) -> Header:
    """The first line that names the most of the schema's columns."""
    known = {key(name) for name in schema.names}
    needed = {key(name) for name in _needed(schema)}
    best, complete, most = None, False, -1
    for header in possible_headers(content):
        # A title may name a column too, so the lines just below a header get their chance.
        if best and complete and (most == len(known) or header.line > best.line + 3):
            break
        keys = {key(name) for name in header.names}
        if (found := (needed <= keys, len(known & keys))) > (complete, most):
            best, (complete, most) = header, found
    if best is None:
        raise GazeError(f"{path} is empty. It needs a header row: {','.join(_needed(schema))}")
    return best


def _needed(schema: Schema) -> list[str]:
    return [column.name for column in schema.columns if not column.optional]


def place_of(where: str, names: Sequence[str], name: str) -> int | None:
    """Which column has a name, if any has."""
    places = [place for place, given in enumerate(names) if key(given) == key(name)]
    if len(places) > 1:
        raise GazeError(
            f"{where}: columns {list_first(place + 1 for place in places)} are all named {name}. "
            "Rename or delete all but one."
        )
    return places[0] if places else None


def locate(where: str, names: Sequence[str], schema: Schema) -> dict[int, Column]:
    """The schema's columns by their places among ``names``, in the schema's order."""
    places = {column: place_of(where, names, column.name) for column in schema.columns}
    found = {place: column for column, place in places.items() if place is not None}
    absent = [column for column, place in places.items() if place is None]
    if lacking := [column.name for column in absent if not column.optional]:
        unsplit = ", with commas, semicolons or tabs between them" if len(names) == 1 else ""
        raise GazeError(
            f"{where}: there is no column {list_first(lacking, 12)}. The header has: "
            f"{list_first((repr(name[:40]) for name in names), 12)}. Name the columns "
            f"{', '.join(_needed(schema))}{unsplit}."
        )
    others = {key(name): name for place, name in enumerate(names) if place not in found}
    for column in absent if others else ():
        # Ignoring an optional column because its name is misspelt would silently change results.
        if close := difflib.get_close_matches(key(column.name), others, n=1, cutoff=0.88):
            raise GazeError(
                f"{where}: is the column {others[close[0]][:40]!r} meant to be {column.name}? "
                f"Rename it to {column.name}, or to something unlike it."
            )
    return found


def further_columns(
    names: Sequence[str], taken: Container[int], schema: Schema
) -> dict[int, Column]:
    """The other columns that have a name of their own, by their places, to be read as text."""
    keys = Counter(key(name) for name in [*names, *schema.names])
    return {
        place: Further(name, "text", "", optional=True, blank=True)
        for place, name in enumerate(names)
        if place not in taken and keys[key(name)] == 1 and is_named(name)
    }
