"""An export's time stamps: their unit, their order, and the precision lost to rounding."""

import re
import unicodedata

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gaze_platform.recordings.formats.export import BadRecording

Floats = NDArray[np.float64]
Rows = NDArray[np.intp]

PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
_SPELLINGS = {
    "s": "s|secs?|seconds?",
    "ms": "ms|msecs?|millis|milliseconds?",
    "us": "[uμ]s|[uμ]secs?|micros?|microseconds?",
    "ns": "ns|nanoseconds?",
}
#: From 5,000 Hz to 8 Hz. The range is under a thousandfold, so only one unit can fit it.
_INTERVALS_S = (0.0002, 0.125001)
#: The shortest interval that is assumed when guessing a unit. Real trackers stop at 2,000 Hz, and
#: fixations' milliseconds, misread as microseconds, fall below this.
_FASTEST_S = 0.00045
#: A smaller step back is a sample that arrived late.
_RESTART_S = 0.1
#: The most samples to which one line is fitted.
_PART = 256


def unit_named(name: str) -> str | None:
    """The unit with which a name ends, as in ``time_ms``, ``TimeMs`` or ``Time [μs]``."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    last = ["", *re.findall(r"[^\W_]+", spaced.lower())][-1]
    return next((unit for unit, words in _SPELLINGS.items() if re.fullmatch(words, last)), None)


def fitting_unit(stamps: Floats, units: tuple[str, ...]) -> str:
    """Of the units that a program may have used, the one that gives a tracker's rate."""
    step = interval(stamps)
    return next((unit for unit in units if is_sampling(step / PER_SECOND[unit])), units[0])


def duration_unit(durations: pd.Series, usual: str) -> str:
    """The unit in which fixations typically last 10 ms to 10 s. Only one can fit."""
    typical = durations.median()
    return next((u for u in (usual, *PER_SECOND) if 0.01 <= typical / PER_SECOND[u] <= 10), usual)


def is_sampling(step_s: float) -> bool:
    """Whether a tracker's samples can be so far apart."""
    return _FASTEST_S <= step_s <= _INTERVALS_S[1]


def interval(stamps: Floats) -> float:
    """The median time between distinct stamps; NaN if there are not two."""
    steps = np.diff(stamps)
    if (steps < 0).any():
        steps = np.diff(np.sort(stamps))
    steps = steps[steps > 0]
    return float(np.median(steps, overwrite_input=True)) if len(steps) else np.nan


def check_rate(time_s: Floats, clock: str) -> None:
    """Refuse ordered stamps that no tracker gives. ``clock`` says where they are."""
    if len(time_s) < 10:
        return
    if np.mean(np.diff(time_s) == 0) > 0.7:
        raise BadRecording(
            f"{clock}: most rows share a time stamp, as when a spreadsheet has rounded them. "
            "Use the original file, or name another clock with --column time=NAME."
        )
    _refuse_batches(time_s, clock)
    if not _INTERVALS_S[0] <= (step := interval(time_s)) <= _INTERVALS_S[1]:
        raise BadRecording(
            f"{clock}: the rows are {step:g} s apart, which is no tracker's rate: that is 8 to "
            "5,000 Hz. If the clock's unit is wrong, give --time-unit. If each row is a fixation, "
            "add --column duration=NAME."
        )


def _refuse_batches(time_s: Floats, clock: str) -> None:
    """Refuse stamps that were taken on arrival: bursts of close stamps, with gaps between."""
    steps = np.diff(time_s[:100_000])
    within = np.quantile(steps[steps > 0], 0.25)
    gaps = np.flatnonzero(steps > 10 * within)
    if len(gaps) < max(2, len(steps) / 100):
        return
    low, typical, high = np.quantile(steps[gaps], [0.25, 0.5, 0.75])
    regular = high - low < typical / 2 and 2 * within * len(steps) < typical * len(gaps)
    if within < _INTERVALS_S[0] < typical / 10 or (regular and typical < 0.5):
        rate_hz = np.diff(gaps).mean() / np.median(np.diff(time_s[gaps + 1]))
        raise BadRecording(
            f"{clock}: the stamps come in batches ({len(steps) + 1:,} rows in {len(gaps) + 1:,} "
            f"batches, about {rate_hz:.0f} Hz), so they say when the samples arrived, and not when "
            "they were taken. Name the tracker's own clock with --column time=NAME, or export it."
        )


def restarts(start_s: Floats, end_s: Floats, new_stimulus: NDArray[np.bool_]) -> NDArray[np.intp]:
    """The rows at which the clock begins again. Rows that are merely out of order give none."""
    back = np.flatnonzero(start_s[1:] < end_s[:-1] - _RESTART_S) + 1
    if not new_stimulus[back].all():
        if len(back) > len(start_s) / 5:  # sorted by another column
            return back[:0]
        # After one row that is out of its place, the clock goes on from where it was.
        after, before = np.minimum(back + 1, len(start_s) - 1), np.maximum(back - 2, 0)
        back = back[start_s[after] < end_s[before] - _RESTART_S]
    edges = np.append(0, back)
    first, last = np.minimum.reduceat(start_s, edges), np.maximum.reduceat(end_s, edges)
    order = np.argsort(first)
    overlap = np.maximum.accumulate(last[order])[:-1] - first[order][1:]
    return back if (overlap > _RESTART_S).any() else back[:0]


def first_rows(time_s: Floats, samples: Rows, again: Rows, headed: Rows) -> Rows:
    """The row at which each new stretch of the clock begins, counting its messages.

    ``samples`` are the rows that are samples, and the clock restarts at ``samples[again]``. The
    messages just before such a sample may belong to either stretch. The new one begins after a
    repeated header (``headed``), if there is one, or else where the clock last goes back. In a file
    that lists all of a stretch's messages above its samples, it begins where the clock first goes
    back.
    """
    back = np.flatnonzero(time_s[1:] < time_s[:-1] - _RESTART_S) + 1
    pick = 0 if len(back) and back[0] <= samples[0] else -1
    found = []
    for a, b in zip(samples[again - 1], samples[again], strict=True):
        own = [rows[(rows > a) & (rows <= b)] for rows in (headed, back)]
        found.append(own[0][-1] if len(own[0]) else own[1][pick] if len(own[1]) else b)
    return np.array(found, np.intp)


def unrounded(time_s: Floats, fine_s: Floats | None = None) -> Floats:
    """Give back their fractions to ordered stamps that were rounded to milliseconds.

    At 300 Hz such stamps are 3, 3 and 4 ms apart, and their median would shorten every dwell by a
    tenth; at 2,000 Hz half of them would be duplicates. The spacing comes from ``fine_s``, the
    tracker's own clock, or else is made even. Stretches that fit neither are left as they are.
    """
    steps_ms = np.diff(time_s) * 1000
    whole = np.rint(steps_ms)
    if len(time_s) < 3 or np.abs(steps_ms - whole).max() > 0.002:
        return time_s
    if fine_s is not None and np.isfinite(fine_s).all():
        part = _parts(whole > 1000)
        fitted = fine_s + _means(time_s - fine_s, part)
        if np.abs(fitted - time_s).max() < 0.005:
            return fitted
    near = whole[np.abs(whole - np.median(whole)) <= 1]
    floor, fraction = divmod(near.mean(), 1) if len(near) else (0, 0)
    regular = (whole == floor) | (whole == floor + 1)
    if regular.mean() < 0.8 or not 0.02 < fraction < 0.98:
        return time_s
    return _evenly_spaced(time_s, _parts(~regular))


def _evenly_spaced(time_s: Floats, part: NDArray[np.intp]) -> Floats:
    """Fit a line to each part, and use it if the stamps differ from it only by rounding."""
    first = np.flatnonzero(np.diff(part, prepend=-1))
    elapsed, place = time_s - time_s[first][part], np.arange(len(part), dtype=float)
    place -= _means(place, part)
    slope = _means(place * elapsed, part) / np.maximum(_means(place * place, part), 0.25)
    shift = _means(elapsed, part) + slope * place - elapsed
    fits = (np.maximum.reduceat(np.abs(shift), first) < 0.0008)[part]
    return np.maximum.accumulate(time_s + shift * fits) if fits.mean() > 0.5 else time_s


def _parts(breaks: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Each sample's part: the stretches between breaks are cut into equal, limited lengths."""
    first = np.flatnonzero(np.append(True, breaks))
    lengths = np.diff(first, append=len(breaks) + 1)
    parts = -(-lengths // _PART)
    stretch = np.repeat(np.arange(len(first)), lengths)
    within = (np.arange(len(stretch)) - first[stretch]) * parts[stretch] // lengths[stretch]
    return (np.cumsum(parts) - parts)[stretch] + within


def _means(values: Floats, part: NDArray[np.intp]) -> Floats:
    return (np.bincount(part, values) / np.bincount(part))[part]
