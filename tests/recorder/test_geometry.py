"""Monitors, pictures' sizes, the eyes at the dot and in the box, and keys: against arithmetic."""

import math
from pathlib import Path

import numpy as np
import pytest

from gaze_platform.errors import GazeError
from gaze_platform.recorder.geometry import Ruler, monitor_fault, picture_box, window_fault
from gaze_platform.recorder.screens import Display, Eyes
from gaze_platform.recorder.stage import key_name
from gaze_platform.recorder.trial import leaving_s, resting_point
from gaze_platform.settings import Settings

FULL = Display((2000, 1000), (2000, 1000))
SCREEN = {"width_cm": 40, "height_cm": 20, "distance_cm": 50}  # 50 px to the centimetre
RULER, CENTRE = Ruler(FULL.size, None), np.array([0.5, 0.5])


def settings(screen=None, **recorder):
    stimuli = {"questions": "q.csv", "regions": "grid:2x2"}
    return Settings.model_validate({"stimuli": stimuli, "screen": screen, "recorder": recorder})


@pytest.mark.parametrize(
    ("wanted", "size"),
    [
        ("fit", (660, 880)),
        ("original", (300, 400)),
        ("800 px", (600, 800)),
        ("10°", (328, round(2 * 50 * math.tan(math.radians(5)) * 50))),
    ],
)
def test_a_pictures_size(wanted, size):
    study = settings(SCREEN, layout="sequential", picture_size=wanted)
    box = picture_box(Path(), (300, 400), FULL, study)
    assert box[2:] == size and box.centre(FULL.size) == pytest.approx((0.5, 0.48), abs=1e-3)


def test_degrees_need_a_screen():
    with pytest.raises(GazeError, match=r"needs a \[screen\]"):
        picture_box(Path(), (300, 400), FULL, settings(picture_size="10deg"))


@pytest.mark.parametrize(
    ("area_mm", "screen", "fault"),
    [
        ((405, 200), SCREEN, ""),
        ((400, 225), None, "has another shape"),
        ((600, 300), SCREEN, "[screen] in study.toml says 40 x 20"),
        ((400, 200), SCREEN | {"height_cm": 25}, "[screen] in study.toml says 40 x 25"),
        ((0, 0), SCREEN | {"height_cm": 25}, ""),
    ],
)
def test_the_monitor_the_tracker_and_the_study_must_agree(area_mm, screen, fault):
    tracker = dict(zip(("display_width_mm", "display_height_mm"), area_mm, strict=True))
    found = monitor_fault(FULL, tracker, settings(screen))
    assert fault in found and bool(found) == bool(fault)


def test_only_a_notch_may_be_missing_from_the_window():
    windows = [(3024, 1964), (3024, 1890), (3024, 1700), (1512, 1964), (3024, 2000)]
    faults = [bool(window_fault(Display((3024, 1964), window))) for window in windows]
    assert faults == [False, False, True, True, True]


def trace(*stretches, noise_px=0):
    """Samples at 100 Hz, from stretches of so many at so many pixels right of the centre."""
    x_px = np.concatenate([np.full(count, px, float) for count, px in stretches])
    noise = np.random.default_rng(0).normal(0, noise_px, (len(x_px), 2))
    points = CENTRE + (np.outer(x_px, [1, 0]) + noise) / FULL.size
    return np.column_stack([np.arange(len(x_px)) / 100, points]).tolist()


def test_eyes_rest_through_noise_but_not_while_they_move_or_are_lost():
    rest = resting_point(trace((30, 40), noise_px=15), 0, 1, RULER)
    assert (rest - CENTRE) * FULL.size == pytest.approx([40, 0], abs=10)
    assert resting_point(trace((15, 0), (15, 60)), 0, 1, RULER) is None
    assert resting_point(trace((14, 0), (16, math.nan)), 0, 1, RULER) is None
    assert resting_point([], 0, 1, RULER) is None


@pytest.mark.parametrize(
    ("stretches", "left_s"),
    [
        ([(25, 0), (50, 200)], 0.25),
        ([(10, 0), (2, 200), (13, 0), (50, 200)], 0.25),  # a spike is no look
        ([(10, 0), (15, math.nan), (5, 0), (50, 200)], 0.3),  # nor is a blink
        ([(20, 0), (20, 200), (50, 0)], 0.2),  # a look back is the subject's own
        ([(50, 200)], 0),
        ([(150, 0), (50, 200)], 1),
    ],
)
def test_when_the_eyes_leave_the_dot(stretches, left_s):
    assert leaving_s(trace(*stretches, noise_px=10), CENTRE, 0, RULER) == left_s


@pytest.mark.parametrize(
    ("x", "y", "z", "advice"),
    [
        (0.6, 0.4, 0.6, "well_placed"),
        (0.5, 0.5, 0.8, "move_closer"),
        (0.5, 0.5, 0.2, "move_back"),
        (0.2, 0.5, 0.5, "move_to_middle"),
        (0.5, 0.8, 0.5, "move_to_middle"),
    ],
)
def test_the_advice_on_seating(x, y, z, advice):
    assert Eyes((x - 0.1, y, z), (x + 0.1, y, z)).advice() == advice
    assert Eyes((x, y, z)).advice() == "eyes_unseen"


@pytest.mark.parametrize(
    ("types", "scan_code", "name"),
    [
        ("\u043a", 21, "r"),  # Russian
        ("\u03c1", 21, "r"),  # Greek
        ("r", 18, "r"),  # Dvorak
        ("p", 21, "p"),
        ("'", 20, None),
        ("é", 31, "2"),  # French
        ("\u0101", 89, "1"),  # Kivy's code for the number pad's 1
        ("\u010f", 88, "enter"),
    ],
)
def test_keys_under_other_layouts(types, scan_code, name):
    assert key_name(ord(types), scan_code) == name
