"""Gaze that is known to be wrong does not vote: the tables are those of the study without it."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

from gaze_platform.errors import GazeError
from tests.support.small_study import LOOKS, QUESTIONS, SmallStudy, contents

ELSEWHERE = {q: tuple({0, 1, 2, 3} - set(regions)) for q, regions in LOOKS.items()}
#: The tables that list every session, used or not.
LISTINGS = {"sessions.csv", "trials.csv", "step_distances.csv"}


def describe(study, key, **info):
    path = study.root / "recordings" / f"{key}.session.json"
    path.write_text(json.dumps(info), encoding="utf-8")


def copy(study, key, to, change=lambda gaze: gaze, **trials):
    study.path(to).parent.mkdir(parents=True, exist_ok=True)
    change(pd.read_csv(study.path(key))).to_csv(study.path(to), index=False)
    rows = pd.read_csv(study.path(key, "trials")).assign(**trials)
    rows.to_csv(study.path(to, "trials"), index=False)


def numbers(study):
    study.run("metric_tables")
    return {n: c for n, c in contents(study.root / "results").items() if n not in LISTINGS}


def reasons(study, key):
    return study.result("trials").query("session == @key").reason.fillna("").tolist()


def warnings(study):
    return " ".join(study.run("session_quality").store.metadata("session_quality")["warnings"])


def with_redo(root):
    """The session c/2 sorts after c/1, so it counts only if c/1 does not."""
    study = SmallStudy.make(root, subjects=("a", "b"))
    study.record("c/2")
    describe(study, "a", source="tobii")
    return study


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return numbers(with_redo(tmp_path_factory.mktemp("clean")))


@pytest.fixture
def study(tmp_path):
    return with_redo(tmp_path / "study")


def lose(share):
    return lambda gaze: gaze.assign(x_px=gaze.x_px.where(gaze.index % 100 >= 100 * share))


BROKEN = {
    "4 degrees off": ({"calibration": {"accuracy_deg": 4}}, lambda g: g, "unusable"),
    "200 px off": ({"calibration": {"accuracy_px": 200}}, lambda g: g, "unusable"),
    "rows without eyes": ({}, lose(0.7), "unusable: 70%"),
    "no rows": ({}, lambda g: g[(g.index + 15) % 100 < 30], "unusable: 70%"),
    "frozen": ({}, lambda g: g.assign(x_px=300, y_px=700), "unusable: 10"),
    "mouse": ({"source": "mouse"}, lambda g: g, "tryout"),
    "simulated": ({"source": "simulated"}, lambda g: g, "tryout"),
}


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_session_gives_way_to_its_redo(study, clean, name):
    info, change, reason = BROKEN[name]
    study.record("c/1", ELSEWHERE, change=change)
    describe(study, "c/1", **info)
    assert numbers(study) == clean
    assert [text[: len(reason)] for text in reasons(study, "c/1")] == [reason] * 6
    assert "Session c/1: 6 of 6 trials not used" in warnings(study)


def test_gaze_within_the_limits_votes_and_each_limit_is_a_setting(study):
    study.record("c/1", change=lose(0.4))
    describe(study, "c/1", calibration={"accuracy_deg": 2.9})
    assert "c/2 loses 6 of its 6 trials to c/1" in warnings(study)
    assert reasons(study, "c/1") == [""] * 6
    for setting in ("max_trial_loss = 0.3", "unusable_accuracy_factor = 1.5"):
        study.configure(f"[checks]\n{setting}")
        study.run("session_quality")
        assert reasons(study, "c/2") == [""] * 6


def test_time_spent_typing_is_no_loss(study):
    study.record("c/1", change=lambda g: g.assign(x_px=g.x_px.where(g.index % 100 < 45)))
    trials = pd.read_csv(path := study.path("c/1", "trials"))
    trials.assign(typing_s=trials.start_s + 0.45).to_csv(path, index=False)
    study.run("session_quality")
    assert reasons(study, "c/1") == [""] * 6


def test_a_study_of_tryouts_alone_is_scored_and_a_still_mouse_is_not_frozen(small):
    small.record("c", change=lambda gaze: gaze.assign(x_px=300, y_px=700))
    for key in "abc":
        describe(small, key, source="mouse")
    assert "3 of 3 sessions have the source mouse" in warnings(small)
    assert small.result("trials").used.all()


COPIES = {
    "the same": ("c/2 copy", lambda g: g),
    "rounded by a spreadsheet": ("backup/c", lambda g: g.round({"x_px": 0, "y_px": 0})),
    "a sync program's": ("c (conflicted copy)/2", lambda g: g),
    "with its rows reversed": ("c/1", lambda g: g[::-1]),
}


@pytest.mark.parametrize("name", COPIES)
def test_a_copy_counts_once(study, clean, name):
    key, change = COPIES[name]
    copy(study, "c/2", key, change)
    assert numbers(study) == clean
    assert study.result("trials").reason.str.startswith("copy").sum() == 6


def test_a_copy_from_during_the_recording_never_replaces_the_whole(study, clean):
    key = "c (conflicted copy)/2"
    copy(study, "c/2", key, lambda gaze: gaze[:300])
    pd.read_csv(path := study.path(key, "trials"))[:3].to_csv(path, index=False)
    assert numbers(study) == clean
    assert reasons(study, key) == ["copy: of session c/2"] * 3


def test_a_copy_is_excluded_with_its_original(study):
    copy(study, "c/2", "c (conflicted copy)/2")
    study.write("exclusions.csv", [("c/2",)], "session")
    study.run("ground_truth")
    assert set(study.result("ground_truth").subjects) == {2}


@pytest.mark.parametrize("trials", [{"subject": "d"}, {"question_id": QUESTIONS[::-1]}])
def test_the_same_samples_with_other_trials_are_all_rejected(study, trials):
    copy(study, "c/2", "d", **trials)
    study.run("ground_truth")
    rejected = study.result("sessions").query("status == 'rejected'")
    assert rejected.session.tolist() == ["c/2", "d"]
    assert rejected.message.str.contains("same samples").all()
    assert set(study.result("ground_truth").subjects) == {2}


def test_a_conflicted_copy_with_other_samples_is_rejected_with_its_original(study):
    study.record("c (conflicted copy)/2", ELSEWHERE)
    study.run("session_quality")
    rejected = study.result("sessions").query("status == 'rejected'")
    assert set(rejected.session) == {"c/2", "c (conflicted copy)/2"}


def test_names_that_differ_in_case_are_one_person(study, clean):
    study.record("later", ELSEWHERE)
    pd.read_csv(path := study.path("later", "trials")).assign(subject="C").to_csv(path, index=False)
    assert numbers(study) == clean


def test_a_gaze_file_with_a_row_per_fixation_is_rejected(study):
    study.record("c/1", change=lambda gaze: gaze[::25])
    study.run("session_quality")
    assert "NAME.fixations.csv" in study.result("sessions").set_index("session").message["c/1"]


@pytest.mark.parametrize(
    "name",
    ["c", "C", "c/", "C/2", "c\\2", "c/2.gaze.csv", "recordings/c/2.trials.csv", " c/2 ", "./c/2"],
)
def test_an_exclusion_is_read_as_it_is_meant(study, name):
    study.write("exclusions.csv", [(name,)], "session")
    study.run("session_quality")
    assert study.result("trials").query("not used").session.tolist() == ["c/2"] * 6


@pytest.mark.parametrize("row", [("d", ""), ("c/3", ""), ("c/2", "q9")])
def test_an_exclusion_that_matches_nothing_stops_the_scoring(study, row):
    study.write("exclusions.csv", [("a", "q1"), row], "session question_id")
    with pytest.raises(GazeError, match=r"exclusions\.csv, line 3"):
        study.run("metric_tables")
    assert not (study.root / "results" / "precision.csv").exists()


def test_a_trials_number_that_can_mean_two_trials_stops_the_scoring(study):
    pd.read_csv(path := study.path("a", "trials")).assign(trial=np.arange(6)).to_csv(
        path, index=False
    )
    study.write("exclusions.csv", [("a", 2)], "session trial")
    with pytest.raises(GazeError, match="fill in question_id"):
        study.run("session_quality")


@pytest.mark.parametrize("name", ["exclusions.csv", "study.toml"])
@pytest.mark.parametrize("mark", [" (conflicted copy 2025-01-02)", ".sync-conflict-20250102-AB"])
def test_a_conflicted_copy_stops_the_scoring_if_it_differs(study, name, mark):
    study.write("exclusions.csv", [("a",)], "session")
    path = study.root / name
    other = shutil.copy(path, path.with_stem(path.stem + mark))
    study.run("session_quality")
    other.write_bytes(other.read_bytes() + b"b\n")
    with pytest.raises(GazeError, match="another version"):
        study.run("session_quality")
