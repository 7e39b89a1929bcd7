"""Rule 3: which samples are kept, and the fixations that are listed."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from gaze_platform.errors import GazeError
from gaze_platform.gaze.filtering import FATES, filter_session
from gaze_platform.gaze.signal import step_distances
from gaze_platform.recordings.info import SessionInfo
from gaze_platform.settings.method import Method, Screen
from gaze_platform.settings.stimuli import Grid
from gaze_platform.stimuli.regions import grid_cells
from tests.support import plain_rules
from tests.support.scanpaths import SCREEN, scanpath, to_pixels
from tests.support.session_files import (
    NAN,
    chosen_trials,
    dwell_ms,
    fates,
    filtered,
    read,
    sampled,
    trial,
)

TWO_SPOTS = sampled([(400.25, 300.5)] * 20 + [(1400.75, 800)] * 20, 90)


def test_mean_step_by_hand(tmp_path):
    """The steps are 5, 5, 30 (over a lost and an off-image sample) and 0, then 20: a mean of 12."""
    first = [(100, 100), (103, 104), (106, 108), (NAN, NAN), (5000, 5), (136, 108), (136, 108)]
    rows = sampled(first) + sampled([(900, 900), (900, 920)], start_s=1)
    result = filtered(tmp_path, rows, [trial(0, 1), trial(1, 2)], "mean-step")
    assert fates(result) == [[1, 1, 1, 4], [0, 0, 1, 1]]
    before, after = step_distances(result)
    assert (before["count"], before["mean"], before["max"]) == (5, 12, 30)
    assert (after["count"], after["mean"], after["max"]) == approx((3, 10 / 3, 5))


def test_equal_steps_do_not_exceed_their_mean(tmp_path):
    rows = sampled([(round(100 + n / 10, 1), 500) for n in range(100)])
    assert fates(filtered(tmp_path, rows, [trial(0, 1)], "mean-step")) == [[0, 0, 0, 100]]


@pytest.mark.parametrize("kind", ["mean-step", "ivt", "idt"])
@pytest.mark.parametrize("rate_hz", [30, 60, 90, 250, 1000, 2000])
def test_one_scanpath_gives_the_same_regions_at_every_rate(tmp_path, kind, rate_hz):
    """The spots lie in cells 0, 11, 8 and 6 of a 4 × 3 grid, and the saccades cross others."""
    path = scanpath([(-16, -11), (16, 11), (-16, 11), (5, 0)], rate_hz)
    path += np.random.default_rng(rate_hz).normal(0, 0.03, path.shape)
    result = filtered(tmp_path, sampled(to_pixels(path), rate_hz), [trial(0, 2)], kind)
    dwell = dwell_ms(result, grid_cells(1920, 1080, Grid(columns=4, rows=3)))
    # At a high rate, noise alone makes some steps longer than the mean.
    slack_ms = 60 if kind == "mean-step" else 40
    assert dwell == approx({(1, region): 300 for region in (0, 6, 8, 11)}, abs=slack_ms)


@pytest.mark.parametrize("kind", ["none", "mean-step", "ivt", "idt"])
def test_trials_of_none_one_and_two_samples_are_unused_with_a_reason(tmp_path, kind):
    trials = [trial(0.001, 0.009), trial(0.01, 0.015), trial(0.02, 0.035), trial(0.04, 1)]
    result = filtered(tmp_path, sampled([(400, 500)] * 50), trials, kind)
    chosen = chosen_trials(result.trials, {"q"}, 200)
    assert chosen["samples"].tolist() == [0, 1, 2, 46]
    assert chosen.used.tolist() == [False, False, False, True]
    assert chosen.reason[:3].str.startswith("too little gaze").all()


@pytest.mark.parametrize("kind", ["ivt", "idt"])
def test_two_spots_at_the_end_of_a_file_are_two_fixations_with_those_centres(tmp_path, kind):
    found = filtered(tmp_path, TWO_SPOTS, [trial(0, 1)], kind).fixations
    np.testing.assert_allclose(
        found[["trial", "start_s", "end_s", "x_rel", "y_rel"]] * [1, 1, 1, 1920, 1080],
        [[1, 0, 0.211111, 400.25, 300.5], [1, 0.222222, 0.433333, 1400.75, 800]],
        atol=1e-9,
    )


@pytest.mark.parametrize("kind", ["ivt", "idt"])
def test_a_fixation_off_the_image_is_listed_and_not_kept(tmp_path, kind):
    result = filtered(tmp_path, TWO_SPOTS, [trial(0, 1, image_width_px=1000)], kind)
    assert fates(result) == [[0, 20, 0, 20]]
    assert result.fixations.x_rel.tolist() == approx([0.40025, 1.40075])


def test_degrees_need_a_screen_and_a_sessions_own_comes_first(tmp_path):
    """A step of 40 px is 1° from 60 cm, and 0.1° from 6 m."""
    session = read(tmp_path, sampled([(940, 540)] * 20 + [(980, 540)] * 20), [trial(0, 1)])
    ivt, far = Method(filter="ivt"), Screen(width_cm=48, height_cm=36, distance_cm=600)
    with pytest.raises(GazeError, match=r"Add a \[screen\] table"):
        filter_session(session, ivt, None)
    assert len(filter_session(session, ivt, SCREEN).fixations) == 2
    own = replace(session, info=SessionInfo(screen=far))
    assert len(filter_session(own, ivt, SCREEN).fixations) == 1


@pytest.mark.parametrize("kind", ["mean-step", "ivt", "idt"])
def test_a_fixations_file_is_not_filtered_and_needs_no_screen(tmp_path, kind):
    rows = [(0, 0.01, 5, 5), (0.1, 0.3, 6, 6), (0.4, 0.5, 1900, 1000), (0.6, 0.7, 2000, 5)]
    result = filter_session(read(tmp_path, rows, [trial(0, 1)]), Method(filter=kind), None)
    assert fates(result) == [[0, 1, 0, 3]]
    assert result.fixations[["start_s", "end_s"]].to_numpy().tolist() == [[*r[:2]] for r in rows]


def untidy_session(seed):
    """Noisy gaze with blinks, gaps and repeated stamps, in trials of any length and picture."""
    rng = np.random.default_rng(seed)
    rate_hz = int(rng.choice([30, 60, 90, 150, 300, 1000]))
    path = scanpath(rng.uniform(-18, 18, (16, 2)), rate_hz, rest_ms=rng.uniform(90, 300))
    path += rng.normal(0, rng.choice([0.01, 0.08, 0.3]), path.shape)
    path[rng.random(len(path)) < rng.choice([0, 0.03])] = NAN
    path[np.arange(len(path)) / rate_hz % 1.3 > 1.3 - rng.uniform(0.02, 0.2)] = NAN
    rows = np.array(sampled(to_pixels(path), rate_hz, rng.choice([0, 4321.5])))
    rows = rows[rng.random(len(rows)) > 0.02]
    times = np.sort(rng.choice(rows[:, 0], 6))
    ends = np.where(rng.random(5) < 0.5, times[1:], (times[:-1] + 3 * times[1:]) / 4)
    names = ("image_left_px", "image_top_px", "image_width_px", "image_height_px")
    trials = [
        trial(start, end, **dict(zip(names, picture.tolist(), strict=True)))
        for start, end, picture in zip(
            times, ends, rng.integers([0, 0, 900, 500], [500, 300, 1400, 780], (5, 4)), strict=False
        )
    ]
    return np.vstack([rows, rows[rng.integers(len(rows), size=9)] + [0, 50, 50]]).tolist(), trials


@pytest.mark.parametrize("seed", range(12))
def test_mean_step_equals_the_plain_rules(tmp_path, seed):
    rows, trials = untidy_session(seed)
    samples = plain_rules.distinct(rows)
    groups = plain_rules.by_trial(samples, trials)
    expected = plain_rules.mean_step(groups, trials)
    result = filtered(tmp_path, rows, trials[::-1], "mean-step")
    assert fates(result) == [[each.count(fate) for fate in FATES] for each in expected]
    kept = [
        (time_s, *plain_rules.on_picture(x, y, shown))
        for group, shown, each in zip(groups, trials, expected, strict=True)
        for (time_s, x, y), fate in zip(group, each, strict=True)
        if fate == "kept"
    ]
    np.testing.assert_allclose(result.kept[["time_s", "x_rel", "y_rel"]], kept, rtol=1e-12)
    kept_ms = [each.count("kept") * plain_rules.interval_ms(samples) for each in expected]
    assert result.trials.kept_ms.tolist() == approx(kept_ms)


@pytest.mark.parametrize("seed", range(12))
def test_ivt_equals_a_plain_loop(tmp_path, seed):
    rows, trials = untidy_session(seed)
    samples = plain_rules.distinct(rows)
    step_ms, expected, kept = round(plain_rules.interval_ms(samples), 4), [], []
    for number, group in enumerate(plain_rules.by_trial(samples, trials)):
        shown = trials[number]
        for first, last in plain_rules.ivt(group, shown, SCREEN, step_ms):
            inside = group[first : last + 1]
            _, x, y = np.nanmean(inside, axis=0)
            x_rel = (x - shown["image_left_px"]) / shown["image_width_px"]
            y_rel = (y - shown["image_top_px"]) / shown["image_height_px"]
            expected.append((number + 1, inside[0][0], inside[-1][0], x_rel, y_rel))
            kept += [
                t for t, *xy in inside if isinstance(plain_rules.on_picture(*xy, shown), tuple)
            ]
    result = filtered(tmp_path, rows, trials, "ivt")
    assert expected
    np.testing.assert_allclose(result.fixations, expected, atol=1e-9, rtol=0)
    assert result.kept.time_s.tolist() == kept
