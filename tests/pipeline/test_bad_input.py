"""A bad session, image or model is rejected alone, and nothing is dropped without a word."""

import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from gaze_platform.errors import GazeError
from gaze_platform.gaze import signal
from gaze_platform.io.files import WriteError
from gaze_platform.recordings import sessions
from gaze_platform.recordings.files import recording_lock
from tests.support.small_study import LOOKS, QUESTIONS, SmallStudy, contents, run_steps


def statuses(study, table="sessions"):
    return study.result(table).set_index(table[:-1])


def test_the_planted_model_hits_every_question(scored):
    truth = scored.result("ground_truth").groupby("question_id").region.agg(set)
    assert truth.to_dict() == {question: set(regions) for question, regions in LOOKS.items()}
    assert scored.result("question_scores").iou.tolist() == [1.0] * 6


def test_a_bad_session_is_rejected_and_the_others_are_scored(small):
    small.record("d", change=lambda gaze: gaze.assign(time_s=gaze.time_s * 1e6))
    small.run("metric_tables")
    found = statuses(small)
    assert found.status.to_dict() == {"a": "ok", "b": "ok", "c": "ok", "d": "rejected"}
    assert "d.gaze.csv" in found.message["d"] and "microseconds" in found.message["d"]
    assert str(small.root) not in found.message["d"]
    assert "d" not in set(small.result("trials").session)
    assert len(small.result("question_scores")) == 6


def test_an_unforeseen_failure_on_one_session_stops_no_other(small, monkeypatch):
    real = sessions.read_session
    monkeypatch.setattr(sessions, "read_session", lambda f: {}[0] if f.key == "b" else real(f))
    small.run("metric_tables")
    assert statuses(small).status.to_dict() == {"a": "ok", "b": "rejected", "c": "ok"}
    assert "KeyError" in statuses(small).message["b"]


def test_incomplete_and_locked_sessions_wait(small):
    small.path("a").unlink()
    with recording_lock(small.root, "b"):
        small.run("metric_tables")
    assert statuses(small).status.to_dict() == {"a": "waiting", "b": "waiting", "c": "ok"}
    assert "a.gaze.csv" in statuses(small).message["a"]
    small.run("metric_tables")
    assert statuses(small).status["b"] == "ok"


def test_a_session_that_grows_while_it_is_read_waits(small, monkeypatch):
    real = sessions.read_session

    def read_and_grow(files):
        if files.key == "b":
            with files.gaze[0].open("a", encoding="utf-8") as file:
                file.write("99,1,2\n")
        return real(files)

    monkeypatch.setattr(sessions, "read_session", read_and_grow)
    small.run("metric_tables")
    assert statuses(small).status.to_dict() == {"a": "ok", "b": "waiting", "c": "ok"}


def test_nothing_is_stored_of_an_input_that_changed_during_the_step(small, monkeypatch):
    real = signal.gaze_counts

    def exclude_meanwhile(trials):
        small.write("exclusions.csv", [("a",)], "session")
        return real(trials)

    monkeypatch.setattr(signal, "gaze_counts", exclude_meanwhile)
    with pytest.raises(GazeError, match=r"exclusions\.csv changed during the run"):
        small.run("session_quality")
    assert not (small.root / "results" / "trials.csv").exists()


def test_every_row_of_a_session_is_accounted_for(small):
    def spoil(gaze):
        gaze.loc[:9, ["x_px", "y_px"]] = np.nan
        gaze.loc[10:14, "x_px"] = 5
        early = gaze[:7].assign(time_s=gaze.time_s[:7] - 1)
        return pd.concat([early, gaze, gaze[-3:]])

    small.record("a", change=spoil)
    with small.path("a").open("a", encoding="utf-8") as file:
        file.write("99.1,40")
    small.run("session_quality")
    counts = statuses(small).loc["a", ["rows", "duplicates", "between_trials", "cut_rows"]]
    assert counts.tolist() == [610, 3, 7, 1]
    trials = small.result("trials").query("session == 'a'")
    assert trials[["samples", "lost", "off_image"]].sum().tolist() == [600, 10, 5]
    assert trials.saccade.sum() + trials.kept.sum() == 585


def test_subjects_that_look_like_numbers_stay_apart(tmp_path):
    study = SmallStudy.make(tmp_path, subjects=("007", "7", "NA"))
    study.record("7/again", {"q0": (3, 2), "nonesuch": (0, 1)})
    study.run("metric_tables")
    assert set(study.result("ground_truth").votes) == {3}
    assert list(study.result("agreement").subject) == ["007", "7", "NA"]
    repeat, unknown = study.result("trials").query("session == '7/again'").reason
    assert repeat.startswith("repeat") and unknown == "unknown question"


def test_exclusions_apply_and_a_stray_file_is_reported(small):
    rows = [("a", "", "pilot", None), ("b", "q1", "sneezed", None), ("c", "", "", 6)]
    small.write("exclusions.csv", rows, "session question_id reason trial")
    (small.root / "recordings" / "export.tsv").touch()
    warnings = " ".join(small.run("session_quality").store.metadata("session_quality")["warnings"])
    unused = small.result("trials").query("not used")
    assert len(unused) == 8
    assert unused.query("session != 'a'").question_id.tolist() == ["q1", "q5"]
    assert "excluded: sneezed" in set(unused.reason)
    assert (
        "line 4: trial 6, counted from 1 in order of time, is question q5" in warnings
        and "export.tsv" in warnings
    )


def test_an_image_without_regions_leaves_its_questions_unscored(small):
    path = small.root / "regions.csv"
    pd.read_csv(path).query("image_id != 'i2'").to_csv(path, index=False)
    run = small.run("verdict", "quality_report")
    assert "image i2 has no regions" in run.store.metadata("image_regions")["faults"][0]
    assert small.result("unscored").question_id.tolist() == ["q4", "q5"]
    assert small.result("trials").query("not used").reason.str.startswith("no regions").all()
    assert small.result("question_scores").question_id.tolist() == QUESTIONS[:4]


@pytest.mark.parametrize(
    ("looks", "weight", "words"),
    [
        ({"q3": (0, 1)}, -1, "negative"),
        ({"q3": (0, 1)}, np.nan, "NaN"),
        ({"q3": (0, 99)}, 1, "only regions 0 to 3"),
    ],
)
def test_a_bad_model_is_rejected_and_the_others_are_scored(small, looks, weight, words):
    small.plant(looks, weight, "bad.csv")
    small.configure('[models.bad]\nkind = "table"\npath = "bad.csv"')
    small.run("metric_tables")
    found = statuses(small, "models")
    assert found.status.to_dict() == {"planted": "ok", "bad": "rejected"}
    assert all(part in found.message["bad"] for part in ("bad.csv", "row", "q3", words))
    assert set(small.result("precision").model) == {"planted"}


def test_zeros_in_the_padding_are_trimmed(small):
    rows = [(q, region, float(region in LOOKS[q])) for q in QUESTIONS for region in range(100)]
    small.write("planted.csv", rows, "question_id region weight")
    small.run("metric_tables")
    assert len(small.result("attention")) == 6 * 4
    assert small.result("question_scores").iou.tolist() == [1.0] * 6


def test_a_folder_of_maps_is_followed_file_by_file(small):
    small.configure('[models.maps]\nkind = "maps"\npath = "maps"')
    small.run("metric_tables")
    assert statuses(small, "models").status["maps"] == "rejected"
    (small.root / "maps").mkdir()
    for name, column in (("i0", 2), ("q0", 3)):
        np.save(small.root / "maps" / f"{name}.npy", np.eye(4)[[column]])
        small.run("metric_tables")
        weights = small.result("attention").query("model == 'maps' and question_id == 'q0'").weight
        assert weights.tolist() == np.eye(4)[column].tolist()


def test_a_full_disk_rejects_nothing_and_leaves_the_results_whole(small, monkeypatch):
    small.run("metric_tables")
    before = contents(small.root / "results")
    small.record("d", seed=3)

    def half(path, content):
        if "results" in path.parts:
            write_bytes(path, content[:5])
            raise OSError(28, "No space left on device")
        write_bytes(path, content)

    write_bytes = Path.write_bytes
    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", half)
        with pytest.raises(WriteError, match="No space left"):
            small.run("metric_tables")
    assert contents(small.root / "results") == before
    small.run("metric_tables")
    assert set(statuses(small).status) == {"ok"}
    assert set(small.result("ground_truth").subjects) == {4}


def test_provenance_has_the_hash_of_each_input(scored):
    found = json.loads((scored.root / "results" / "provenance.json").read_bytes())
    given = {
        n: c
        for n, c in contents(scored.root).items()
        if not n.startswith((".", "derived", "results"))
    }
    assert found["inputs"] == {name: hashlib.sha256(c).hexdigest() for name, c in given.items()}
    assert found["settings"]["method"]["min_dwell_ms"] == 60
    assert found["versions"]["pandas"] == pd.__version__


def test_a_repeated_showing_is_used_and_marked(small):
    path = small.path("b", "trials")
    pd.read_csv(path).assign(seen_before=[False, True, *[False] * 4]).to_csv(path, index=False)
    warnings = small.run("session_quality").store.metadata("session_quality")["warnings"]
    marked = small.result("trials").query("seen_before")
    assert marked[["session", "trial", "used"]].to_numpy().tolist() == [["b", 2, True]]
    assert "b trial 2" in warnings[0]


def test_a_question_never_gets_the_map_of_an_image_with_its_id(small):
    questions = small.root / "questions.csv"
    with questions.open("a", encoding="utf-8") as file:
        file.write("other,q0,About an image that is named like a question?,yes\n")
    small.configure('[models.maps]\nkind = "maps"\npath = "maps"')
    (small.root / "maps").mkdir()
    for image_id in ("i0", "i1", "i2", "q0"):
        np.save(small.root / "maps" / f"{image_id}.npy", np.eye(4) + (image_id == "q0"))
    small.run("metric_tables")
    status, message = statuses(small, "models").loc["maps", ["status", "message"]]
    assert status == "rejected" and "q0" in message and 'by = "image"' in message


@pytest.mark.parametrize("column", ["trial_id", "qid", "Trial Number"])
def test_a_misnamed_column_never_excludes_a_whole_session(small, column):
    (small.root / "exclusions.csv").write_text(f"session,{column}\na,1\n", encoding="utf-8")
    with pytest.raises(GazeError, match=r"exclusions\.csv.*trial"):
        small.run("session_quality")


def test_a_link_to_a_folder_that_is_gone_is_a_fault(small):
    (small.root / "recordings" / "d").symlink_to(small.root / "unmounted")
    small.run("session_quality")
    assert statuses(small).status.to_dict() == {"a": "ok", "b": "ok", "c": "ok", "d": "rejected"}


@pytest.mark.parametrize("name", ["b.gaze.csv", "planted.csv"])
def test_a_file_that_was_locked_is_read_by_the_next_run(small, monkeypatch, name):
    real = Path.read_bytes

    def locked(path):
        if path.name == name:
            raise PermissionError(13, "Permission denied")
        return real(path)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "read_bytes", locked)
        small.run("metric_tables")
    assert [*statuses(small).status, *statuses(small, "models").status].count("rejected") == 1
    small.run("metric_tables")
    assert set(small.result("ground_truth").votes) == {3}
    assert len(small.result("question_scores")) == 6


def test_regions_that_were_damaged_count_again_once_mended(example):
    settings = example / "study.toml"
    settings.write_bytes(settings.read_bytes().partition(b"[models")[0])
    run_steps(example, "ground_truth")
    wanted = contents(example / "results")
    shutil.rmtree(example / "derived")
    path = next((example / "regions").glob("*0042.jpg.npz"))
    whole = path.read_bytes()
    at = whole.index(b"bbox.npy") + 200
    path.write_bytes(whole[:at] + bytes([whole[at] ^ 255]) + whole[at + 1 :])
    assert run_steps(example, "ground_truth").store.metadata("image_regions")["faults"]
    path.write_bytes(whole)
    run_steps(example, "ground_truth")
    assert contents(example / "results") == wanted
