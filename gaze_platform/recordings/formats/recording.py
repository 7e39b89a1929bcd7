"""From a table's rows, by their roles, to each sitting's samples, showings and messages."""

import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gaze_platform.errors import counted, list_first
from gaze_platform.io.notes import note
from gaze_platform.io.tables.numbers import MISSING
from gaze_platform.recordings.formats import clock, validation
from gaze_platform.recordings.formats.export import (
    BadRecording,
    Message,
    Recording,
    Size,
    Validation,
    left_out_if_bad,
)
from gaze_platform.recordings.formats.layout import Remarks
from gaze_platform.recordings.formats.showings import changes, from_labels, pixels

_ONSET, _OFFSET = (f"(?:Image|ImageStimulus){edge}" for edge in ("Start", "End"))
_SCREEN = ("screen_width", "screen_height", "resolution")
_RESOLUTION = re.compile(
    r"(?:resolution|calibration area)\W{0,5}([0-9]{3,5}) ?[x×\t,;] ?([0-9]{3,5})", re.I
)
_PARTICIPANT = re.compile(
    r'^"?(?:Participant(?: name)?|## Subject):"?[\t;, ]+"?([^\t;,"\r\n]+)', re.I | re.M
)


def recordings_of(rows: pd.DataFrame, remarks: Remarks, where: str) -> list[Recording]:
    """The sittings that can be used.

    ``rows`` are indexed by line, and in seconds. ``where`` names the file and its clock.
    """
    sittings = [role for role in ("subject", "recording") if role in rows]
    recordings: list[Recording] = []
    faults: list[str] = []
    for names, part in rows.groupby(sittings, sort=False) if sittings else [((), rows)]:
        whose = (f"{role} {name}" for role, name in zip(sittings, names, strict=True))
        with left_out_if_bad(faults):
            if part.is_sample.any():
                recordings.append(_recording(part, remarks, ", ".join([where, *whose])))
    if not recordings:
        raise BadRecording(faults[0])
    return recordings


def _recording(rows: pd.DataFrame, remarks: Remarks, where: str) -> Recording:
    rows, restarts = _on_one_clock(rows, remarks.headers)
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
    elif (again := samples.duplicated(["time", "end"])).any():  # a row for each video frame
        note(f"{where}: joined {counted(again.sum(), 'row')} to the fixations that they repeat.")
        centres = samples.groupby(["time", "end"])[["x", "y"]].transform("mean")
        samples = samples.assign(**centres)[~again]
    head = samples.iloc[0]
    participant = _PARTICIPANT.search(remarks.title)
    messages = _messages(rows)
    return Recording(
        samples.filter(["time", "end", "x", "y"]).rename(
            columns={"time": "time_s", "end": "end_s"}
        ),
        subject=head.get("subject") or (participant[1].strip() if participant else ""),
        name=head.get("recording", ""),
        showings=from_labels(samples, rows.time.to_numpy()[onset], rows.time.to_numpy()[offset]),
        messages=messages,
        screens=[(-np.inf, size) for size in _screen(samples, remarks, where)],
        validations=_validations(samples, remarks, messages),
        restarts=restarts,
    )


def _on_one_clock(rows: pd.DataFrame, headers: list[int]) -> tuple[pd.DataFrame, int]:
    """Sort the rows by time, and count the restarts of the clock.

    The rows between two restarts are a ``stretch``. Each is shifted to follow the one before.
    """
    if rows.time.hasnans:  # events, where the clock is the tracker's own
        rows = rows.assign(time=rows.time.bfill().ffill())
    places = np.flatnonzero(rows.is_sample)
    start_s = rows.time.to_numpy()[places]
    end_s = rows.end.to_numpy()[places] if "end" in rows else start_s
    new = changes(rows[rows.is_sample])
    distinct = np.arange(len(places))
    if "end" in rows:  # a fixation's repeated row is no step back
        distinct = np.flatnonzero(new | changes(rows[rows.is_sample], ("time", "end")))
    again = distinct[clock.restarts(start_s[distinct], end_s[distinct], new[distinct])]
    stretch = np.zeros(len(rows), np.intp)
    if len(again):
        time_s = rows.time.to_numpy()
        firsts = clock.first_rows(time_s, places, again, rows.index.searchsorted(headers))
        stretch[firsts] = 1
        stretch = np.cumsum(stretch)
        # Shift by whole seconds, so that the stretches' samples lie at least a second apart and
        # their messages do not interleave.
        by_samples = np.ceil(_lead(start_s, end_s, again)) + 1
        by_all = np.floor(_lead(time_s, time_s, firsts)) + 1
        shift = np.append(0, np.cumsum(np.maximum(by_samples, by_all)))[stretch]
        rows = rows.assign(**{r: rows[r] + shift for r in ("time", "end") if r in rows})
    rows = rows.assign(stretch=stretch)
    ordered = rows if rows.time.is_monotonic_increasing else rows.sort_values("time", kind="stable")
    return ordered, len(again)


def _lead(start_s: clock.Floats, end_s: clock.Floats, firsts: clock.Rows) -> clock.Floats:
    """How far the end of each stretch is ahead of the next one's start."""
    edges = np.append(0, firsts)
    return np.maximum.reduceat(end_s, edges)[:-1] - np.minimum.reduceat(start_s, edges)[1:]


def _events(rows: pd.DataFrame, pattern: str) -> NDArray[np.bool_]:
    if "event" not in rows:
        return np.zeros(len(rows), bool)
    return rows.event.isin([e for e in rows.event.unique() if re.fullmatch(pattern, e)]).to_numpy()


def _messages(rows: pd.DataFrame) -> list[Message]:
    """A marker that stays in force over several samples is one message, and 0 is none."""
    roles = [role for role in ("event", "event_value", "message") if role in rows]
    if not roles:
        return []
    rows = rows.loc[changes(rows, roles) | ~rows.is_sample, ["time", *roles]]
    logged = rows[~rows[roles].isin([*MISSING, "0"]).all(axis=1)]
    return [Message(t, " ".join(words).strip()) for t, *words in logged.itertuples(index=False)]


def _screen(samples: pd.DataFrame, remarks: Remarks, where: str) -> list[Size]:
    """Its size in pixels, if the columns or else the remarks give one."""
    sizes: list[Size] = []
    for _, row in samples[changes(samples, _SCREEN)].iterrows():
        width, height = (pixels(row.get(role, "")) for role in _SCREEN[:2])
        stated = _sizes(f"resolution {row.get('resolution')}")
        sizes += [(width, height)] if width and height else stated
    sizes = sizes or _sizes(remarks.title)[:1] + _sizes("\n".join(remarks.texts.values()))
    if len(distinct := list(dict.fromkeys(sizes))) > 1:
        raise BadRecording(
            f"{where}: the screen changes its size within a recording: "
            f"{list_first(f'{w:g}x{h:g}' for w, h in distinct)}. Split the file where it does."
        )
    return distinct


def _sizes(text: str) -> list[Size]:
    return [(float(width), float(height)) for width, height in _RESOLUTION.findall(text)]


def _validations(
    samples: pd.DataFrame, remarks: Remarks, messages: list[Message]
) -> list[Validation]:
    """A report that stands between the rows holds from the next sample on."""
    order = np.argsort(samples.index) if remarks.texts else np.empty(0, np.intp)
    following = np.append(samples.time.to_numpy()[order], np.inf)
    times = following[samples.index[order].searchsorted(list(remarks.texts))]
    lines = [Message(-np.inf, line) for line in remarks.title.splitlines()]
    lines += [*map(Message, times, remarks.texts.values()), *messages]
    reports = validation.of_reports(sorted(lines, key=lambda line: line.time_s))
    return validation.of_columns(samples.iloc[0].to_dict()) or reports
