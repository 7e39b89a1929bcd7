"""How each screen is laid out."""

import numpy as np

from gaze_platform.recorder import screens
from gaze_platform.recorder.screens import WELL_PLACED, Box, Eyes
from gaze_platform.recorder.window.painter import (
    ACCENT,
    BACKGROUND,
    INK,
    MUTED,
    RECORDING,
    WARNING,
    Colour,
    Painter,
)

_SOURCES = {"mouse": "the mouse, not gaze", "simulated": "simulated gaze"}
_MOST_SPECKS = 2000
#: The height of the foot line's middle, in units.
_FOOT = 3.4


def draw(painter: Painter, screen: screens.Screen, eyes: Eyes) -> Box | None:
    """Draw a screen. Returns the place of its text box, if it has one."""
    match screen:
        case screens.Login():
            return _login(painter, screen)
        case screens.Trial():
            return _trial(painter, screen)
        case screens.Message():
            _message(painter, screen)
        case screens.Seating():
            _seating(painter, screen, eyes)
        case screens.Target():
            painter.disc(painter.at(screen.point), 1.3, INK)
            painter.disc(painter.at(screen.point), 0.25, BACKGROUND)
        case screens.Accuracy():
            _accuracy(painter, screen)
    return None


def sign(painter: Painter, recording: bool, source: str) -> None:
    """The sign that shows while gaze is stored. A tryout says what it is at all times."""
    unit = painter.unit
    if recording:
        painter.disc((4 * unit, _FOOT * unit), 0.7, RECORDING)
    if recording or source in _SOURCES:
        tryout = f"{'Recording' if recording else 'A tryout with'} {_SOURCES.get(source)}"
        words = tryout if source in _SOURCES else painter.say("recording")
        painter.put(painter.words(words, 1.8), (5.6 * unit, _FOOT * unit), MUTED, anchor=(0, 0.5))


def _message(painter: Painter, message: screens.Message) -> None:
    unit, column = painter.unit, 96 * painter.unit
    left = (painter.width - column) / 2
    body = painter.words(message.body, 2.9, (column, painter.height - 46 * unit))
    top = painter.height / 2 + body.height / 2 + 15 * unit
    painter.panel((left, top), (7 * unit, 0.5 * unit), WARNING if message.alarm else ACCENT)
    title = painter.words(message.title, 5.2, (column, 9 * unit))
    painter.put(title, (left, top - 2.5 * unit), anchor=(0, 1))
    painter.put(body, (left, top - 12.5 * unit), anchor=(0, 1))
    foot = top - body.height - 20 * unit
    _keys(painter, message.keys, foot, left)
    if message.note:
        note = painter.words(message.note, 2.1, (column, 7 * unit))
        painter.put(note, (left, foot - 5.5 * unit), MUTED, anchor=(0, 1))


def _login(painter: Painter, login: screens.Login) -> Box:
    unit, middle, level = painter.unit, painter.width / 2, painter.height / 2
    painter.put(painter.words(painter.say("login_title"), 5.2), (middle, level + 17 * unit))
    prompt = painter.words(painter.say("login"), 2.6, (120 * unit, 8 * unit), "center")
    painter.put(prompt, (middle, level + 9 * unit), MUTED)
    keys = {"enter": painter.say("log_in"), "escape": painter.say("close")}
    _keys(painter, keys, level - 12 * unit)
    if login.problem:
        problem = painter.words(login.problem, 2.3, (96 * unit, 26 * unit), "center")
        painter.put(problem, (middle, level - 19 * unit), WARNING, anchor=(0.5, 1))
    return _text_box(painter, level - 3.5 * unit)


def _trial(painter: Painter, trial: screens.Trial) -> Box | None:
    unit, middle, level = painter.unit, painter.width / 2, painter.height / 2
    progress = painter.words(trial.progress, 1.8)
    painter.put(progress, (painter.width - 4 * unit, _FOOT * unit), MUTED, anchor=(1, 0.5))
    if trial.picture:
        painter.picture(trial.picture)
        painter.put(painter.words(trial.hint, 1.8), (middle, _FOOT * unit), MUTED)
        question = painter.words(trial.question, 3.4, (0.86 * painter.width, 10 * unit), "center")
        painter.put(question, (middle, 19.5 * unit))
        return _answer_place(painter, trial, 7.5 * unit) if trial.answering else None
    question = painter.words(trial.question, 4, (110 * unit, 36 * unit), "center")
    painter.put(question, (middle, level + unit), anchor=(0.5, 0))
    if trial.answering:
        if not trial.choices:
            _keys(painter, {"enter": painter.say("answer")}, level - 17 * unit)
        return _answer_place(painter, trial, level - 9.5 * unit)
    if trial.question:
        _keys(painter, {"space": painter.say("show_picture")}, level - 8 * unit)
    return None


def _answer_place(painter: Painter, trial: screens.Trial, bottom: float) -> Box | None:
    if not trial.choices:
        return _text_box(painter, bottom)
    _keys(painter, trial.choices, bottom + 3.1 * painter.unit, scale=1.3, colour=INK)
    return None


def _seating(painter: Painter, seating: screens.Seating, eyes: Eyes) -> None:
    """The tracker's box as in a mirror. Eyes that are nearer are drawn larger."""
    unit, middle, level = painter.unit, painter.width / 2, painter.height / 2
    width, height, centre = 56 * unit, 36 * unit, level + 12 * unit
    advice = eyes.advice()
    colour = ACCENT if advice == "well_placed" else WARNING
    painter.put(painter.words(painter.say("calibration_title"), 5.2), (middle, level + 38 * unit))
    painter.panel((middle - width / 2, centre - height / 2), (width, height))
    goal = (2 * WELL_PLACED + 0.25) * width, 2 * WELL_PLACED * height + 6 * unit  # with the eyes
    painter.panel((middle - goal[0] / 2, centre - goal[1] / 2), goal, BACKGROUND)
    for x, y, z in np.clip([eye for eye in eyes if eye], 0, 1).tolist():
        place = middle + (x - 0.5) * width, centre - (y - 0.5) * height
        painter.disc(place, 3.6 - 2.8 * z, colour)
        painter.ring(place, 2.2, INK)
    painter.put(painter.words(painter.say(advice), 3.2), (middle, level - 11 * unit), colour)
    body = painter.words(seating.body, 2.7, (96 * unit, 14 * unit), "center")
    painter.put(body, (middle, level - 22.5 * unit))
    _keys(painter, seating.keys, level - 34 * unit)
    equipment = painter.words(seating.equipment, 1.9, (120 * unit, 5 * unit), "center")
    painter.put(equipment, (middle, level - 41 * unit), MUTED)


def _accuracy(painter: Painter, result: screens.Accuracy) -> None:
    """Gaze is drawn where it fell on the screen, so its distance from a dot is the true error."""
    colour = ACCENT if result.good else WARNING
    for target, gaze in result.gaze.items():
        painter.ring(painter.at(target), 2.2, MUTED)
        painter.disc(painter.at(target), 0.25, INK)
        places = np.array([painter.at(point) for point in gaze]).reshape(-1, 2)
        places = places[np.isfinite(places).all(axis=1)]
        if len(places):
            painter.specks(places[-_MOST_SPECKS:].tolist(), colour)
            painter.line(painter.at(target), places.mean(axis=0).tolist(), colour)
    unit, middle = painter.unit, painter.width / 2
    painter.put(painter.words(result.figures, 4), (middle, 23 * unit))
    advice = painter.words(result.advice, 2.4, (110 * unit, 7 * unit), "center")
    painter.put(advice, (middle, 16.5 * unit), colour)
    _keys(painter, result.keys, 8.5 * unit)


def _text_box(painter: Painter, bottom: float) -> Box:
    width, height = 52 * painter.unit, 6.2 * painter.unit
    box = Box(*map(round, ((painter.width - width) / 2, bottom, width, height)))
    painter.panel(box[:2], box[2:])
    return box


def _keys(
    painter: Painter,
    keys: dict[str, str],
    level: float,
    left: float | None = None,
    scale: float = 1,
    colour: Colour = MUTED,
) -> None:
    """A row of key caps, each with what it does; centred unless ``left`` is given."""
    unit = scale * painter.unit
    padding, gap, space = 1.6 * unit, 1.4 * unit, 4.5 * unit
    caps = (painter.say(key) if len(key) > 1 else key.upper() for key in keys)
    pairs = [
        (painter.words(cap, 2.1 * scale), painter.words(action, 2.3 * scale))
        for cap, action in zip(caps, keys.values(), strict=True)
    ]
    width = sum(cap.width + action.width + 2 * padding + gap + space for cap, action in pairs)
    if width + (left or 0) > painter.width and scale > 0.3:
        _keys(painter, keys, level, left, 0.9 * scale, colour)
        return
    x = (painter.width - width + space) / 2 if left is None else left
    for cap, action in pairs:
        painter.panel((x, level - 2.2 * unit), (cap.width + 2 * padding, 4.4 * unit))
        painter.put(cap, (x + padding, level), anchor=(0, 0.5))
        x += cap.width + 2 * padding + gap
        painter.put(action, (x, level), colour, anchor=(0, 0.5))
        x += action.width + space
