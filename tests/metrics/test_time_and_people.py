"""The windows of a trial's time, and groups of people."""

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError

import gaze_platform as gp
from gaze_platform.analyses.bits.between_people import _lead, between_people
from gaze_platform.analyses.bits.groups import read_subjects
from gaze_platform.metrics.lattice import TrialMaps
from gaze_platform.metrics.study_gaze import gaze_matrices, unpacked
from gaze_platform.settings.method import Groups
from tests.support import shared
from tests.support.bits_study import simulate
from tests.support.labelled_study import grid, tables
from tests.support.small_study import gaze_here, run_steps

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def windows(time, starts, durations, fixations=None, **trial):
    """For one trial whose nth row is in cell n: each window's shares of these cells."""
    kept = pd.DataFrame({"trial": 1, "time_s": starts, "duration_ms": durations, "y_rel": 0})
    filtered = {"kept": kept.assign(x_rel=kept.index / 32)}
    filtered |= {"fixations": pd.DataFrame({"start_s": fixations})} if fixations else {}
    trials = pd.DataFrame([{"session": "s", "used": True, "start_s": 10.0} | trial])
    shares = unpacked(gaze_matrices(trials, {"s": filtered}, time).shares[0])
    return shares.toarray().reshape(-1, 1024)[1:, : len(kept)]


def test_seconds_count_from_the_pictures_onset_and_divide_a_fixation():
    looks = [10, 10.4, 11.2], [200, 400, 10]
    expected = [[2 / 3, 1 / 3, 0], [0, 1, 0], [0, 0, 1], [0, 0, 0]]
    np.testing.assert_allclose(windows([0, 0.5, 1, 2], *looks), expected)
    expected = [[1, 0, 0], [0, 1, 0], [0, 0, 1]]
    np.testing.assert_allclose(windows([1, 0.5], *looks, shown_s="9.8"), expected)


def test_samples_count_in_their_fixation_and_one_beside_the_picture_has_no_number():
    found = windows("fixations", [10, 10.01, *range(12, 19)], 10, list(range(10, 19)))
    expected = np.zeros((5, 9))
    expected[0, :2], expected[1, 2], expected[2, 3] = 1 / 2, 1, 1
    expected[3, 4:7], expected[4, 7:] = 1 / 3, 1 / 2
    np.testing.assert_allclose(found, expected)
    with pytest.raises(gp.GazeError, match='Set filter = "ivt"'):
        windows("fixations", [10], 10)


@pytest.mark.parametrize("time", ["halves", [], [0], [-1, 1], [500, 1000], 2, [float("nan")]])
def test_windows_that_cannot_be_meant_are_refused(time):
    with pytest.raises(ValidationError, match="times in seconds"):
        Groups(time=time)


def test_a_model_of_the_first_looks_explains_only_those_and_no_short_trial_drops_out():
    fixations, _, maps = tables()
    onset_ms = np.tile([0, 250, 990, 1500], len(fixations) // 4)
    short = (fixations.subject == "s0") & (onset_ms == 1500)
    fixations = fixations.assign(onset_ms=onset_ms)[~short]
    for time, expected in {
        "fixations": {"1": (True, 6), "2": (True, 6), "3": (False, 6), "4 to 6": (False, 5)},
        (0.5, 1): {"0 to 0.5 s": (True, 6), "0.5 to 1 s": (False, 6), "1 s and later": (False, 6)},
    }.items():
        found = gp.evaluate(fixations, grid(fixations), {"faces": maps}, time=time)
        rows = found["bits"].query("model == 'faces' and group == 'time'")
        assert {r.value: (r.shown, r.subjects) for r in rows.itertuples()} == expected
    said = found["findings"].query("topic == 'time'").sentence.item()
    assert said.startswith("For faces, gaze at 0 to 0.5 s less gaze at 1 s and later is +")


def test_the_lead_is_that_of_equal_groups_without_the_person():
    """Two look at one cell and three at another, far away. The blur keeps 1 / 2π in its cell."""
    gaze = np.eye(1024)[[200, 200, 820, 820, 820]]
    splits = np.array([[1, 1, 0, 0, 0], [1, 0, 0, 0, 0]], bool)
    expected = np.log2((1 / (2 * np.pi) + 2 / 1024) / (2 / 1024))
    assert _lead(gaze, splits) == pytest.approx([expected, np.nan], abs=1e-3, nan_ok=True)


def test_people_with_other_questions_differ_and_a_column_within_people_is_not_tested():
    trials = simulate(0, 8, 12).views
    asked = trials.rows.question_id.str[-1].map({"0": "a", "1": "b"})
    assert list(between_people(TrialMaps(trials.rows.assign(k=asked), trials.parts), ["k"])) == []
    (row,) = between_people(renumbered(trials, asked == trials.rows.team), ["team"])
    assert (row["same"], row["images"], row["subjects"], row["shown"]) == ("image", 8, 12, True)


def renumbered(trials, chosen):
    some = trials.where(chosen.to_numpy())
    return TrialMaps(some.rows.reset_index(drop=True), some.parts)


@pytest.mark.slow
def test_people_with_habits_of_their_own_seldom_differ_if_split_at_random():
    rows = [next(between_people(simulate(seed, 6, 8, 1).views, ["team"])) for seed in range(100)]
    assert np.mean([row["shown"] for row in rows]) <= 0.07
    assert 0.4 < np.mean([row["p_value"] for row in rows]) < 0.6


@pytest.mark.slow
@pytest.mark.real_data
def test_describers_and_searchers_differ_and_random_halves_do_not(tmp_path):
    root = tmp_path / "s"
    assert gaze_here("import", root, shared("winograd"), "--first", 12).exit_code == 0
    halves = {"subject": [f"P{n:03}" for n in range(1, 201)], "half": list("ab") * 100}
    np.random.default_rng(0).shuffle(halves["half"])
    pd.DataFrame(halves).to_csv(root / "subjects.csv", index=False)
    settings = (root / "study.toml").read_text("utf-8").replace('["task"]', '["task", "half"]')
    (root / "study.toml").write_text(settings, "utf-8")
    rows = run_steps(root, "bits").store.tables("bits")["group_differences"]
    shown = rows.set_index(["value", "other_value", "same"]).shown
    assert shown["describe", "search", "image"] and not shown["a", "b", "question"]


def test_subjects_are_matched_in_any_case_and_a_doubtful_file_stops_only_its_own_groups(tmp_path):
    used, path = pd.DataFrame({"subject": ["007", "p1"]}), tmp_path / "subjects.csv"
    path.write_text("Subject;skill\nP1;high\n7;low\n007;none\np1;high\n", "utf-8")
    assert read_subjects(path, used, True).to_numpy().tolist() == [["p1", "high"], ["007", "none"]]
    path.write_text("subject,skill\np1,high\nP1,low\n", "utf-8")
    with pytest.raises(gp.GazeError, match="several rows for p1"):
        read_subjects(path, used, True)
    assert read_subjects(path, used, False).empty
