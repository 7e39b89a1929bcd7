"""Simulated subjects. They know a question's objects, and nothing of any model.

Each reads the question, finds its objects with a few stray looks on the way, and looks down to
type. The tracker adds noise and a slow drift, and loses the eyes in blinks.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gaze_platform.demo.questions import Question
from gaze_platform.demo.scenes import HEIGHT, WIDTH, Thing

RATE_HZ = 90
SCREEN_PX = (1920, 1080)
_SCALE = 1.6
_PICTURE_AT = np.array([448.0, 150.0])  # its top left corner
_QUESTION_AT, _ANSWER_AT = np.array([760.0, 80.0]), np.array([960.0, 1000.0])

_Look = tuple[NDArray[np.float64], float]  # a point on the screen, and seconds


class Subject(NamedTuple):
    name: str
    pace: float  # multiplies the length of each look
    curiosity: float  # stray looks per question
    noise_px: float


SUBJECTS = (
    Subject("simulated1", pace=1.0, curiosity=1.6, noise_px=1.6),
    Subject("simulated2", pace=0.85, curiosity=1.1, noise_px=2.0),
    Subject("simulated3", pace=1.15, curiosity=2.3, noise_px=2.6),
)


def simulate_session(
    subject: Subject, questions: Sequence[Question], rng: np.random.Generator
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The trials and the gaze of one sitting, as their files hold them."""
    pause = (np.array(SCREEN_PX) / 2, 0.4)
    looks = [pause]
    edges = []
    for question in questions:
        scanpath = [(at, s * subject.pace) for at, s in _scanpath(question, subject, rng)]
        edges.append((len(looks), len(looks) + len(scanpath)))
        looks += [*scanpath, pause]
    starts_s, gaze = _track(looks, subject.noise_px, rng)
    trials = pd.DataFrame(
        {
            "subject": subject.name,
            "question_id": [question.question_id for question in questions],
            "answer": [rng.choice(question.answers) for question in questions],
            "start_s": [starts_s[first] for first, _ in edges],
            "end_s": [starts_s[after] for _, after in edges],
            "image_left_px": _PICTURE_AT[0],
            "image_bottom_px": SCREEN_PX[1] - _PICTURE_AT[1] - HEIGHT * _SCALE,
            "image_width_px": WIDTH * _SCALE,
            "image_height_px": HEIGHT * _SCALE,
            "screen_width_px": SCREEN_PX[0],
            "screen_height_px": SCREEN_PX[1],
        }
    )
    return trials.round(4), gaze.round({"time_s": 4, "x_px": 1, "y_px": 1})


def _scanpath(question: Question, subject: Subject, rng: np.random.Generator) -> list[_Look]:
    def seconds(typical: float) -> float:
        return typical * rng.lognormal(0, 0.25)

    def on(thing: Thing, typical: float) -> _Look:
        corners = np.reshape(thing.box, (2, 2))
        point = rng.normal(corners.mean(axis=0), (corners[1] - corners[0]) / 7)
        return _PICTURE_AT + _SCALE * point, seconds(typical)

    def reading(word: int) -> _Look:
        return _QUESTION_AT + rng.normal((170 * word, 0), 8), seconds(0.2)

    objects, targets = question.scene.objects, question.targets
    # To be sure that something is not there, one has to look at most of what is.
    stray = rng.poisson(subject.curiosity) if targets else len(objects) - rng.integers(2)
    search = [on(objects[place], 0.22) for place in rng.permutation(len(objects))[:stray]]
    search += [on(thing, 0.36) for thing in targets if rng.random() < 0.95]
    if rng.random() < 0.2:
        search.append(reading(2))
    centre = _PICTURE_AT + _SCALE * rng.normal((WIDTH / 2, HEIGHT / 2), 45)
    return [
        *map(reading, range(3)),
        (centre, seconds(0.2)),
        *(search[place] for place in rng.permutation(len(search))),
        *(on(thing, 0.4) for thing in targets for _ in range(2 if len(targets) == 1 else 1)),
        (rng.normal(_ANSWER_AT, 15), seconds(0.3)),
    ]


def _track(
    looks: Sequence[_Look], noise_px: float, rng: np.random.Generator
) -> tuple[NDArray[np.float64], pd.DataFrame]:
    """When the saccade to each look starts, and what a tracker reports of them all."""
    points = np.array([point for point, _ in looks])
    jumps = np.diff(points, axis=0, prepend=points[:1])
    saccades_s = 0.021 + 0.0022 * np.hypot(*jumps.T) / 38  # longer for more degrees, of 38 px
    lengths_s = saccades_s + [seconds for _, seconds in looks]
    starts_s = np.cumsum(lengths_s) - lengths_s
    count = int(lengths_s.sum() * RATE_HZ)
    time_s = (np.arange(count) + rng.uniform(0, 0.04, count)) / RATE_HZ

    look = np.searchsorted(starts_s, time_s, side="right") - 1
    done = np.minimum((time_s - starts_s[look]) / saccades_s[look], 1)
    position = points[look] - jumps[look] * ((1 + np.cos(np.pi * done)) / 2)[:, None]
    position += rng.normal(0, 5, 2) + np.outer(time_s / 200, rng.normal(0, 8, 2))  # drift
    position += rng.normal(0, noise_px, position.shape)

    blinks = rng.random(count) < 0.25 / RATE_HZ
    position[np.convolve(blinks, np.ones(round(0.15 * RATE_HZ)))[:count] > 0] = np.nan
    return starts_s, pd.DataFrame(
        {"time_s": time_s, "x_px": position[:, 0], "y_px": position[:, 1]}
    )
