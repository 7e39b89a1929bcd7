"""Whole sittings on the fake Tobii, with a script in the place of the window."""

import numpy as np
import pytest
from PIL import ExifTags, Image

from gaze_platform.errors import GazeError
from gaze_platform.recorder import trial
from gaze_platform.recorder.launch import launch
from gaze_platform.recorder.screens import Display
from gaze_platform.recorder.stage import TYPED
from gaze_platform.recordings.files import is_being_recorded
from tests.support import fake_tobii
from tests.support.desktop import until
from tests.support.fake_tobii import Device
from tests.support.recording_study import (
    fill_disk,
    gaze_of,
    info_of,
    interruptions,
    make_study,
    session_of,
    trials_of,
)
from tests.support.scripted_window import sitting

FIRST, SECOND = "p01/block1", "p01/block2"
SCREEN = "[screen]\nwidth_cm = 50\nheight_cm = 40\ndistance_cm = 60"


def test_a_sitting_from_login_to_goodbye(tmp_path):
    root, device = make_study(tmp_path, 3, SCREEN, session_questions=2), Device()
    device.eyes = lambda number: ((0.5, 0.4), (0.52, 0.4))
    with sitting(root, None, device) as window:
        window.answer("Login", "x" * 99)
        assert "cannot be a pseudonym" in window.answer("Login", " p01 ").problem
        window.begin()
        window.sees("Answer 1 of 3")
        assert window.stage.recording and is_being_recorded(root, FIRST)
        window.press("enter", "  ")
        before_s = window.tracker.now_s()
        window.press(TYPED, " t")
        between_s = window.tracker.now_s()
        window.press(TYPED, " to")
        window.press("enter", " top  left ")
        window.answer("Answer 2 of 3", "2")
        window.sees("Time for a rest")
        assert not window.stage.recording and not is_being_recorded(root, FIRST)
        window.press("space")
        window.calibrate()
        window.answer("Answer 3 of 3")
        window.go_on("Thank you")
    assert window.summary.startswith(f"p01 has answered 3 of 3 questions. Saved {FIRST}, {SECOND}")
    first, second = session_of(root, FIRST), session_of(root, SECOND)
    assert first.trials.answer.tolist() == ["top left", "2"]
    typing_s, none = trials_of(root, FIRST).typing_s
    assert before_s - 1e-6 <= float(typing_s) <= between_s + 1e-6 and none == ""
    assert sorted([*first.trials.question_id, *second.trials.question_id]) == ["q1", "q2", "q3"]
    assert set(zip(first.samples.x_px, first.samples.y_px, strict=True)) == {(510, 320)}
    assert first.samples.time_s.iloc[-1] >= first.trials.end_s.iloc[-1]
    stamps = gaze_of(root, FIRST).device_time_us.tolist()
    assert stamps == [stamp for stamp in device.taken if stamps[0] <= stamp <= stamps[-1]]
    assert (first.info.source, first.info.screen.distance_cm) == ("tobii", 60)
    assert first.info.calibration.accuracy_px == 10
    # Half a centimetre beside a target that is 4 cm above the line of sight.
    angle = np.degrees(np.arctan(0.5 / np.hypot(60, 4)))
    assert first.info.calibration.accuracy_deg == pytest.approx(angle, abs=1e-4)
    assert device.calls.count("compute") >= 2 and device.subscriptions() == []


def test_only_the_picture_counts_in_the_sequential_layout(tmp_path):
    root = make_study(tmp_path, 1, layout="sequential", dot=False)
    with sitting(root) as window:
        window.begin()
        assert window.sees("Question").picture is None
        read_s = window.tracker.now_s()
        window.press("space")
        assert window.sees("Picture").question == ""
        window.press("space")
        looked_s = window.tracker.now_s()
        assert window.sees("Answer").picture is None
        window.press("escape")
        window.go_on("Paused")
        window.answer("Answer")
        window.sees("Thank you")
    (row,) = trials_of(root, FIRST).itertuples()
    assert row.asked_s < read_s < row.start_s < row.end_s < looked_s < row.answered_s
    assert (row.shown_s, row.dot_offset_x_px) == (row.start_s, "")
    assert not row.seen_before and interruptions(root) == []


def test_the_logged_rectangle_is_the_upright_pictures_own(tmp_path):
    root, turned = make_study(tmp_path, 1), Image.Exif()
    turned[ExifTags.Base.Orientation] = 6
    Image.new("RGB", (400, 200)).save(root / "images" / "scene.png", exif=turned)
    with sitting(root) as window:
        window.begin()
        assert window.answer("Answer").picture.pixels.size == (284, 568)
        window.sees("Thank you")
    box = ["image_left_px", "image_top_px", "image_width_px", "image_height_px"]
    assert session_of(root, FIRST).trials.loc[0, box].tolist() == [358, 24, 284, 568]


def test_consent_is_asked_on_its_last_page_and_a_refusal_stores_nothing(tmp_path):
    paragraphs = [f"{number} " + "word " * 60 + "end." for number in range(4)]
    with sitting(make_study(tmp_path, consent="\n\n".join(paragraphs))) as window:
        first = window.sees("Before you begin (1 of 2)")
        window.press("space")
        second = window.sees("Before you begin (2 of 2)")
        window.press("escape")
        window.running.result(30)
    assert [*first.body.split("\n\n"), *second.body.split("\n\n")] == paragraphs
    assert (first.keys["space"], second.keys["space"]) == ("Read on", "I agree")
    assert not (tmp_path / "recordings").exists()


def test_a_failed_calibration_an_unusable_one_and_a_poor_one_are_redone(tmp_path):
    device, results = Device(), []
    device.failing_calibrations = 1
    with sitting(make_study(tmp_path), device=device) as window:
        window.go_on("Before you begin", "Your task", "Calibration")
        assert "did not take hold" in window.sees("Paused").body
        window.press("space")
        for x, key in ((0.66, "space"), (0.64, "r"), (0.51, "space")):
            device.eyes = lambda number, x=x: ((x, 0.4), None)
            assert "IS4_Large_Peripheral, IS404-0001" in window.sees("Calibration").equipment
            assert not (tmp_path / "recordings").exists()
            window.press("space")
            results.append(window.sees("Accuracy"))
            window.press(key)
        window.sees("Answer")
    assert [(one.figures[:15], one.good, one.keys["space"]) for one in results] == [
        ("Accuracy 160 px", False, "Redo"),
        ("Accuracy 140 px", False, "Accept anyway"),
        ("Accuracy 10 px ", True, "Accept"),
    ]
    info = info_of(tmp_path, FIRST)
    figures = info["calibration"]
    assert (figures["accuracy_px"], figures["accuracy_deg"], figures["attempts"]) == (10, None, 4)
    assert info["tracker"]["serial_number"] == "IS404-0001"


def test_a_tracker_calibrated_by_its_maker_is_only_validated(tmp_path):
    device = Device()
    with sitting(make_study(tmp_path, calibrate=False), device=device) as window:
        window.begin()
        window.sees("Answer")
    assert device.calls == []
    assert info_of(tmp_path, FIRST)["calibration"]["calibrated_by_recorder"] is False


def test_a_silent_tracker_never_starts_question_1(tmp_path):
    with sitting(make_study(tmp_path), device=Device(needs_license=True)) as window:
        window.go_on("Before you begin", "Your task", "Calibration")
        for _ in range(2):
            assert "Check its cable and its licence" in window.sees("Paused").body
            window.press("space")
    assert not (tmp_path / "recordings").exists()


@pytest.mark.parametrize("fault", ["falls silent", "is unplugged"])
def test_a_tracker_that_stops_at_question_3_pauses_it(tmp_path, fault):
    root, device = make_study(tmp_path), Device()
    with sitting(root, device=device) as window:
        window.begin()
        window.answer("Answer 1")
        window.answer("Answer 2")
        window.sees("Answer 3")
        device.silent = True
        if fault == "is unplugged":
            device.unplug()
        window.press("enter", "typed just as it stopped")
        assert "Check its cable and its licence" in window.sees("Paused").body
        device.plugged, device.silent = True, False
        if fault == "falls silent":
            window.press("r")
        else:
            window.press("space")  # it may have forgotten its calibration, so there is no choice
        window.calibrate()
        window.answer("Answer 3")
        window.sees("Thank you")
    assert len(trials_of(root, FIRST)) == 2 and interruptions(root) == ["tracker"]
    assert trials_of(root, SECOND)[["answer", "seen_before"]].values.tolist() == [["yes", True]]


def test_an_interrupted_trial_is_logged_and_shown_again_from_its_start(tmp_path, monkeypatch):
    root, device = make_study(tmp_path, 1, dot=False), Device()
    monkeypatch.setattr(trial, "_LONGEST_BLINK_S", 0)

    def overflow():
        device.notify(fake_tobii.OVERFLOW)
        window.press("enter", "no")

    def cover_for_an_instant():
        window.stage.coverings += 1

    with sitting(root, device=device) as window:
        window.begin()
        for disturb in (lambda: window.press("escape"), overflow, cover_for_an_instant):
            window.sees("Answer")
            disturb()
            window.sees("Paused")
            device.eyes = lambda number: (None, None)
            window.press("space")
        window.answer("Answer", "no")
        assert "did not see your eyes" in window.sees("Paused").body
        device.eyes, resumed_s = Device().eyes, window.tracker.now_s()
        window.press("space")
        window.answer("Answer")
        window.sees("Thank you")
    assert interruptions(root) == ["paused", "samples_dropped", "covered", "no_eyes"]
    (row,) = trials_of(root, FIRST).itertuples()
    assert row.seen_before and row.shown_s > resumed_s and row.answer == "yes"


def test_a_full_disk_pauses_the_trial_and_loses_no_sample(tmp_path, monkeypatch):
    root, device = make_study(tmp_path, 1), Device()
    with sitting(root, device=device) as window:
        window.begin()
        window.sees("Answer")
        make_room = fill_disk(monkeypatch, room=100)
        assert "No space left" in window.sees("Paused").body
        make_room()
        until(lambda: interruptions(root), "the log")
        window.press("space")
        window.answer("Answer")
        window.sees("Thank you")
    stamps = gaze_of(root, FIRST).device_time_us.tolist()
    assert stamps == [stamp for stamp in device.taken if stamps[0] <= stamp <= stamps[-1]]
    assert interruptions(root) == ["disk"] and len(trials_of(root, FIRST)) == 1


def test_a_change_of_resolution_ends_the_session(tmp_path):
    with sitting(make_study(tmp_path, 1)) as window:
        window.begin()
        window.sees("Answer")
        window.stage.display = Display((500, 400), (500, 400))
        window.go_on("Paused")
        window.calibrate()
        window.answer("Answer")
        window.sees("Thank you")
    assert session_of(tmp_path, FIRST).trials.empty and interruptions(tmp_path) == ["resized"]
    assert trials_of(tmp_path, SECOND).screen_width_px.tolist() == [500]
    assert set(gaze_of(tmp_path, SECOND).x_px) == {250}


def test_killed_in_question_17_the_subject_goes_on_at_17(tmp_path):
    root = make_study(tmp_path, 18, "[checks]\nmax_trial_loss = 1\nmax_frozen_ms = 1e9", dot=False)
    with sitting(root) as window:
        window.begin()
        for number in range(1, 18):
            window.answer(f"Answer {number} of 18", f"answer {number}")
        window.sees("Answer 18")
    assert interruptions(root) == ["closed"]
    seventeenth = trials_of(root, FIRST).question_id[16]
    folder = root / "recordings" / "p01"
    for name, lines in (("trials.csv", 17), ("events.jsonl", 17)):
        kept = (folder / f"block1.{name}").read_bytes().splitlines(keepends=True)
        (folder / f"block1.{name}").write_bytes(b"".join(kept[:lines]) + kept[lines][:25])
    before = {path: path.read_bytes() for path in folder.iterdir()}
    with sitting(root) as window:
        window.begin()
        window.answer("Answer 17 of 18")
        window.answer("Answer 18 of 18")
        window.sees("Thank you")
    assert before == {path: path.read_bytes() for path in before}
    killed, resumed = session_of(root, FIRST), trials_of(root, SECOND)
    assert killed.trials.answer.tolist() == [f"answer {number}" for number in range(1, 17)]
    assert killed.cut_rows == 1
    assert resumed.question_id[0] == seventeenth and resumed.seen_before.tolist() == [True, False]
    with sitting(root) as window:
        window.sees("Thank you")
    assert window.summary == "p01 has answered 18 of 18 questions. No new session."


def test_a_damaged_picture_stops_the_login_and_not_a_trial(tmp_path):
    picture = make_study(tmp_path) / "images" / "scene.png"
    picture.write_bytes(picture.read_bytes()[:200])
    with pytest.raises(GazeError, match=r"scene\.png cannot be read as a picture"):
        launch(tmp_path, "p01", "simulated")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"questions": ["Cat?", "猫?"]}, r"cannot draw 猫 in question q2.*recorder\.font"),
        ({"font": "questions.csv"}, r"cannot be read as a font"),
    ],
)
def test_no_subject_is_shown_empty_boxes_for_letters(tmp_path, settings, message):
    with pytest.raises(GazeError, match=message):
        launch(make_study(tmp_path, **settings), "p01", "simulated")
