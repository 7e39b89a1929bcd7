"""EyeLink's ASC files: the samples, or the tracker's fixations where there are no samples."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gaze_platform.errors import GazeError
from gaze_platform.io.limits import check_rows
from gaze_platform.recordings.formats import clock, eyes
from gaze_platform.recordings.formats.export import Export, Message, Recording, Size
from gaze_platform.recordings.formats.eyelink_trials import NUMBER, showings

#: A line that is no sample: its number, from 0, and its words.
Line = tuple[int, list[str]]

_SIGN = re.compile(rb"(?m)^(\*\* CONVERTED FROM |START\s+[0-9]+\s+(LEFT|RIGHT)|MSG\s[0-9]{3,}\s)")
_MESSAGE = re.compile(rf"({NUMBER}) (?:(-?[0-9]{{1,9}}) )?(.+)")
_COORDS = re.compile(rf"(GAZE|DISPLAY)_COORDS[ =]+{'[ ,]+'.join([f'({NUMBER})'] * 4)}")
#: What the tracker logs by itself, which would bury the experiment's messages.
_HOUSEKEEPING = re.compile(
    r"!CAL|!MODE|VALIDATE |RECCFG|ELCL|THRESHOLDS|PUPIL_DATA|RETRACE_|\w+_COORDS|CAMERA_LENS"
)
_BATCH = 500_000


def is_asc(content: bytes) -> bool:
    """Whether this is what edf2asc writes."""
    return bool(_SIGN.search(content, 0, 1 << 14))


def read_asc(path: Path, content: bytes) -> Export:
    """One recording, with a showing for each trial."""
    whole, cut_rows = _whole_lines(content)
    check_rows(path, whole.count(b"\n"))
    lines, starts_with_digit = _split(whole)
    places = np.flatnonzero(~starts_with_digit)
    texts = (line.decode(errors="replace") for line in lines.take(places).to_pylist())
    others = [
        (p, words) for p, t in zip(places.tolist(), texts, strict=True) if (words := t.split())
    ]
    recorded, sides = _eyes_recorded(path, others, len(lines))
    places = np.flatnonzero(starts_with_digit & (recorded > 0))
    if len(places):
        samples = _samples(path, lines, places, recorded[places] == 2)
    else:
        samples, sides = _fixations(path, others)
    messages = list(_messages(others))
    samples, screen_px = _on_screen(samples, messages)
    blocks = [m.time_s for m in _messages(others, "START")]
    recording = Recording(
        samples,
        showings=showings(samples, messages, blocks, screen_px),
        messages=[m for m in messages if not _HOUSEKEEPING.match(m.text)],
        screen_px=screen_px,
    )
    return Export(
        path,
        "eyelink-asc",
        [recording],
        clock="the tracker's",
        eyes="both" if len(sides) == 2 else sides.pop().lower(),
        cut_rows=cut_rows,
        other_rows=len(lines) - len(samples),
    )


def _whole_lines(content: bytes) -> tuple[bytes, int]:
    """A sample without its line end may have lost digits."""
    if b"\n" not in content:
        content = content.replace(b"\r", b"\n")
    end = content.rfind(b"\n") + 1
    last = content[end:].rstrip(b"\0\x1a")
    if last[:1].isdigit() and not re.search(rb"\s[.A-Z]{3,}\s*$", last):
        return content[:end], 1
    return content[:end] + last + b"\n" if last else content[:end], 0


def _split(content: bytes) -> tuple[pa.Array, NDArray[np.bool_]]:
    """The lines, without copying them, and whether each starts with a digit."""
    data = np.frombuffer(content, np.uint8)
    step = 1 << 26
    ends = [np.flatnonzero(data[a : a + step] == 10) + a + 1 for a in range(0, len(data), step)]
    edges = np.concatenate([np.zeros(1, np.int64), *ends])
    buffers = [None, pa.py_buffer(edges), pa.py_buffer(content)]
    first = data[edges[:-1]]
    lines = pa.Array.from_buffers(pa.large_binary(), len(first), buffers)
    return lines, (first >= ord("0")) & (first <= ord("9"))


def _eyes_recorded(path: Path, others: list[Line], count: int) -> tuple[NDArray[np.int8], set[str]]:
    """How many eyes were being recorded at each line, and which there were in all."""
    edges, counts, sides = [0], [0], set()
    for place, words in others:
        if words[0] in ("SAMPLES", "EVENTS") and words[1:2] in (["HREF"], ["PUPIL"]):
            raise GazeError(
                f"{path}, line {place + 1}: the positions are {words[1]} values, not places on the "
                "screen. Convert the EDF file again, with gaze positions."
            )
        if words[0] in ("START", "END") or words[:2] == ["SAMPLES", "GAZE"]:
            named = {"LEFT", "RIGHT"}.intersection(words)
            edges.append(place)
            counts.append(len(named))
            sides |= named
    return np.repeat(np.array(counts, np.int8), np.diff(edges, append=count)), sides


def _samples(
    path: Path, lines: pa.Array, places: NDArray[np.intp], binocular: NDArray[np.bool_]
) -> pd.DataFrame:
    """A line has the time, and then x, y and the pupil of each eye."""
    values = np.empty((3, len(places)))
    for both in (False, True):
        chosen = np.flatnonzero(binocular == both)
        for start in range(0, len(chosen), _BATCH):
            rows = chosen[start : start + _BATCH]
            time_ms, *xy = _numbers(path, lines, places[rows], [0, 1, 2, 4, 5][: 3 + 2 * both])
            points = [eyes.seen(x, y) for x, y in zip(xy[::2], xy[1::2], strict=True)]
            values[:, rows] = time_ms / 1000, *eyes.merged(points)
    if len(back := np.flatnonzero(np.diff(values[0]) < 0)):
        raise GazeError(
            f"{path}, line {places[back[0] + 1] + 1}: the clock goes back. Split the file there, "
            "or convert each EDF file on its own."
        )
    time_s = clock.unrounded(values[0])
    clock.check_rate(time_s, str(path))
    return pd.DataFrame({"time_s": time_s, "x": values[1], "y": values[2]}, copy=False)


def _numbers(
    path: Path, lines: pa.Array, places: NDArray[np.intp], fields: list[int]
) -> list[clock.Floats]:
    try:
        text = pc.replace_substring(lines.take(places).cast(pa.large_string()), ",", ".")
        words = pc.ascii_split_whitespace(
            pc.ascii_rtrim_whitespace(text), max_splits=fields[-1] + 1
        )
        cells = [pc.list_element(words, field) for field in fields]
        numbers = [pc.if_else(pc.equal(c, "."), None, c).cast(pa.float64()) for c in cells]
        if pc.max(numbers[0]).as_py() < 1e13:
            return [column.to_numpy(zero_copy_only=False) for column in numbers]
    except pa.ArrowInvalid:
        pass
    if len(places) > 1:  # halve until the line is found
        for half in np.array_split(places, 2):
            _numbers(path, lines, half, fields)
    line = lines[int(places[0])].as_py().decode(errors="replace").strip()
    raise GazeError(
        f"{path}, line {places[0] + 1}: {line[:80]!r} is not a sample, with the time and each "
        "eye's x, y and pupil. Delete the line, or convert the EDF file again."
    )


def _fixations(path: Path, others: list[Line]) -> tuple[pd.DataFrame, set[str]]:
    """One eye's fixations, since both would count each moment twice: the eye that has more."""
    found: dict[str, list[list[float]]] = {"L": [], "R": []}
    for place, words in others:
        if words[0] == "EFIX":
            cells = [word.replace(",", ".") for word in words[2:4] + words[5:7]]
            timed = len(cells) == 4 and all(re.fullmatch(NUMBER, cell) for cell in cells[:2])
            if not timed or words[1] not in found:
                raise GazeError(f"{path}, line {place + 1}: this is no whole fixation. Delete it.")
            found[words[1]].append([float(c) if re.fullmatch(NUMBER, c) else np.nan for c in cells])
    side = max(found, key=lambda side: len(found[side]))
    if not found[side]:
        raise GazeError(
            f"{path} has no samples or fixations after a START line. Convert the EDF file again, "
            "with both samples and events."
        )
    start_ms, end_ms, *position = np.array(sorted(found[side])).T
    x, y = eyes.seen(*position)
    table = pd.DataFrame({"time_s": start_ms / 1000, "end_s": end_ms / 1000, "x": x, "y": y})
    return table, {"LEFT" if side == "L" else "RIGHT"}


def _messages(others: list[Line], kind: str = "MSG") -> Iterator[Message]:
    """A number before the text says how long before the message its event was."""
    for _, words in others:
        if words[0] == kind and (found := _MESSAGE.fullmatch(" ".join(words[1:]))):
            yield Message((float(found[1]) - float(found[2] or 0)) / 1000, found[3])


def _on_screen(samples: pd.DataFrame, messages: list[Message]) -> tuple[pd.DataFrame, Size | None]:
    """Positions from the screen's top left, wherever the experiment put its origin."""
    stated = [found for message in messages if (found := _COORDS.match(message.text))]
    if not stated:
        return samples, None
    coords = next((found for found in stated if found[1] == "GAZE"), stated[0])
    left, top, right, bottom = map(float, coords.groups()[1:])
    # The last pixel is meant, as in 0 0 1023 767, but many experiments give the size.
    width, height = (span + span % 2 for span in (abs(right - left), abs(bottom - top)))
    x, y = (samples.x - left) * np.sign(right - left), (samples.y - top) * np.sign(bottom - top)
    return (samples.assign(x=x, y=y), (width, height)) if width and height else (samples, None)
