"""Rule 1: time stamps, durations and trials, and the clocks that cannot be right."""

import numpy as np
import pytest
from pytest import approx

from gaze_platform.errors import GazeError
from gaze_platform.gaze.filtering import filter_session
from gaze_platform.recordings.files import SessionFiles
from gaze_platform.recordings.sessions import read_session
from gaze_platform.settings.method import Method
from tests.support.session_files import (
    dwell_ms,
    fates,
    filtered,
    read,
    sampled,
    signal_figures,
    trial,
)

EPOCH_S = 1_700_000_000
LEFT, RIGHT = (400, 500), (1400, 600)
MINUTE = np.array(sampled([LEFT, (401, 501)] * 2700, 90))
STARTS = np.arange(1, 56, 6)


def test_stamps_are_sorted_and_the_first_of_a_duplicate_is_kept(tmp_path):
    rows = [(ms / 1000, 100 + n, 50) for n, ms in enumerate([0, 11, 33, 22, 22, 44])]
    session = read(tmp_path, rows, [trial(0, 1)])
    assert session.duplicates == 1
    assert session.samples.x_px.tolist() == [100, 101, 103, 102, 105]
    assert session.samples.duration_ms.tolist() == [11] * 5


@pytest.mark.parametrize("kind", ["none", "mean-step", "ivt", "idt"])
def test_time_without_rows_is_no_dwell_and_counts_as_lost_signal(tmp_path, kind):
    rows = sampled([LEFT] * 20) + sampled([LEFT] * 20, start_s=0.6)
    result = filtered(tmp_path, rows, [trial(0, 0.8)], kind)
    assert dwell_ms(result) == approx({(1, 0): 400})
    assert signal_figures(result)["signal_lost"] == approx(0.5)


def test_the_rate_is_measured_whatever_a_header_says(tmp_path):
    read(tmp_path, sampled([LEFT] * 100, 200), [trial(0, 1)])
    path = tmp_path / "s.gaze.csv"
    path.write_text("# Sampling rate: 500 Hz\n" + path.read_text("utf-8"), "utf-8")
    files = SessionFiles("s", (tmp_path / "s.trials.csv",), (path,))
    result = filter_session(read_session(files), Method(), None)
    assert signal_figures(result)["rate_hz"] == approx(200)
    assert dwell_ms(result) == approx({(1, 0): 500})


@pytest.mark.parametrize("kind", ["mean-step", "ivt", "idt"])
def test_a_millisecond_of_jitter_changes_nothing(tmp_path, kind):
    rng = np.random.default_rng(0)
    steady = np.array(
        sampled(np.repeat([LEFT, RIGHT] * 10, 45, 0) + rng.normal(0, 0.5, (900, 2)), 90)
    )
    jittered = steady + np.outer(rng.uniform(-0.001, 0.001, 900), [1, 0, 0])
    one, other = (filtered(tmp_path, rows, [trial(-1, 11)], kind) for rows in (steady, jittered))
    assert fates(other) == fates(one)
    assert dwell_ms(other) == approx(dwell_ms(one), rel=0.005)
    assert signal_figures(other)["irregular_intervals"] == 0


def test_trials_are_numbered_by_start_and_a_shared_edge_goes_to_the_later(tmp_path):
    trials = [trial(0.3, 0.4, question_id="c"), trial(0.02, 0.1), trial(0.1, 0.2, question_id="b")]
    result = filtered(tmp_path, sampled([LEFT] * 50), trials)
    assert result.trials.question_id.tolist() == ["q", "b", "c"]
    spans = result.kept.groupby("trial").time_s.agg(["min", "max"])
    assert spans.to_numpy().tolist() == [[0.02, 0.09], [0.1, 0.2], [0.3, 0.4]]


def test_a_sample_lasts_the_median_interval_of_the_whole_file(tmp_path):
    rows = sampled([LEFT] * 5, 10) + sampled([LEFT] * 50, 50, start_s=2)
    assert dwell_ms(filtered(tmp_path, rows, [trial(0, 1)])) == approx({(1, 0): 5 * 20})


def test_a_fixation_belongs_to_the_trial_it_starts_in_and_ends_with_it(tmp_path):
    rows = [(0.5, 1.5, *LEFT), (1.5, 1.7, *LEFT), (1.8, 2.6, *RIGHT), (3, 3.5, *RIGHT)]
    result = filtered(tmp_path, rows, [trial(1, 2), trial(2, 3)], "mean-step")
    assert fates(result) == [[0, 0, 0, 2], [0, 0, 0, 1]]
    assert dwell_ms(result) == approx({(1, 0): 200, (1, 1): 200, (2, 1): 0})


@pytest.mark.parametrize("start_s", [0, -5, 86_400.001, EPOCH_S + 0.123, EPOCH_S + 7.777])
def test_durations_do_not_depend_on_when_the_clock_started(tmp_path, start_s):
    """Within the method's slack of 1e-6 ms, or a dwell of exactly 60 ms would lose its vote."""
    trials = [trial(start_s, round(start_s + 0.36, 6))]
    gaze = filtered(tmp_path, sampled([LEFT] * 400, 2000, start_s), trials)
    assert gaze.trials.kept_ms[0] == approx(200, abs=1e-9)
    times = np.round(start_s + np.array([[0.1, 0.16], [0.3, 0.9]]), 6)
    fixations = filtered(tmp_path, np.hstack([times, [LEFT, RIGHT]]), trials)
    assert dwell_ms(fixations) == approx({(1, 0): 60, (1, 1): 60}, abs=1e-9)


@pytest.mark.parametrize(
    ("trials", "message"),
    [
        ([trial(5, 6), trial(0, 2), trial(1.5, 3)], "rows 3 and 4: the trials overlap"),
        ([trial(0, 2), trial(0, 2)], "rows 2 and 3: the trials overlap"),
        ([trial(0, 1), trial(3, 2)], "row 3: the trial ends before it starts"),
        ([trial(0, 1), trial(1, 2, subject="p02")], r"'p01' \(row 2\), 'p02' \(row 3\)"),
    ],
)
def test_impossible_trials_are_refused_with_their_rows(tmp_path, trials, message):
    with pytest.raises(GazeError, match=f"s.trials.csv.*{message}"):
        read(tmp_path, MINUTE[:100], trials)


def test_epoch_trials_against_microseconds_since_boot(tmp_path):
    rows = MINUTE * [1e6, 1, 1] + [5e9, 0, 0]
    with pytest.raises(GazeError) as refusal:
        read(tmp_path, rows, [trial(EPOCH_S + s, EPOCH_S + s + 5) for s in STARTS])
    assert (
        "Gaze covers 5000000000.000 to 5059988889.000 and trials cover 1700000001.000 to "
        "1700000060.000. It looks as if the gaze times are in microseconds and the clocks are "
        "offset by about 1699995001 s."
    ) in str(refusal.value)


@pytest.mark.parametrize("of_fixations", [False, True])
@pytest.mark.parametrize(
    ("gaze_unit", "trial_unit", "offset", "cause"),
    [
        (1e3, 1, 0, "the gaze times are in milliseconds"),
        (1e6, 1, 0, "the gaze times are in microseconds"),
        (1e9, 1, 0, "the gaze times are in nanoseconds"),
        (1, 1e3, 0, "the trial times are in milliseconds"),
        (1, 1e6, 0, "the trial times are in microseconds"),
        (1e3, 1e3, 0, "the gaze times are in milliseconds and the trial times are in milliseconds"),
        (1, 1, 3600, "the clocks are offset by about 3600 s"),
    ],
)
def test_another_unit_or_clock_is_named(
    tmp_path, of_fixations, gaze_unit, trial_unit, offset, cause
):
    """Both clocks start at 0, so in another unit some samples still fall into a trial."""
    rows = MINUTE * [gaze_unit, 1, 1]
    if of_fixations:
        rows = np.column_stack([rows[::30, 0], rows[25::30]])
    trials = [trial(*((np.array([s, s + 5]) - 1) * trial_unit + offset)) for s in STARTS]
    with pytest.raises(GazeError, match=f"It looks as if {cause}\\."):
        read(tmp_path, rows, trials)


@pytest.mark.parametrize(("decimals", "count"), [(0, 61), (1, 601), (-3, 1)])
def test_stamps_that_a_spreadsheet_rounded_are_refused(tmp_path, decimals, count):
    rows = np.column_stack([np.round(MINUTE[:, 0] + EPOCH_S, decimals), MINUTE[:, 1:]])
    with pytest.raises(GazeError, match=f"5,400 rows have only {count} different values of time_s"):
        read(tmp_path, rows, [trial(EPOCH_S, EPOCH_S + 60)])


def wandering(seed, start_s=0):
    rng = np.random.default_rng(seed)
    points = np.repeat(rng.uniform(100, 1000, (20, 2)), 30, 0) + rng.normal(0, 2, (600, 2))
    return np.array(sampled(points, 90, start_s))


def test_a_clock_that_starts_again_is_refused(tmp_path):
    with pytest.raises(GazeError, match=r"s.gaze.csv, row 602: time_s starts again"):
        read(tmp_path, np.vstack([wandering(0), wandering(1, 0.004)]), [trial(0, 7)])


@pytest.mark.parametrize(
    "order",
    [
        np.arange(600)[::-1],
        np.random.default_rng(0).permutation(600),
        np.r_[300:600, :300],
        np.r_[:600:2, 1:600:2],
        np.r_[:400, 200:600],
        np.repeat(np.arange(600), 3),
        np.argsort(wandering(0)[:, 1]),
    ],
    ids=["reversed", "shuffled", "swapped", "even-odd", "pasted-twice", "tripled", "sorted-by-x"],
)
def test_rows_in_any_order_are_one_recording(tmp_path, order):
    session = read(tmp_path, wandering(0)[order], [trial(0, 7)])
    assert session.duplicates == len(order) - 600
    np.testing.assert_array_equal(session.samples[["time_s", "x_px", "y_px"]], wandering(0))


@pytest.mark.parametrize(
    ("rows", "trials", "samples"),
    [
        pytest.param(sampled([LEFT] * 30, 1), [trial(0, 9), trial(10, 19)], [10, 10], id="1 Hz"),
        pytest.param(sampled([LEFT] * 6000, 10), [trial(300, 301)], [11], id="one short trial"),
        pytest.param(sampled([LEFT] * 6000, 10), [trial(0, 600)], [6000], id="ten minutes"),
        pytest.param(MINUTE[:90], [trial(0, 5), trial(900, 905)], [90, 0], id="tracker stops"),
        pytest.param(MINUTE[:1], [trial(0, 5)], [1], id="one sample"),
        pytest.param(MINUTE[:3], [trial(0, 0), trial(0, 5)], [0, 3], id="a trial of no length"),
        pytest.param(MINUTE[:90], [trial(0, 0.1 + 0.2), trial(0.3, 1)], [27, 63], id="rounding"),
        pytest.param(MINUTE[:90], [], [], id="no trial yet"),
        pytest.param([], [], [], id="nothing yet"),
        pytest.param([(0, 20, *LEFT)], [trial(0, 120)], [1], id="one long fixation"),
        pytest.param(
            [(n / 4, n / 4 + 0.252, *LEFT) for n in range(8)], [trial(0, 3)], [8], id="touching"
        ),
        pytest.param(
            [(n // 2 / 1000, *LEFT) for n in range(400)], [trial(0, 1)], [200], id="2 kHz in ms"
        ),
    ],
)
@pytest.mark.parametrize("kind", ["mean-step", "ivt"])
def test_unusual_but_sound_sessions_are_read(tmp_path, rows, trials, samples, kind):
    assert filtered(tmp_path, rows, trials, kind).trials["samples"].tolist() == samples


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "has no samples"),
        ([(0, *LEFT), (1e300, *LEFT)], "row 3: time_s is too large to be a time"),
        ([(n // 4 / 10 + n / 1e6, *LEFT) for n in range(40)], "typically 0.001 ms apart"),
        ([(1, 0.2, *LEFT), (2, 0.3, *LEFT)], "row 2, 3: the fixation ends before it starts"),
        (
            [(s + eye, s + 0.3, *LEFT) for s in range(4) for eye in (0, 0.002)],
            "row 2, 4, 6, 8: fixations overlap",
        ),
    ],
)
def test_samples_that_cannot_be_timed_are_refused(tmp_path, rows, message):
    with pytest.raises(GazeError, match=message):
        read(tmp_path, rows, [trial(0, 5)])
