"""Trials and pictures in an EyeLink recording, from the messages meant for Data Viewer."""

import re
from dataclasses import replace
from itertools import pairwise
from pathlib import PureWindowsPath

import numpy as np
import pandas as pd

from gaze_platform.recordings.formats.export import Message, Picture, Showing, Size

NUMBER = r"-?[0-9]{1,13}(?:\.[0-9]*)?"
_IMAGE = re.compile(rf"!V IMGLOAD (FILL|TOP_LEFT|CENTER) (.+?\.[A-Za-z]{{3,4}})((?: {NUMBER})*)")
_VARIABLE = "!V TRIAL_VAR "
#: Messages that are sent this close together describe one display.
_TOGETHER_S = 0.03


def showings(
    samples: pd.DataFrame, messages: list[Message], blocks: list[float], screen: Size | None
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
    found = []
    for first, stop in pairwise([*firsts, len(messages)]):
        own = messages[first:stop]
        results = [message.time_s for message in own if message.text.startswith("TRIAL_RESULT")]
        until = min([*results, *(message.time_s for message in messages[stop : stop + 1]), np.inf])
        a, b = np.searchsorted(time_s, [own[0].time_s, until])
        if a < b:
            found += _of_trial(own, time_s[a], min(end_s[b - 1], until), screen)
    return found


def _of_trial(
    own: list[Message], start_s: float, end_s: float, screen: Size | None
) -> list[Showing]:
    """One showing; and if the trial has several pictures, one more for each."""
    variables = [m.text.removeprefix(_VARIABLE) for m in own if m.text.startswith(_VARIABLE)]
    onsets = [m.time_s for m in own if m.text.startswith(("SYNCTIME", "DISPLAY ON"))]
    onset_s = next((time_s for time_s in onsets if start_s <= time_s < end_s), start_s)
    trial = Showing(onset_s, end_s, (own[0].text, *variables))
    wipes = [m.time_s for m in own if m.text.startswith(("!V CLEAR", "!V IMGLOAD"))]
    images = []
    for message in own:
        if image := _IMAGE.fullmatch(message.text):
            # A picture that is logged before or after the samples is the backdrop of them all.
            shown_s = message.time_s if start_s <= message.time_s < end_s else start_s
            until = min(
                [end_s, *(t for t in wipes if t > shown_s + _TOGETHER_S and t != message.time_s)]
            )
            name = PureWindowsPath(image[2]).name
            images.append(Showing(shown_s, until, (name,), _picture(image, screen)))
    if len(images) != 1:
        return [trial, *images]
    only = images[0]
    start_s = onset_s if only.start_s < onset_s < only.end_s else only.start_s
    return [replace(only, start_s=start_s, names=only.names + trial.names)]


def _picture(image: re.Match[str], screen: Size | None) -> Picture | None:
    if image[1] == "FILL":
        return Picture(0, 0, *screen) if screen else None
    numbers = [float(word) for word in image[3].split()]
    if len(numbers) != 4:
        return None
    x, y, width, height = numbers
    share = 0.5 if image[1] == "CENTER" else 0
    return Picture(x - share * width, y - share * height, width, height)
