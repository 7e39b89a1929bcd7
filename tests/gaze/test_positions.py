"""Rule 2: from the screen to the picture, and positions that are none."""

import numpy as np
import pytest
from pytest import approx

from gaze_platform.errors import GazeError
from gaze_platform.stimuli.regions import Regions
from tests.support.session_files import (
    NAN,
    dwell_ms,
    fates,
    filtered,
    read,
    sampled,
    signal_figures,
    trial,
)

PICTURE = {"image_left_px": 100, "image_width_px": 800, "image_height_px": 600}


@pytest.mark.parametrize(
    "edges",
    [
        {"image_top_px": None, "image_bottom_px": 50},
        {"image_top_px": 430},
        {"image_top_px": 430, "image_bottom_px": 50},
    ],
)
@pytest.mark.parametrize("scale", [1, 0.5])
def test_an_off_centre_picture_is_measured_from_its_top_left(tmp_path, edges, scale):
    result = filtered(tmp_path, sampled([(110, 440)] * 2), [trial(0, 1, **PICTURE, **edges)])
    pixel = np.array([[10, 10, 10.001, 10.001]]) * scale
    assert dwell_ms(result, Regions(800 * scale, 600 * scale, pixel)) == approx({(1, 0): 20})


def test_the_bar_beside_a_portrait_picture_is_off_the_image(tmp_path):
    """A 480 × 640 image in a window of 1280 × 720 that the display scales to 150%."""
    rows = sampled([(300, 540), (554, 540), (555, 0.5), (1364, 1079), (1365, 540)])
    result = filtered(tmp_path, rows, [trial(0, 1, image_left_px=555, image_width_px=810)])
    assert fates(result) == [[0, 3, 0, 2]]
    corners = Regions(480, 640, np.array([[0, 0, 1, 1], [479, 639, 480, 640]], float))
    assert dwell_ms(result, corners) == approx({(1, 0): 10, (1, 1): 10})


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("corner", [0, 200])
def test_a_picture_holds_its_first_edge_and_not_its_last(tmp_path, axis, corner):
    points = np.full((5, 2), 300.0)
    points[:, axis] = [-1, 0, 639.9, 640, 641]
    square = {"image_width_px": 640, "image_height_px": 640}
    shown = trial(0, 1, image_left_px=corner, image_top_px=corner, **square)
    result = filtered(tmp_path, sampled(points + corner), [shown])
    assert fates(result) == [[0, 3, 0, 2]]
    assert result.kept.time_s.tolist() == [0.01, 0.02]


@pytest.mark.parametrize("kind", ["none", "mean-step", "ivt", "idt"])
@pytest.mark.parametrize(
    "mark",
    [(NAN, NAN), (0, 0), (-1, -1), (NAN, 500), (400, NAN), (-1920, -1080), (1e8, 1e8)],
    ids=str,
)
def test_lost_eyes_give_no_dwell_however_they_are_written(tmp_path, kind, mark):
    points = [(1400, 500)] * 20 + [mark] * 5 + [(1400, 500)] * 20 + [mark] * 55
    result = filtered(tmp_path, sampled(points), [trial(0, 1)], kind)
    assert fates(result) == [[60, 0, 0, 40]]
    assert dwell_ms(result) == approx({(1, 1): 400})
    assert signal_figures(result)["signal_lost"] == approx(0.6)


@pytest.mark.parametrize("kind", ["mean-step", "ivt", "idt"])
def test_a_session_with_every_sample_lost_is_counted_as_that(tmp_path, kind):
    result = filtered(tmp_path, sampled([(0, 0)] * 100), [trial(0, 1)], kind)
    assert fates(result) == [[100, 0, 0, 0]]
    assert dwell_ms(result) == {}
    assert signal_figures(result)["signal_lost"] == 1


def test_a_frozen_position_is_measured(tmp_path):
    alive = np.random.default_rng(0).normal(500, 1, (200, 2))
    frozen = np.vstack([alive[:25], [(700, 700)] * 150, alive[:25]])
    figures = [
        signal_figures(filtered(tmp_path, sampled(p), [trial(0, 2)])) for p in (alive, frozen)
    ]
    assert [each["frozen_ms"] for each in figures] == approx([10, 1500])


@pytest.mark.parametrize("lost", [(NAN, NAN), (-1, -1)])
def test_gaze_from_0_to_1_is_refused(tmp_path, lost):
    points = [*np.random.default_rng(0).uniform(-0.2, 1.2, (40, 2)), *[lost] * 60]
    with pytest.raises(GazeError, match=r"s.gaze.csv: x_px and y_px run from 0 to 1"):
        read(tmp_path, sampled(points), [trial(0, 1)])


def test_a_long_look_at_the_corner_is_still_pixels(tmp_path):
    result = filtered(tmp_path, sampled([(1, 1.5)] * 80 + [(900, 500)] * 20), [trial(0, 1)])
    assert fates(result) == [[0, 0, 0, 100]]


def test_a_picture_may_reach_past_the_screen(tmp_path):
    shown = trial(0, 1, image_left_px=-1920, image_width_px=3840)
    assert dwell_ms(filtered(tmp_path, sampled([(5, 500)] * 2), [shown])) == approx({(1, 1): 20})


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"image_top_px": None}, "neither image_bottom_px nor image_top_px"),
        (PICTURE | {"image_top_px": 50, "image_bottom_px": 50}, "row 2: .* disagree"),
        ({"image_width_px": 0}, "row 2: the picture or the screen has no size"),
        ({"image_width_px": 0.8, "image_height_px": 0.6}, "row 2: .* in pixels"),
        ({"image_left_px": 1920}, "row 2: the picture lies outside the screen"),
        ({"image_top_px": None, "image_bottom_px": 1080}, "row 2: the picture lies outside"),
    ],
)
def test_a_picture_that_cannot_be_placed_is_refused(tmp_path, changes, message):
    with pytest.raises(GazeError, match=message):
        read(tmp_path, sampled([(400, 500)] * 5), [trial(0, 1, **changes)])
