"""Reading a table of samples by its layout, into recordings."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gaze_platform.errors import GazeError
from gaze_platform.io.tables import Table, parse_rows
from gaze_platform.io.tables.header import Header, key
from gaze_platform.io.tables.numbers import MISSING
from gaze_platform.recordings.formats import clock, eyes
from gaze_platform.recordings.formats.export import Export, Hints, Message, Recording, Size
from gaze_platform.recordings.formats.layout import Found
from gaze_platform.recordings.formats.showings import changes, from_labels, pixels
from gaze_platform.schemas.schema import Column

_NUMERIC = re.compile(r"time|end|duration|fine_time_us|(left_|right_)?[xy]")
_ONSET, _OFFSET = (f"(?:Image|ImageStimulus){edge}" for edge in ("Start", "End"))
_RESOLUTION = re.compile(r"resolution\W{0,5}([0-9]{3,5}) ?[x×] ?([0-9]{3,5})", re.I)
_PARTICIPANT = re.compile(r'^"?Participant(?: name)?:"?[\t;, ]+"?([^\t;,"\r\n]+)', re.I | re.M)


def read_roles(
    path: Path, content: bytes, header: Header, places: Mapping[str, int], ragged: bool = False
) -> Table:
    """The columns at these places, named by their roles. Any cell may be empty."""
    wanted: dict[int, Column] = {}
    for role, place in sorted(places.items(), key=lambda item: "subject" not in item):
        numeric = _NUMERIC.fullmatch(role)
        column = Column(role, "number" if numeric else "text", "", blank=True)
        if wanted.setdefault(place, column).kind != column.kind:
            raise GazeError(
                f"{path}: {header.names[place]!r} cannot be both {wanted[place].name} and {role}. "
                "Correct --column."
            )
    table = parse_rows(path, content, header, wanted, ragged)
    rows = pd.DataFrame({r: table.rows[wanted[p].name] for r, p in places.items()}, copy=False)
    return Table(path, rows, table.cut_rows)


def read_export(path: Path, content: bytes, found: Found, hints: Hints) -> Export:
    """The recordings in a table whose layout is known."""
    title = content[: found.header.end].decode(errors="replace")
    ragged = found.layout.has_events
    table = read_roles(path, _only_rows(content, found), found.header, found.places, ragged)
    rows = _with_positions(path, table.rows, found)
    if not rows.is_sample.any():
        raise GazeError(f"{path} has a header but no samples. Export it again, with the gaze.")
    if "subject" in rows and (rows.subject == "").all():
        rows = rows.drop(columns="subject")
    require_filled(path, rows[rows.is_sample], {"time", "end", "duration", "subject"}, found.places)
    rows = _in_seconds(path, rows, found, hints)
    sittings = [role for role in ("subject", "recording") if role in rows]
    parts = [part for _, part in rows.groupby(sittings, sort=False)] if sittings else [rows]
    where = f"{path}, {found.name('time')}"
    return Export(
        path,
        found.layout.format,
        [_recording(part, title, where) for part in parts if part.is_sample.any()],
        clock=found.name("time"),
        eyes=found.eyes,
        position_unit=hints.position_unit or found.layout.position_unit or _unit_in_name(found),
        other_clocks=found.other_clocks,
        cut_rows=table.cut_rows,
        other_rows=int((~rows.is_sample).sum()),
    )


def require_filled(
    path: Path, rows: pd.DataFrame, roles: set[str], places: Mapping[str, int]
) -> None:
    """Refuse an empty cell in any of these roles."""
    for role in rows.columns.intersection(sorted(roles)):
        empty = rows[role].isna() if _NUMERIC.fullmatch(role) else rows[role] == ""
        if empty.any():
            raise GazeError(
                f"{path}, line {empty.idxmax()}: the {role} (column {places[role] + 1}) is "
                "missing. Fill it in, or delete the row."
            )


def _unit_in_name(found: Found) -> str | None:
    x = next(role for role in found.places if role.endswith("x"))
    return "px" if re.search("(px|pix|pixels?)$", key(found.name(x))) else None


def _only_rows(content: bytes, found: Found) -> bytes:
    """Empty the lines that are no rows, such as the header of a second file pasted below."""
    end = found.header.end
    line = content[:end].rstrip(b"\r\n").splitlines()[-1]
    if found.layout.remarks or content.find(line, end) >= 0:
        body = content[end:].replace(line, b"")
        remarks = found.layout.remarks
        content = content[:end] + (re.sub(remarks, b"", body) if remarks else body)
    if found.header.separator == "," and re.search(rb"[,\n]\(", content[end - 1 : end + 9999]):
        return content[:end] + re.sub(rb"\([^()\r\n]*\)", rb'"\g<0>"', content[end:])
    return content


def _with_positions(path: Path, rows: pd.DataFrame, found: Found) -> pd.DataFrame:
    """Add ``x`` and ``y``, and ``is_sample``."""
    valid = {
        role.removesuffix("valid"): eyes.is_valid(path, rows[role], found.layout.validity)
        for role in rows
        if role.endswith("valid")
    }
    if "" not in valid and len(valid) == 2:
        valid[""] = valid["left_"] | valid["right_"]
    points, written = [], np.zeros(len(rows), bool)
    for eye in ("", "left_", "right_"):
        if f"{eye}pair" in rows:
            x, y = eyes.split_pairs(path, rows[f"{eye}pair"])
        elif f"{eye}x" in rows:
            x, y = rows[f"{eye}x"].to_numpy(), rows[f"{eye}y"].to_numpy()
        else:
            continue
        written |= ~np.isnan(x)
        points.append(eyes.seen(x, y, valid.get(eye, valid.get("", True))))
    x, y = eyes.merged(points)
    is_sample = written | _lost_sample(rows) if found.layout.has_events else True
    spent = [role for role in rows if role.startswith(("left_", "right_"))]
    return rows.drop(columns=spent).assign(x=x, y=y, is_sample=is_sample)


def _lost_sample(rows: pd.DataFrame) -> NDArray[np.bool_]:
    """Whether each row is a sample, if it has no position: an event's row has none either."""
    if "sensor" in rows and (tracked := rows.sensor.str.lower() == "eye tracker").any():
        return tracked.to_numpy()
    if coded := [role for role in rows if role.endswith("valid")]:
        return ~rows[coded].isin(MISSING).all(axis=1).to_numpy()
    if "fine_time_us" in rows:
        return rows.fine_time_us.notna().to_numpy()
    return rows.filter(["event", "message"]).isin(MISSING).all(axis=1).to_numpy()


def _in_seconds(path: Path, rows: pd.DataFrame, found: Found, hints: Hints) -> pd.DataFrame:
    """Convert ``time``, and give fixations their ``end``."""
    named, units = clock.unit_named(found.name("time")), found.clock_units
    unit = hints.time_unit or (named if named in units or not units else None)
    if unit is None and units:
        unit = clock.fitting_unit(rows.time.to_numpy()[rows.is_sample.to_numpy()], units)
    if unit is None:
        raise GazeError(
            f"{path}: {found.name('time')!r} does not say its unit. Give it with --time-unit "
            f"({', '.join(clock.PER_SECOND)})."
        )

    def seconds(role: str) -> pd.Series:
        own = None if role == "time" else clock.unit_named(found.name(role))
        values = rows[role] / clock.PER_SECOND[own or unit]
        if (absurd := values.abs() > 1e11).any():
            raise GazeError(
                f"{path}, line {absurd.idxmax()}: {found.name(role)} is thousands of years. "
                "Correct it, or give its unit with --time-unit."
            )
        return values

    if "duration" in rows:
        return rows.assign(time=seconds("time"), end=seconds("time") + seconds("duration"))
    return rows.assign(**{role: seconds(role) for role in ("time", "end") if role in rows})


def _recording(rows: pd.DataFrame, title: str, where: str) -> Recording:
    rows, restarts = _on_one_clock(rows)
    onset, offset = (_events(rows, pattern) for pattern in (_ONSET, _OFFSET))
    if "stimulus" not in rows and "event_value" in rows:
        shown = rows.event_value.where(onset).mask(offset, "")
        rows = rows.assign(stimulus=shown.ffill().fillna(""))
    rows = rows.assign(stretch=rows.stretch + np.cumsum(onset))
    samples = rows[rows.is_sample]
    if "end" not in rows:
        fine_s = samples.fine_time_us.to_numpy() / 1e6 if "fine_time_us" in rows else None
        samples = samples.assign(time=clock.unrounded(samples.time.to_numpy(), fine_s))
        clock.check_rate(samples.time.to_numpy(), where)
    head = samples.iloc[0]
    participant = _PARTICIPANT.search(title)
    return Recording(
        samples.filter(["time", "end", "x", "y"]).rename(
            columns={"time": "time_s", "end": "end_s"}
        ),
        subject=head.get("subject") or (participant[1].strip() if participant else ""),
        name=head.get("recording", ""),
        showings=from_labels(samples, rows.time.to_numpy()[onset], rows.time.to_numpy()[offset]),
        messages=_messages(rows),
        screen_px=_screen(head, title),
        restarts=restarts,
    )


def _on_one_clock(rows: pd.DataFrame) -> tuple[pd.DataFrame, int]:
    """Sort the rows, with the ``stretch`` after each restart of the clock put after the last."""
    if rows.time.hasnans:  # events, where the clock is the tracker's own
        rows = rows.assign(time=rows.time.bfill().ffill())
    places = np.flatnonzero(rows.is_sample)
    start_s = rows.time.to_numpy()[places]
    end_s = rows.end.to_numpy()[places] if "end" in rows else start_s
    again = clock.restarts(start_s, end_s, changes(rows[rows.is_sample]))
    stretch = np.zeros(len(rows), np.intp)
    if len(again):
        stretch[places[again]] = 1
        stretch = np.cumsum(stretch)
        edges = np.append(0, again)
        lead = np.maximum.reduceat(end_s, edges)[:-1] - np.minimum.reduceat(start_s, edges)[1:]
        shift = np.append(0, np.cumsum(np.ceil(lead) + 1))[stretch]
        rows = rows.assign(**{r: rows[r] + shift for r in ("time", "end") if r in rows})
    rows = rows.assign(stretch=stretch)
    ordered = rows if rows.time.is_monotonic_increasing else rows.sort_values("time", kind="stable")
    return ordered, len(again)


def _events(rows: pd.DataFrame, pattern: str) -> NDArray[np.bool_]:
    if "event" not in rows:
        return np.zeros(len(rows), bool)
    return rows.event.isin([e for e in rows.event.unique() if re.fullmatch(pattern, e)]).to_numpy()


def _messages(rows: pd.DataFrame) -> list[Message]:
    """A marker that stays in force over several samples is one message, and 0 is none."""
    roles = [role for role in ("event", "event_value", "message") if role in rows]
    rows = rows.loc[changes(rows, roles) | ~rows.is_sample, ["time", *roles]]
    logged = rows[~rows[roles].isin([*MISSING, "0"]).all(axis=1)]
    return [Message(t, " ".join(words).strip()) for t, *words in logged.itertuples(index=False)]


def _screen(row: pd.Series, title: str) -> Size | None:
    width, height = (pixels(row.get(role, "")) for role in ("screen_width", "screen_height"))
    if width and height:
        return width, height
    stated = _RESOLUTION.search(f"resolution {row.get('resolution', '')}\n{title}")
    return (float(stated[1]), float(stated[2])) if stated else None
