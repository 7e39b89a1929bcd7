"""What ``ivt`` and ``idt`` both promise."""

import numpy as np
import pandas as pd
import pytest

from gaze_platform.gaze import blocks, fixations
from gaze_platform.gaze.trials import TrialRows
from gaze_platform.settings.method import Method
from tests.support.scanpaths import SCREEN, labels_of, resting, samples_of, scanpath, spans_of

NAN = np.nan
SPOTS = [(-12, -8), (3, -7), (10, 5), (7, 6), (-9, 9), (0, 0)]
pytestmark = pytest.mark.parametrize("kind", ["ivt", "idt"])


@pytest.mark.parametrize("rate_hz", [30, 60, 90, 250, 300])
def test_twenty_samples_on_each_of_two_spots_are_two_whole_fixations(kind, rate_hz):
    samples = samples_of(resting((20, -5, 2), (20, 4, -3)), rate_hz)
    assert labels_of(samples, kind).tolist() == [0] * 20 + [1] * 20


@pytest.mark.parametrize("noise_deg", [0, 0.03, 0.15])
@pytest.mark.parametrize("rate_hz", [30, 60, 90, 120, 250, 500, 1000, 2000])
def test_one_scanpath_gives_the_same_fixations_at_every_rate(kind, rate_hz, noise_deg):
    path = scanpath(SPOTS, rate_hz)
    path += np.random.default_rng(rate_hz).normal(0, noise_deg, path.shape)
    spans = spans_of(samples_of(path, rate_hz), kind)
    centres = [path[first : last + 1].mean(axis=0) for first, last in spans]
    np.testing.assert_allclose(centres, SPOTS, atol=0.2)
    durations_ms = [(last + 1 - first) * 1000 / rate_hz for first, last in spans]
    # I-DT takes in the ends of saccades, and noise widens the windows.
    slack_ms = 1000 / rate_hz + (80 if noise_deg > 0.1 else 25)
    np.testing.assert_allclose(durations_ms, 300, atol=slack_ms)


def test_trials_of_none_one_and_two_samples_have_no_fixation(kind):
    samples = samples_of(resting((23, 1, 1)), 90, trial=[2, 3, 3] + [5] * 20)
    assert labels_of(samples, kind).tolist() == [-1] * 3 + [0] * 20
    for count in range(3):
        assert labels_of(samples[:count], kind).tolist() == [-1] * count


def test_a_session_without_any_position_has_no_fixation(kind):
    assert spans_of(samples_of(resting((50, NAN, NAN)), 90), kind) == []


def test_no_fixation_crosses_trials(kind):
    samples = samples_of(resting((40, 1, 1)), 100, trial=[1] * 20 + [2] * 20)
    assert spans_of(samples, kind) == [(0, 19), (20, 39)]


@pytest.mark.parametrize(("lost", "bridged"), [(1, True), (15, True), (16, False), (80, False)])
def test_gaps_up_to_75_ms_are_bridged_whether_lost_or_missing(kind, lost, bridged):
    samples = samples_of(resting((40, 1, 1), (lost, NAN, NAN), (40, 1, 1)), 200)
    whole, split = [(0, 79 + lost)], [(0, 39), (40 + lost, 79 + lost)]
    assert spans_of(samples, kind, merge_within_deg=0) == (whole if bridged else split)
    assert spans_of(samples.dropna(), kind) == ([(0, 79)] if bridged else [(0, 39), (40, 79)])


def test_lost_samples_at_either_end_are_in_no_fixation(kind):
    samples = samples_of(resting((3, NAN, NAN), (20, 1, 1), (3, NAN, NAN)), 100)
    assert spans_of(samples, kind) == [(3, 22)]


def test_a_saccade_hidden_in_a_short_gap_still_splits(kind):
    """1.2° over 80 ms would be only 15°/s along an interpolated line."""
    samples = samples_of(resting((20, 0, 0), (7, NAN, NAN), (20, 1.2, 0)), 100)
    assert spans_of(samples, kind) == [(0, 19), (27, 46)]


@pytest.mark.parametrize("max_gap_ms", [0, 75])
def test_jitter_in_the_stamps_changes_nothing(kind, max_gap_ms):
    rng = np.random.default_rng(1)
    path = scanpath(SPOTS, 90)
    steady = samples_of(path + rng.normal(0, 0.05, path.shape), 90)
    jittered = steady.assign(time_s=steady.time_s + rng.uniform(-0.001, 0.001, len(steady)))
    assert len(spans_of(steady, kind)) == len(SPOTS)
    assert spans_of(jittered, kind, max_gap_ms=max_gap_ms) == spans_of(steady, kind)


@pytest.mark.parametrize("start_s", [0, 1_700_000_000.123])
@pytest.mark.parametrize(("count", "found"), [(5, 2), (6, 3)])
def test_the_shortest_fixation_is_60_ms_on_any_clock(kind, count, found, start_s):
    samples = samples_of(resting((30, 0, 0), (count, 5, 0), (30, 9, 0)), 100, start_s=start_s)
    assert len(spans_of(samples, kind)) == found
    assert len(spans_of(samples, kind, min_duration_ms=70)) == 2


@pytest.mark.parametrize(
    ("after_deg", "settings", "found"),
    [
        (0.4, {}, 1),
        (0.6, {}, 2),
        (0.6, {"merge_within_deg": 0.7}, 1),
        (0.0, {"merge_within_deg": 0}, 2),
        (0.0, {"merge_within_ms": 10}, 1),
        (0.0, {"merge_within_ms": 9}, 2),
    ],
)
def test_fixations_split_by_a_spike_merge_if_close_in_place_and_time(
    kind, after_deg, settings, found
):
    samples = samples_of(resting((20, 0, 0), (1, 3, 3), (20, 0, after_deg)), 100)
    assert len(spans_of(samples, kind, **settings)) == found


@pytest.mark.parametrize("rate_hz", [30, 90, 1000])
def test_a_steady_sweep_is_not_taken_for_noise(kind, rate_hz):
    sweep = np.outer(np.arange(rate_hz) / rate_hz, [35, 0]) - 15
    assert spans_of(samples_of(sweep, rate_hz), kind) == []


@pytest.mark.parametrize("rate_hz", [60, 300, 2000])
def test_samples_scattered_over_the_screen_have_no_fixation(kind, rate_hz):
    scattered = np.random.default_rng(2).uniform(-16, 16, (5 * rate_hz, 2))
    assert np.mean(labels_of(samples_of(scattered, rate_hz), kind) >= 0) < 0.02


def test_noise_in_one_part_of_a_trial_is_met_there(kind):
    path = scanpath(SPOTS * 2, 300)
    half = len(path) // 2
    noise = np.random.default_rng(3).normal(0, 1, path.shape)
    path += noise * np.where(np.arange(len(path)) < half, 0.01, 0.25)[:, None]
    samples = samples_of(path, 300)
    assert len(spans_of(samples, kind)) == 12
    assert (labels_of(samples, kind, adapt_to_noise=False)[half:] >= 0).mean() < 0.2


def test_each_trial_has_its_own_resolution(kind):
    """The same 60 px are 1.4° on a screen of 1,920 px, and 0.36° on one of 7,680."""
    x_px = np.repeat([960, 1020, 3840, 3900], 20)
    samples = samples_of(resting((80, 0, 0)), 100, trial=np.repeat([1, 2], 40)).assign(x_px=x_px)
    trials = pd.DataFrame({"screen_width_px": [1920, 7680], "screen_height_px": 1080})
    rows = TrialRows(np.array([0, 40]), np.array([40, 80]))
    first, last = fixations.find_fixations(samples, trials, rows, SCREEN, Method(filter=kind))
    assert (first.tolist(), last.tolist()) == ([0, 20, 40], [19, 39, 79])


@pytest.mark.parametrize("seed", range(12))
def test_any_session_gives_ordered_fixations_that_depend_on_their_trial_alone(
    kind, seed, monkeypatch
):
    rng = np.random.default_rng(seed)
    rate_hz = rng.choice([30, 90, 250, 2000])
    path = scanpath(rng.uniform(-20, 20, (25, 2)), rate_hz, rest_ms=rng.uniform(100, 400))
    path += rng.normal(0, rng.choice([0, 0.02, 0.2]), path.shape)
    path[rng.random(len(path)) < rng.choice([0, 0.05, 0.5])] = NAN
    path[np.arange(len(path)) / rate_hz % 1.7 > 1.55] = NAN
    trial = np.sort(rng.choice(np.arange(1, 9), len(path), p=rng.dirichlet([0.4] * 8)))
    samples = samples_of(path, rate_hz, trial)
    samples["x_px"] = samples.x_px.round().mask(rng.random(len(path)) < 0.002, 1e300)

    spans = spans_of(samples, kind)
    assert spans
    assert np.all(np.diff(np.ravel(spans)) > 0)
    labels = labels_of(samples, kind)
    for number, (first, last) in enumerate(spans):
        assert (labels[first : last + 1] == number).all()
        assert trial[first] == trial[last]
        assert not np.isnan(path[[first, last]]).any()
        assert (last + 1 - first) * 1000 / rate_hz >= 60 - 1e-6
    alone = [labels_of(rows, kind) >= 0 for _, rows in samples.groupby("trial")]
    np.testing.assert_array_equal(np.concatenate(alone), labels >= 0)
    monkeypatch.setattr(blocks, "BLOCK_SIZE", 100)
    np.testing.assert_array_equal(labels_of(samples, kind), labels)
