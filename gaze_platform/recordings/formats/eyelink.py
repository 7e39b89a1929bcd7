"""EyeLink's ASC files: the samples, or the tracker's fixations where there are no samples."""

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gaze_platform.errors import GazeError
from gaze_platform.io.limits import check_rows
from gaze_platform.recordings.formats import clock, eyes, validation
from gaze_platform.recordings.formats.export import Export, Message, Recording, Screens
from gaze_platform.recordings.formats.eyelink_trials import NUMBER, showings

#: A line that is no sample: its number, from 0, and its words.
Line = tuple[int, list[str]]
#: From a time on, the coordinates of the screen's left, top, right and bottom.
Frame = tuple[float, tuple[float, ...]]

_SIGN = re.compile(rb"(?m)^(\*\* CONVERTED FROM |START\s+[0-9]+\s+(LEFT|RIGHT)|MSG\s[0-9]{3,}\s)")
_MESSAGE = re.compile(rf"({NUMBER}) (?:(-?[0-9]{{1,9}}) )?(.+)")
_COORDS = re.compile(rf"(GAZE|DISPLAY)_COORDS[ =]+{'[ ,]+'.join([f'({NUMBER})'] * 4)}")
#: What the tracker logs by itself, which would bury the experiment's messages.
_HOUSEKEEPING = re.compile(
    r"!CAL|!MODE|VALIDATE |RECCFG|ELCL|THRESHOLDS|PUPIL_DATA|RETRACE_|\w+_COORDS|CAMERA_LENS"
)
_BATCH = 500_000
_BOTH = 3
#: The eyes that are being recorded, by a code.
_SIDES = {1: ("left",), 2: ("right",), _BOTH: ("left", "right")}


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
    messages = list(_messages(others))
    frames = _frames(messages)
    centred = any(left < 0 for _, (left, *_) in frames)
    recorded = _eyes_recorded(path, others, len(lines))
    places = np.flatnonzero(starts_with_digit & (recorded > 0))
    if len(places):
        samples, sides = _samples(path, lines, places, recorded[places], centred)
    else:
        samples, sides = _fixations(path, others, centred)
    samples, screens = _on_screen(samples, frames)
    blocks = [m.time_s for m in _messages(others, "START")]
    recording = Recording(
        samples,
        showings=showings(samples, messages, blocks, screens),
        messages=[m for m in messages if not _HOUSEKEEPING.match(m.text)],
        screens=screens,
        validations=validation.of_eyelink(messages, sides),
    )
    two = "both" if (recorded == _BOTH).any() else "left and right in turn"
    return Export(
        path,
        "eyelink-asc",
        [recording],
        clock="the tracker's",
        eyes=two if len(sides) == 2 else next(iter(sides), "neither"),
        cut_rows=cut_rows,
        other_rows=len(lines) - len(samples),
    )


def _whole_lines(content: bytes) -> tuple[bytes, int]:
    """The complete lines, and the number dropped: a last sample with no line end may be cut off."""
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


def _eyes_recorded(path: Path, others: list[Line], count: int) -> NDArray[np.int8]:
    """Which eyes were being recorded at each line: a key of ``_SIDES``, or 0."""
    edges, codes = [0], [0]
    for place, words in others:
        if words[0] in ("SAMPLES", "EVENTS") and words[1:2] in (["HREF"], ["PUPIL"]):
            raise GazeError(
                f"{path}, line {place + 1}: the positions are {words[1]} values, not places on the "
                "screen. Convert the EDF file again, with gaze positions."
            )
        if words[0] in ("START", "END") or words[:2] == ["SAMPLES", "GAZE"]:
            edges.append(place)
            codes.append(("LEFT" in words) + 2 * ("RIGHT" in words))
    return np.repeat(np.array(codes, np.int8), np.diff(edges, append=count))


def _samples(
    path: Path, lines: pa.Array, places: clock.Rows, recorded: NDArray[np.int8], centred: bool
) -> tuple[pd.DataFrame, set[str]]:
    """The samples, and the eyes that were seen. A line has the time, and x, y and pupil by eye."""
    values, seen = np.empty((3, len(places))), set()
    for code, sides in _SIDES.items():
        chosen, fields = np.flatnonzero(recorded == code), [0, 1, 2, 4, 5][: 1 + 2 * len(sides)]
        for start in range(0, len(chosen), _BATCH):
            rows = chosen[start : start + _BATCH]
            time_ms, *xy = _numbers(path, lines, places[rows], fields)
            points = [
                eyes.seen(x, y, True, centred) for x, y in zip(xy[::2], xy[1::2], strict=True)
            ]
            seen |= {s for s, (x, _) in zip(sides, points, strict=True) if not np.isnan(x).all()}
            values[:, rows] = time_ms / 1000, *eyes.merged(points)
    if len(back := np.flatnonzero(np.diff(values[0]) < 0)):
        raise GazeError(
            f"{path}, line {places[back[0] + 1] + 1}: the clock goes back. Split the file there, "
            "or convert each EDF file on its own."
        )
    time_s = clock.unrounded(values[0])
    clock.check_rate(time_s, str(path))
    return pd.DataFrame({"time_s": time_s, "x": values[1], "y": values[2]}, copy=False), seen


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


def _fixations(path: Path, others: list[Line], centred: bool) -> tuple[pd.DataFrame, set[str]]:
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
    x, y = eyes.seen(position[0], position[1], True, centred)
    table = pd.DataFrame({"time_s": start_ms / 1000, "end_s": end_ms / 1000, "x": x, "y": y})
    return table, {"left" if side == "L" else "right"}


def _messages(others: list[Line], kind: str = "MSG") -> Iterator[Message]:
    """A number before a message's text is EyeLink's offset: the event was that much earlier."""
    for _, words in others:
        if words[0] == kind and (found := _MESSAGE.fullmatch(" ".join(words[1:]))):
            yield Message((float(found[1]) - float(found[2] or 0)) / 1000, found[3])


def _frames(messages: list[Message]) -> list[Frame]:
    """Each change of the screen's coordinates. The first also holds for what came before it."""
    stated = [(m.time_s, found) for m in messages if (found := _COORDS.match(m.text))]
    frames: list[Frame] = []
    for time_s, found in [pair for pair in stated if pair[1][1] == "GAZE"] or stated:
        left, top, right, bottom = edges = tuple(map(float, found.groups()[1:]))
        if left != right and top != bottom and not (frames and frames[-1][1] == edges):
            frames.append((time_s if frames else -np.inf, edges))
    return sorted(frames)


def _on_screen(samples: pd.DataFrame, frames: list[Frame]) -> tuple[pd.DataFrame, Screens]:
    """Positions from the screen's top left, wherever the experiment put its origin."""
    x, y, screens = samples.x.to_numpy(copy=True), samples.y.to_numpy(copy=True), []
    firsts = np.searchsorted(samples.time_s, [*(time_s for time_s, _ in frames), np.inf])
    for (time_s, (left, top, right, bottom)), (a, b) in zip(frames, pairwise(firsts), strict=True):
        x[a:b] = (x[a:b] - left) * np.sign(right - left)
        y[a:b] = (y[a:b] - top) * np.sign(bottom - top)
        # EyeLink asks for the last pixel, as in 0 0 1023 767, but many experiments give the size.
        # Rounding up to an even number suits both.
        width, height = (span + span % 2 for span in (abs(right - left), abs(bottom - top)))
        screens.append((time_s, (width, height)))
    return samples.assign(x=x, y=y), screens
