"""Accuracy and precision, against arithmetic."""

import math

import numpy as np
import pytest

from gaze_platform.recorder.calibration import (
    CALIBRATION_POINTS,
    VALIDATION_POINTS,
    in_words,
    measure,
)
from gaze_platform.settings.checks import Checks
from gaze_platform.settings.method import Screen
from gaze_platform.settings.recorder import Recorder

SIZE = (2000, 1000)
SCREEN = Screen(width_cm=40, height_cm=20, distance_cm=50)  # 50 px to the centimetre
SAY = Recorder().say
LOST = (math.nan, math.nan)


def pixels(*points):
    return np.array(points, dtype=float).reshape(-1, 2) / SIZE


def test_validation_targets_are_fresh():
    assert set(CALIBRATION_POINTS).isdisjoint(VALIDATION_POINTS)


def test_without_a_screen_the_figures_are_in_pixels():
    gaze = pixels((527, 236), (533, 244), (527, 236), (533, 244))
    figures = measure({(0.25, 0.2): gaze}, SIZE, None)
    assert (figures.accuracy_px, figures.precision_px) == (50, 10)  # 30-40-50 and 6-8-10
    assert figures.accuracy_deg is figures.precision_deg is None


@pytest.mark.parametrize(("target_x", "from_cm"), [(0.5, 0), (0.9, 16)])
def test_degrees_are_true_angles_also_off_centre(target_x, from_cm):
    gaze = pixels(*[(target_x * 2000 + 50, 500)] * 3)
    expected = math.degrees(math.atan((from_cm + 1) / 50) - math.atan(from_cm / 50))
    figures = measure({(target_x, 0.5): gaze}, SIZE, SCREEN)
    assert figures.accuracy_deg == pytest.approx(expected, abs=1e-4)
    assert figures.precision_deg == 0


def test_precision_of_white_noise_is_twice_its_deviation():
    noise = np.random.default_rng(0).normal((1000, 500), 5, (20_000, 2))
    figures = measure({(0.5, 0.5): noise / SIZE}, SIZE, SCREEN)
    assert figures.precision_px == pytest.approx(10, rel=0.02)
    assert figures.precision_deg == pytest.approx(math.degrees(0.2 / 50), rel=0.02)


def test_no_step_is_taken_across_a_blink():
    gaze = pixels((900, 500), (900, 500), LOST, (1100, 500), (1100, 500))
    figures = measure({(0.5, 0.5): gaze}, SIZE, None)
    assert (figures.accuracy_px, figures.precision_px) == (0, 0)


def test_an_unseen_target_is_counted_and_is_not_a_zero():
    seen = pixels((1020, 500), (1020, 500))
    gaze = {(0.5, 0.5): seen, (0.1, 0.1): pixels(LOST, LOST), (0.9, 0.9): pixels()}
    figures = measure(gaze, SIZE, None)
    assert (figures.accuracy_px, figures.targets_missed) == (20, 2)
    assert in_words(figures, Checks(), SAY)[1] == "The eyes were not seen at 2 of the dots."
    assert measure({(0.1, 0.1): pixels(LOST, LOST)}, SIZE, None) is None


def test_the_studys_limits_judge_the_figures():
    figures = measure({(0.5, 0.5): pixels((1100, 500), (1100, 500))}, SIZE, SCREEN)
    words, faults = in_words(figures, Checks(), SAY)
    assert words.startswith("Accuracy 2.29°")
    assert faults == "Accuracy should be 1.50° or less."
    assert in_words(figures, Checks(max_accuracy_deg=2.5), SAY)[1] == ""
