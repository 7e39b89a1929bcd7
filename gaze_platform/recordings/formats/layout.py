"""A program's table: what its headers mean, where it is in a file, and which lines are no rows."""

import re
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from gaze_platform.errors import GazeError, list_first
from gaze_platform.io.tables import parse_rows
from gaze_platform.io.tables.header import Header, key, place_of
from gaze_platform.recordings.formats.eyes import FLAGS
from gaze_platform.schemas.schema import Column, Kind

#: The ways to get a position, best first: the roles that each needs, and what it is called.
_POSITIONS = {
    ("left_x", "left_y", "right_x", "right_y"): "both",
    ("left_pair", "right_pair"): "both",
    ("x", "y"): "as exported",
    ("left_x", "left_y"): "left",
    ("right_x", "right_y"): "right",
    ("left_pair",): "left",
    ("right_pair",): "right",
    ("fixation_x", "fixation_y"): "as exported",
}


@dataclass(frozen=True)
class Layout:
    """One program's table. Patterns are matched against names without case and punctuation.

    ``columns`` gives each role its patterns, separated by spaces, best first. ``clocks`` gives the
    patterns of the time columns, best first, each with its possible units. With no units, the
    column's name must end in one.
    """

    format: str
    clocks: Mapping[str, tuple[str, ...]]
    columns: Mapping[str, str]
    position_unit: str | None = "px"
    validity: dict[str, bool] = field(default_factory=FLAGS.copy)
    #: A pattern that the title rows or the header must match. It tells apart programs whose columns
    #: have the same names.
    signature: str = ""
    #: Whether some rows are events, which may stop early, and not samples.
    has_events: bool = False
    #: A pattern over bytes for lines that are not rows of the table.
    remarks: bytes = b""
    #: Where messages have short rows of their own: a pattern over bytes for what stands between
    #: the time and the text, with a tab for the separator.
    before_message: bytes = b""
    #: Where (0, 0) is. Empty if the experiment's script decides that.
    origin: str = "top-left"
    #: For an export with a row per fixation: patterns as in ``columns``, which they replace.
    fixations: Mapping[str, str] = field(default_factory=dict)
    #: The unit of those fixations' durations, and whether a row's time is its fixation's end.
    duration_unit: str = "ms"
    timed_at_end: bool = False


@dataclass(frozen=True)
class Found:
    """A layout in a file: the place of each role's column."""

    layout: Layout
    header: Header
    places: dict[str, int]
    eyes: str

    def name(self, role: str) -> str:
        return self.header.names[self.places[role]]

    @property
    def clock_units(self) -> tuple[str, ...]:
        clocks = self.layout.clocks.items()
        return next((u for p, u in clocks if re.fullmatch(p, key(self.name("time")))), ())

    @property
    def other_clocks(self) -> tuple[str, ...]:
        pattern = re.compile("|".join(self.layout.clocks))
        others = (name for name in self.header.names if name != self.name("time"))
        return tuple(name for name in others if pattern.fullmatch(key(name)))


def places_of(
    path: Path, header: Header, patterns: Mapping[str, str], named: Mapping[str, str]
) -> dict[str, int]:
    """The place of each role that the header has. ``named`` columns replace the patterns."""
    where, keys = f"{path}, line {header.line}", [key(name) for name in header.names]
    places = {}
    for role, options in patterns.items():
        matches = (k for option in options.split() for k in keys if re.fullmatch(option, k))
        if role not in named and (match := next(matches, None)):
            places[role] = place_of(where, header.names, match)
    for role, name in named.items():
        exact = header.names.count(name) == 1
        places[role] = header.names.index(name) if exact else place_of(where, header.names, name)
    return {role: place for role, place in places.items() if place is not None}


def refuse_rivals(
    path: Path, content: bytes, header: Header, patterns: Mapping[str, str], named: Container[str]
) -> None:
    """Ask which is meant where two columns could have one role, and would give other numbers."""
    for role in (r for r in ("x", "y", "duration", "subject") if r in patterns and r not in named):
        fits = re.compile(patterns[role].replace(" ", "|")).fullmatch
        kind: Kind = "text" if role == "subject" else "number"
        names = {place: name for place, name in enumerate(header.names) if fits(key(name))}
        if len(names) < 2:
            continue
        rivals = {place: Column(name, kind, "", blank=True) for place, name in names.items()}
        try:
            rows = parse_rows(path, content, header, rivals).rows.dropna()
        except GazeError:  # a column of words is no rival, and any other fault is reported later
            continue
        if role == "subject":  # other names for the same people change nothing
            differ = len(rows.drop_duplicates()) > rows.nunique().min()
        else:
            rows = rows / rows.mean() if role == "duration" else rows  # in whatever unit
            differ = (np.ptp(rows.to_numpy(), axis=1) > rows.abs().max().max() / 200).any()
        if differ:
            raise GazeError(
                f"{path}: the columns {list_first(rows, last=' and ')} could each be {role}, and "
                f"they differ. Say which is meant with --column {role}=NAME."
            )


def find_layout(
    path: Path, header: Header, title: str, layouts: Sequence[Layout], named: Mapping[str, str]
) -> Found | None:
    """The first layout whose time and position columns this header has."""
    keys = {key(name) for name in header.names}
    text = " ".join([key(title), *map(key, header.names)])
    for layout in layouts:
        timed = "time" in named or any(re.fullmatch(p, k) for p in layout.clocks for k in keys)
        if not timed or not re.search(layout.signature, text):
            continue
        centres = {f"fixation_{a}": layout.fixations[a] for a in "xy" if a in layout.fixations}
        patterns = {"time": " ".join(layout.clocks), **layout.columns, **centres}
        places = places_of(path, header, patterns, named)
        usable = (roles for roles in _POSITIONS if places.keys() >= {"time", *roles})
        if roles := next(usable, None):
            require_named(path, header, named, places)
            spare = {role for others in _POSITIONS for role in others} - set(roles)
            kept = {role: place for role, place in places.items() if role not in spare}
            return Found(layout, header, kept, _POSITIONS[roles])
    return None


def require_named(
    path: Path, header: Header, named: Mapping[str, str], places: Mapping[str, int]
) -> None:
    """Refuse a ``--column`` that the header lacks."""
    if absent := [name for role, name in named.items() if role not in places]:
        raise GazeError(
            f"{path}, line {header.line}: there is no column {list_first(map(repr, absent))}. The "
            f"header has: {list_first((repr(name[:40]) for name in header.names), 40)}. Correct "
            "--column."
        )


@dataclass(frozen=True)
class Remarks:
    """An export's lines that are not rows: its title, reports by line, and repeated headers."""

    title: str
    texts: dict[int, str]
    headers: list[int]


def set_apart(content: bytes, found: Found) -> tuple[bytes, Found, Remarks]:
    """The table with its remarks emptied, so that each row keeps its line's number."""
    header, layout = found.header, found.layout
    top = content[: header.end]
    line = top.rstrip(b"\r\n").splitlines()[-1]
    title = top.decode(errors="replace")
    texts: dict[int, str] = {}
    headers: list[int] = []
    if layout.remarks or layout.before_message or content.find(line, header.end) >= 0:
        body = content[header.end :]
        body = body if b"\n" in body else body.replace(b"\r", b"\n")
        headers = list(_by_line(re.finditer(re.escape(line), body), body, header.line))
        body = body.replace(line, b"")
        if layout.remarks:
            texts = _by_line(re.finditer(layout.remarks, body), body, header.line)
            body = re.sub(layout.remarks, b"", body)
        if layout.before_message:
            body, found = _with_message_column(body, found)
        content = top + body
    if header.separator == "," and re.search(rb"[,\n]\(", content[len(top) - 1 : len(top) + 9999]):
        content = top + re.sub(rb"\([^()\r\n]*\)", rb'"\g<0>"', content[header.end :])
    return content, found, Remarks(title, texts, headers)


def _by_line(matches: Iterable[re.Match[bytes]], body: bytes, above: int) -> dict[int, str]:
    found, line, counted = {}, above + 1, 0
    for match in matches:
        line += body.count(b"\n", counted, match.start())
        counted = match.start()
        found[line] = match[0].decode(errors="replace")
    return found


def _with_message_column(body: bytes, found: Found) -> tuple[bytes, Found]:
    """Move each text that has a row of its own into the column of the messages."""
    names, mark = found.header.names, found.header.separator.encode()
    if "message" not in found.places:
        header = replace(found.header, names=[*names, "Event"])
        found = replace(found, header=header, places=found.places | {"message": len(names)})
    bare = rb'(?m)^("?-?[0-9][0-9.%s]*"?)%s([^%s\r\n]+)[%s]*(?=[\r\n])'
    lead = found.layout.before_message.replace(b"\t", re.escape(mark))
    pattern = bare % (b"" if mark == b"," else b",", lead, mark, mark)
    return re.sub(pattern, rb"\1" + mark * found.places["message"] + rb"\2", body), found
