"""When each stimulus was on the screen: from the rows' labels, or between two messages."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gaze_platform.recordings.formats.clock import Floats
from gaze_platform.recordings.formats.export import Message, Picture, Recording, Showing

LABELS: tuple[str, ...] = ("trial", "stimulus", "media", "question_id")
_PICTURE = [f"picture_{side}" for side in Picture._fields]
_NOTHING = ("", "No media", "Eyetracker Calibration")
_PIXELS = re.compile(r"-?[0-9]{1,5}([.,][0-9]{1,2}|\.[0-9]{4,})?")
_PICTURE_FILE = re.compile(r"[^\s/\\=:,;\"']{1,200}\.(?:jpe?g|png|bmp|webp|tiff?|gif)\b", re.I)
#: An event's stamp may be rounded to the other side of its sample.
_ROUNDING_S = 0.002


def changes(rows: pd.DataFrame, roles: Iterable[str] = LABELS) -> NDArray[np.bool_]:
    """Whether each row differs in one of these roles from the row before; the first does."""
    changed = np.arange(len(rows)) == 0
    for role in rows.columns.intersection(list(roles)):
        changed[1:] |= np.diff(pd.factorize(rows[role])[0]) != 0
    return changed


def from_labels(rows: pd.DataFrame, onsets: Floats, offsets: Floats) -> list[Showing]:
    """Each run of samples with one label and ``stretch``, widened to the events at its edges."""
    if rows.empty or rows.columns.intersection(LABELS).empty:
        return []
    first = np.flatnonzero(changes(rows, (*LABELS, "stretch")))
    last = np.append(first[1:], len(rows)) - 1
    time_s = rows.time.to_numpy()
    around = np.concatenate([[-np.inf], time_s, [np.inf]])
    ends = np.maximum.reduceat(rows.end.to_numpy(), first) if "end" in rows else time_s[last]
    labels = rows[rows.columns.intersection([*LABELS, *_PICTURE])]
    heads, tails = (labels.iloc[places].to_dict("records") for places in (first, last))
    showings, free_from = [], -np.inf
    for a, b, end_s, head, tail in zip(first, last, ends, heads, tails, strict=True):
        start_s = min([time_s[a], *_within(onsets, around[a], time_s[a] + _ROUNDING_S)[-1:]])
        end_s = max([end_s, *_within(offsets, time_s[b] - _ROUNDING_S, around[b + 2])[:1]])
        end_s = min(end_s, around[b + 2])
        if names := _names(head):
            picture = _picture(head) if _picture(head) == _picture(tail) else None
            question_id = head.get("question_id", "")
            showings.append(Showing(max(start_s, free_from), end_s, names, picture, question_id))
            free_from = end_s
    return showings


def _within(times: Floats, after: float, before: float) -> Floats:
    return times[np.searchsorted(times, after, "right") : np.searchsorted(times, before)]


def _names(row: dict[str, str]) -> tuple[str, ...]:
    roles: list[str] = [role for role in LABELS[1:] if role in row] or ["trial"]
    names = [row[role] for role in roles if row[role] not in _NOTHING]
    if names and row.get("trial", names[0]) != names[0]:
        names.append(f"{row['trial']} {names[0]}")
    return tuple(dict.fromkeys(names))


def picture_files(texts: pd.Series) -> pd.Series:
    """The name of the picture that each text mentions; NaN where there is none."""
    found = {text: name[0] for text in texts.unique() if (name := _PICTURE_FILE.search(text))}
    return texts.map(found).astype(object)


def pixels(cell: str) -> float | None:
    """A size or a position in pixels, if the cell holds one unambiguous number."""
    cell = re.sub(r"(?<=[0-9])\s(?=[0-9]{3}\b)", "", cell)
    return float(cell.replace(",", ".")) if _PIXELS.fullmatch(cell) else None


def _picture(row: dict[str, str]) -> Picture | None:
    sides = [side for role in _PICTURE if (side := pixels(row.get(role, ""))) is not None]
    return Picture(*sides) if len(sides) == 4 and min(sides[2:]) > 0 else None


def between(recording: Recording, start: str, end: str) -> tuple[list[Showing], int]:
    """Showings from each message that begins with ``start`` to the next that begins with ``end``.

    Each goes by the names of the export's own showing there, and by the messages within it. Also
    counts the starts that have no end.
    """
    messages = sorted(recording.messages, key=lambda message: message.time_s)
    texts = [message.text.casefold() for message in messages]
    starts, ends = (
        [place for place, text in enumerate(texts) if text.startswith(prefix.casefold())]
        for prefix in (start, end)
    )
    showings = []
    for place, following in pairwise([*starts, len(messages)]):
        if closing := ends[bisect_right(ends, place) : bisect_left(ends, following + 1)]:
            showings.append(_spanning(messages[place : closing[0] + 1], recording.showings))
    return showings, len(starts) - len(showings)


def _spanning(messages: list[Message], known: list[Showing]) -> Showing:
    start_s, end_s = messages[0].time_s, messages[-1].time_s
    there = [
        showing for showing in known if showing.start_s <= (start_s + end_s) / 2 <= showing.end_s
    ]
    texts = [message.text for message in messages[:-1]]
    files = [] if there else [name for text in texts for name in _PICTURE_FILE.findall(text)]
    names = (*(name for showing in there for name in showing.names), *files, *texts)
    pictures = {showing.picture for showing in there} - {None}
    picture = pictures.pop() if len(pictures) == 1 else None
    question_id = there[0].question_id if there else ""
    return Showing(start_s, end_s, tuple(dict.fromkeys(names)), picture, question_id)
