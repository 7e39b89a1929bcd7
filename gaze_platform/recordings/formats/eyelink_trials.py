"""Trials and pictures in an EyeLink recording, from the messages meant for Data Viewer."""

import re
from bisect import bisect_right
from dataclasses import replace
from itertools import pairwise, zip_longest
from pathlib import PureWindowsPath

import numpy as np
import pandas as pd

from gaze_platform.recordings.formats.clock import Floats
from gaze_platform.recordings.formats.export import (
    Message,
    Picture,
    Screens,
    Showing,
    Size,
    in_force,
)

Span = tuple[float, float]
#: When an IMGLOAD was sent, and its parts.
Load = tuple[float, re.Match[str]]

NUMBER = r"-?[0-9]{1,13}(?:\.[0-9]*)?"
_IMAGE = re.compile(rf"!V IMGLOAD (FILL|TOP_LEFT|CENTER) (.+?\.[A-Za-z]{{3,4}})((?: {NUMBER})*)")
_ONSET = re.compile(r"SYNCTIME|(?i:DISPLAY[ _]ON\b|(image|picture|stim|stimulus)[ _]?onset)")
_VARIABLE = "!V TRIAL_VAR "
#: Messages that are sent this close together describe one display.
_TOGETHER_S = 0.03
#: An IMGLOAD in this last share of a trial may have been sent long after the picture appeared.
_LATE = 0.25


def showings(
    samples: pd.DataFrame, messages: list[Message], blocks: list[float], screens: Screens
) -> list[Showing]:
    """Trials start at each TRIALID; without those, at the start of each block of samples."""
    if not any(message.text.startswith("TRIALID") for message in messages):
        numbered = {Message(start_s, f"START {n}") for n, start_s in enumerate(blocks, 1)}
        messages = sorted([*sorted(numbered), *messages], key=lambda message: message.time_s)
        firsts = [place for place, message in enumerate(messages) if message in numbered]
    else:
        firsts = [place for place, m in enumerate(messages) if m.text.startswith("TRIALID")]
    time_s = samples.time_s.to_numpy()
    end_s = samples.end_s.to_numpy() if "end_s" in samples else time_s
    trials = [messages[first:stop] for first, stop in pairwise([*firsts, len(messages)])]
    spans = [_span(own, after, time_s, end_s) for own, after in pairwise([*trials, []])]
    loads = [_loads(own) for own in trials]
    if trials and (ahead := _loads(messages[: firsts[0]])) and _sent_ahead(trials, loads, spans):
        loads = [ahead[-1:], *loads[:-1]]
    return [
        showing
        for own, pictures, span in zip(trials, loads, spans, strict=True)
        if span
        for showing in _of_trial(own, pictures, *span, in_force(screens, sum(span) / 2))
    ]


def _span(own: list[Message], after: list[Message], time_s: Floats, end_s: Floats) -> Span | None:
    """From a trial's first sample to its last, if it has any."""
    until = min([_result_s(own), *(message.time_s for message in after[:1])])
    a, b = np.searchsorted(time_s, [own[0].time_s, until])
    return (time_s[a], min(end_s[b - 1], until)) if a < b else None


def _result_s(own: list[Message]) -> float:
    return min((m.time_s for m in own if m.text.startswith("TRIAL_RESULT")), default=np.inf)


def _sent_ahead(
    trials: list[list[Message]], loads: list[list[Load]], spans: list[Span | None]
) -> bool:
    """Whether each IMGLOAD is sent after one trial has ended, for the picture of the next."""
    ends = (
        _result_s(own) if np.isfinite(_result_s(own)) or not span else span[1] - _TOGETHER_S
        for own, span in zip(trials, spans, strict=True)
    )
    between = all(t >= end_s for own, end_s in zip(loads, ends, strict=True) for t, _ in own)
    return between and bool(spans[-1]) and not loads[-1]


def _loads(messages: list[Message]) -> list[Load]:
    return [(m.time_s, image) for m in messages if (image := _IMAGE.fullmatch(m.text))]


def _of_trial(
    own: list[Message], loads: list[Load], start_s: float, end_s: float, screen: Size | None
) -> list[Showing]:
    """One showing; and if the trial has several pictures, one more for each."""
    variables = [m.text.removeprefix(_VARIABLE) for m in own if m.text.startswith(_VARIABLE)]
    onsets = [m.time_s for m in own if _ONSET.match(m.text)]
    onsets = [max(t, start_s) for t in onsets if start_s - _TOGETHER_S <= t < end_s]
    trial = Showing(min(onsets, default=start_s), end_s, (own[0].text, *variables))
    # A picture that is logged before or after the trial's samples was shown throughout.
    logged = [time_s if start_s <= time_s < end_s else start_s for time_s, _ in loads]
    displays = [b for a, b in pairwise([-np.inf, *sorted(logged)]) if b - a > _TOGETHER_S]
    starts = [_onset(place, displays, onsets) for place in range(len(displays))]
    wipes = [*starts, *_clears(own), end_s]
    images = []
    for logged_s, (_, image) in zip(logged, loads, strict=True):
        shown_s = starts[bisect_right(displays, logged_s) - 1]
        until = min([end_s, *(t for t in wipes if t > shown_s + _TOGETHER_S)])
        name = PureWindowsPath(image[2]).name
        showing = Showing(shown_s, until, (name,), _picture(image, screen))
        alone = not onsets and len(displays) == 1 and until == end_s
        if alone and end_s - shown_s < _LATE * (end_s - start_s):
            doubt = (
                f"its IMGLOAD comes {end_s - shown_s:.3f} s before the end of a trial with no "
                "SYNCTIME, so it may have been sent after the picture was shown. Name the messages "
                "that start and end a picture with --between START END"
            )
            showing = replace(showing, start_s=start_s, doubt=doubt)
        images.append(showing)
    if len(images) != 1:
        return [trial, *images]
    return [replace(images[0], names=images[0].names + trial.names)]


def _onset(place: int, displays: list[float], onsets: list[float]) -> float:
    """When a display came up. IMGLOAD can be sent at any time, so SYNCTIME overrules it."""
    logged_s, next_s = [*displays, np.inf][place : place + 2]
    together = [t for t in onsets if abs(t - logged_s) <= _TOGETHER_S]
    in_turn = onsets[place : place + 1] if len(onsets) == len(displays) else []
    later = [t for t in onsets if logged_s < t < next_s - _TOGETHER_S]
    earlier = [t for t in onsets if t < logged_s and place == 0]
    return [*together, *in_turn, *later, *earlier[-1:], logged_s][0]


def _clears(own: list[Message]) -> list[float]:
    """When the screen was cleared. A clear that comes just before an IMGLOAD does not count."""
    drawing = [m for m in own if m.text.startswith(("!V CLEAR", "!V IMGLOAD"))]
    return [
        message.time_s
        for message, after in zip_longest(drawing, drawing[1:], fillvalue=Message(np.inf, ""))
        if not _IMAGE.fullmatch(message.text)
        and not (_IMAGE.fullmatch(after.text) and after.time_s - message.time_s <= _TOGETHER_S)
    ]


def _picture(image: re.Match[str], screen: Size | None) -> Picture | None:
    if image[1] == "FILL":
        return Picture(0, 0, *screen) if screen else None
    numbers = [float(word) for word in image[3].split()]
    if len(numbers) != 4:
        return None
    x, y, width, height = numbers
    share = 0.5 if image[1] == "CENTER" else 0
    return Picture(x - share * width, y - share * height, width, height)
