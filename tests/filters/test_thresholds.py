"""Each filter's own rule, against arithmetic and a textbook loop."""

import numpy as np
import pytest
from pydantic import ValidationError

from gaze_platform.gaze.fixations.trace import to_degrees
from gaze_platform.settings.method import Method, Screen
from tests.support.scanpaths import samples_of, scanpath, spans_of


def test_an_edge_as_far_from_the_centre_as_the_eyes_are_is_at_45_degrees():
    screen = Screen(width_cm=120, height_cm=120 / np.sqrt(3), distance_cm=60)
    angles = to_degrees(np.array([0.5, 1, 0]), np.array([0.5, 0.5, 1]), screen)
    np.testing.assert_allclose(angles, [0, 45, -45 + 30j], atol=1e-5)


@pytest.mark.parametrize("rate_hz", [30, 90, 150, 333, 2000])
@pytest.mark.parametrize("direction", [(1, 0), (0, -1), (0.6, 0.8)])
@pytest.mark.parametrize(("settings", "threshold"), [({}, 20), ({"velocity_deg_per_s": 30}, 30)])
def test_ivt_divides_at_its_threshold_at_any_rate(rate_hz, direction, settings, threshold):
    def found(speed):
        path = np.outer(np.arange(rate_hz // 2) / rate_hz * speed, direction)
        return spans_of(samples_of(path, rate_hz), "ivt", **settings)

    assert found(0.98 * threshold) == [(0, rate_hz // 2 - 1)]
    assert found(1.02 * threshold) == []


@pytest.mark.parametrize(("window_ms", "found"), [(0, 2), (20, 2), (40, 1)])
def test_a_longer_window_averages_a_small_jump_away(window_ms, found):
    """0.3° between the window's halves is 30°/s in a window of 20 ms, and 15°/s in one of 40."""
    samples = samples_of(scanpath([(0, 0), (0.3, 0)], 500, saccade_ms=1), 500)
    assert len(spans_of(samples, "ivt", window_ms=window_ms, merge_within_deg=0)) == found


def test_the_wobble_after_a_saccade_is_not_part_of_the_fixation():
    path = scanpath([(0, 0), (8, 0)], 1000)
    path[340:380, 0] += 0.5 * np.sin(np.arange(40) * 2 * np.pi / 40)
    path += np.random.default_rng(0).normal(0, 0.01, path.shape)
    (_, end), (start, _) = spans_of(samples_of(path, 1000), "ivt")
    assert end == pytest.approx(300, abs=10)
    assert start == pytest.approx(380, abs=10)


def textbook_idt(path, window, limit):
    spans, first = [], 0
    while first + window <= len(path):
        stop = first + window
        if np.ptp(path[first:stop], axis=0).sum() > limit:
            first += 1
            continue
        while stop < len(path) and np.ptp(path[first : stop + 1], axis=0).sum() <= limit:
            stop += 1
        spans.append((first, stop - 1))
        first = stop
    return spans


@pytest.mark.parametrize(
    ("rate_hz", "window", "limit"), [(50, 3, 1), (100, 6, 1), (250, 15, 0.7), (2000, 120, 2)]
)
def test_idt_without_its_extras_is_the_textbook_algorithm(rate_hz, window, limit):
    rng = np.random.default_rng(rate_hz)
    path = scanpath(rng.uniform(-4, 4, (8, 2)), rate_hz)
    path += rng.normal(0, 0.8 / np.sqrt(rate_hz), path.shape).cumsum(axis=0)
    plain = {"adapt_to_noise": False, "merge_within_deg": 0, "dispersion_deg": limit}
    expected = textbook_idt(path, window, limit)
    assert len(expected) > 4
    assert spans_of(samples_of(path, rate_hz), "idt", **plain) == expected


@pytest.mark.parametrize(
    ("kind", "key", "value"),
    [("ivt", "velocity_deg_per_s", 0), ("idt", "dispersion_deg", -1), ("idt", "window_ms", 20)],
)
def test_senseless_settings_are_refused(kind, key, value):
    with pytest.raises(ValidationError, match=key):
        Method(**{kind: {key: value}})
