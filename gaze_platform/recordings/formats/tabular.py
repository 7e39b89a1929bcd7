"""Reading a table of samples or fixations by its layout, into recordings."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gaze_platform.errors import GazeError
from gaze_platform.io.tables import Table, empty_cell, parse_rows
from gaze_platform.io.tables.header import Header, key
from gaze_platform.io.tables.numbers import MISSING
from gaze_platform.recordings.formats import clock, eyes
from gaze_platform.recordings.formats.export import BadRecording, Export, Hints
from gaze_platform.recordings.formats.layout import Found, places_of, set_apart
from gaze_platform.recordings.formats.recording import recordings_of
from gaze_platform.recordings.formats.showings import picture_files
from gaze_platform.schemas.schema import Column

_NUMERIC = re.compile(r"time|start|end|duration|fine_time_us|(left_|right_|fixation_)?[xy]")
#: From one fixation's start to the next one's.
_STEPS_S = (0.04, 3)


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
    content, found, remarks = set_apart(content, found)
    table, found, unit = _read_rows(path, content, found, hints)
    rows = table.rows
    if not rows.is_sample.any():
        raise BadRecording(f"{path} has a header but no samples. Export it again, with the gaze.")
    if "subject" in rows and (rows.subject == "").all():
        rows = rows.drop(columns="subject")
    require_filled(path, rows[rows.is_sample], {"time", "end", "duration", "subject"}, found.places)
    rows = _in_seconds(path, rows, found, unit)
    if found.layout.format == "smi" and "stimulus" not in rows:
        rows = rows.assign(stimulus=picture_files(rows.message).ffill().fillna(""))
    return Export(
        path,
        found.layout.format,
        recordings_of(rows, remarks, f"{path}, {found.name('time')}"),
        clock=found.name("time"),
        eyes=found.eyes,
        position_unit=hints.position_unit or _position_unit(found, rows),
        origin=found.layout.origin or "top-left",
        origin_assumed=not found.layout.origin,
        other_clocks=found.other_clocks,
        cut_rows=table.cut_rows,
        other_rows=int((~rows.is_sample).sum()),
    )


def _read_rows(
    path: Path, content: bytes, found: Found, hints: Hints
) -> tuple[Table, Found, str | None]:
    """The rows, as samples or as fixations; the columns that were read; and the unit of time.

    Tobii's and Gazepoint's programs give both the same columns, so only the times show which it is.
    """

    def read(columns: Found) -> tuple[Table, Found]:
        table = read_roles(path, content, columns.header, columns.places, columns.layout.has_events)
        rows, sides = _with_positions(path, table.rows, columns, hints)
        return replace(table, rows=rows), replace(columns, eyes=sides or columns.eyes)

    named, units = clock.unit_named(found.name("time")), found.clock_units
    unit = hints.time_unit or (named if named in units or not units else None)
    units = (unit,) if unit else units
    of_fixations = _fixation_columns(path, found, hints)
    # Most exports are plainly of samples, and are read only once.
    samples = None if "fixation_x" in found.places else read(found)
    stamps = samples[0].rows.time.to_numpy() if samples else np.empty(0)
    told = "duration" in found.places
    if of_fixations and (told or not samples or _far_apart(stamps, units)):
        table, columns = read(of_fixations)
        fitting = _unit_of_fixations(table.rows, columns, units)
        if fitting or told:
            return table, columns, fitting or next(iter(units), None)
    if not samples:
        raise GazeError(
            f"{path} has its fixations' places, but neither a row per fixation with its duration "
            "nor the gaze on the screen. Export it again, with the gaze points."
        )
    if units and not unit:
        unit = clock.fitting_unit(stamps[samples[0].rows.is_sample.to_numpy()], units)
    return *samples, unit


def require_filled(
    path: Path, rows: pd.DataFrame, roles: set[str], places: Mapping[str, int]
) -> None:
    """Refuse an empty cell in any of these roles."""
    for role in rows.columns.intersection(sorted(roles)):
        empty = rows[role].isna() if _NUMERIC.fullmatch(role) else rows[role] == ""
        if empty.any():
            line, name = empty.idxmax(), f"the {role} (column {places[role] + 1})"
            problem = empty_cell(name, rows.loc[line], last=rows.index[0] < line == rows.index[-1])
            raise GazeError(f"{path}, line {line}: {problem}")


def _position_unit(found: Found, rows: pd.DataFrame) -> str | None:
    if found.layout.origin == "center":  # PsychoPy's other units give small numbers
        return "px" if (rows.x.abs() > 60).any() or (rows.y.abs() > 60).any() else None
    if found.layout.position_unit:
        return found.layout.position_unit
    x = next(role for role in found.places if role.endswith("x"))
    return "px" if re.search("(px|pix|pixels?)$", key(found.name(x))) else None


def _with_positions(
    path: Path, rows: pd.DataFrame, found: Found, hints: Hints
) -> tuple[pd.DataFrame, str]:
    """Add ``x`` and ``y``, and ``is_sample``. Also names the eyes, where each has its columns."""
    valid = {
        role.removesuffix("valid"): eyes.is_valid(path, rows[role], found.layout.validity)
        for role in rows
        if role.endswith("valid")
    }
    if "" not in valid and len(valid) == 2:
        valid[""] = valid["left_"] | valid["right_"]
    centred = "center" in (hints.origin or found.layout.origin)
    points, written = {}, np.zeros(len(rows), bool)
    for eye in ("", "left_", "right_"):
        if f"{eye}pair" in rows:
            x, y = eyes.split_pairs(path, rows[f"{eye}pair"])
        elif f"{eye}x" in rows:
            x, y = rows[f"{eye}x"].to_numpy(), rows[f"{eye}y"].to_numpy()
        else:
            continue
        written |= ~np.isnan(x)
        points[eye.rstrip("_")] = eyes.seen(x, y, valid.get(eye, valid.get("", True)), centred)
    x, y = eyes.merged(list(points.values()))
    is_sample = written | _lost_sample(rows) if found.layout.has_events else np.ones(len(x), bool)
    if found.layout.before_message:  # PsychoPy interpolates their positions
        is_sample &= (rows.message == "").to_numpy()
    if "kind" in rows:
        is_sample &= (rows.kind.str.lower() == "fixation").to_numpy()
    spent = [role for role in rows if role.startswith(("left_", "right_"))]
    return rows.drop(columns=spent).assign(x=x, y=y, is_sample=is_sample), eyes.named(points)


def _lost_sample(rows: pd.DataFrame) -> NDArray[np.bool_]:
    """Among rows without a position, which are lost samples and not events."""
    if "sensor" in rows and (tracked := rows.sensor.str.lower() == "eye tracker").any():
        return tracked.to_numpy()
    if coded := [role for role in rows if role.endswith(("valid", "sample_mark"))]:
        return ~rows[coded].isin(MISSING).all(axis=1).to_numpy()
    if "fine_time_us" in rows:
        return rows.fine_time_us.notna().to_numpy()
    return rows.filter(["event", "message"]).isin(MISSING).all(axis=1).to_numpy()


def _in_seconds(path: Path, rows: pd.DataFrame, found: Found, unit: str | None) -> pd.DataFrame:
    """Convert ``time``, and give fixations their ``end``."""
    if unit is None:
        raise GazeError(
            f"{path}: {found.name('time')!r} does not say its unit. Give it with --time-unit "
            f"({', '.join(clock.PER_SECOND)})."
        )

    def seconds(role: str) -> pd.Series:
        own = None if role == "time" else clock.unit_named(found.name(role))
        if role == "duration" and not own:
            usual = found.layout.duration_unit if found.layout.fixations else unit
            own = clock.duration_unit(rows.duration, usual)
        values = rows[role] / clock.PER_SECOND[own or unit]
        if (absurd := values.abs() > 1e11).any():
            raise GazeError(
                f"{path}, line {absurd.idxmax()}: {found.name(role)} is thousands of years. "
                "Correct it, or give its unit with --time-unit."
            )
        return values

    if "duration" in rows:
        start_s = seconds("start" if "start" in rows else "time")
        if found.layout.timed_at_end and "start" not in rows:
            start_s = start_s - seconds("duration")
        return rows.assign(time=start_s, end=start_s + seconds("duration"))
    return rows.assign(**{role: seconds(role) for role in ("time", "end") if role in rows})


def _fixation_columns(path: Path, found: Found, hints: Hints) -> Found | None:
    """The columns to read if each row is a fixation; none if the export lacks them."""
    named = {role: name for role, name in hints.columns.items() if role == "duration"}
    own = places_of(path, found.header, found.layout.fixations, named)
    if not found.layout.fixations or "duration" not in own:
        return None
    places = found.places
    if own.keys() >= {"x", "y"}:
        of_samples = ("left_", "right_", "fixation_", "valid")
        places = {role: p for role, p in places.items() if not role.startswith(of_samples)}
        return replace(found, places=places | own, eyes="as exported")
    return replace(found, places=places | {r: p for r, p in own.items() if r not in ("x", "y")})


def _far_apart(stamps: clock.Floats, units: tuple[str, ...]) -> bool:
    """Whether the stamps are as far apart as fixations, even with saccades' rows between."""
    steps = np.abs(np.diff(stamps[:10_000]))
    step = np.nanquantile(steps, 0.75) if np.isfinite(steps).any() else np.nan
    return any(_STEPS_S[0] <= step / clock.PER_SECOND[unit] <= _STEPS_S[1] for unit in units)


def _unit_of_fixations(rows: pd.DataFrame, found: Found, units: tuple[str, ...]) -> str | None:
    """The unit of time in which each row's duration reaches about to the next row, if any."""
    rows = rows[rows.is_sample & (rows.duration > 0)]
    if len(rows) < 2:
        return None
    stamps, duration = rows.time.to_numpy(), rows.duration.to_numpy()
    sampled = any(clock.is_sampling(clock.interval(stamps) / clock.PER_SECOND[u]) for u in units)
    if sampled and np.mean(np.diff(duration) == 0) > 0.5:  # a fixation's samples share its length
        return None
    duration_s = duration / clock.PER_SECOND[found.layout.duration_unit]
    lasting = duration_s[1:] if found.layout.timed_at_end else duration_s[:-1]
    for unit in units:
        ratios = np.abs(np.diff(stamps)) / clock.PER_SECOND[unit] / lasting
        if np.mean(ratios > 0.8) > 0.7 and np.median(ratios) < 20:
            return unit
    return None
