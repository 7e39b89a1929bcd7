"""An experiment's controls in whole sittings: the dot, practice, timing, choices and language."""

import re

import pytest

from gaze_platform.errors import GazeError
from gaze_platform.recorder import trial
from gaze_platform.recorder.launch import prepare
from gaze_platform.recorder.screens import Display
from gaze_platform.settings.prompts import PLACE, english
from tests.support import REPOSITORY
from tests.support.desktop import until
from tests.support.fake_tobii import Device
from tests.support.recording_study import (
    events_of,
    gaze_of,
    interruptions,
    make_study,
    session_of,
    trials_of,
)
from tests.support.scripted_window import sitting

FIRST, SECOND = "p01/block1", "p01/block2"


def look(device, x, y):
    device.eyes = lambda number: ((x, y), (x, y))


def test_the_dot_stores_its_offset_and_the_look_at_it_is_not_in_the_trial(tmp_path):
    root, device = make_study(tmp_path, 1), Device()
    look(device, 0.53, 0.4)
    with sitting(root, device=device) as window:
        window.begin()
        assert window.sees("Dot").point == pytest.approx((0.4995, 0.385))
        window.sees("Answer")
        shown_s = window.tracker.now_s()
        until(lambda: window.tracker.now_s() > shown_s + 0.1, "a look at the dot's place")
        look(device, 0.8, 0.2)
        until(lambda: (gaze_of(root, FIRST).x_px == 800).sum() > 9, "a look at the picture")
        window.press("enter", "yes")
        window.sees("Thank you")
    (row,) = trials_of(root, FIRST).itertuples()
    assert (row.dot_offset_x_px, row.dot_offset_y_px) == (530 - 499.5, 320 - 308)
    gaze = gaze_of(root, FIRST).query("@row.shown_s <= time_s <= @row.end_s")
    assert gaze.groupby(gaze.time_s >= row.start_s).x_px.agg(set).tolist() == [{530}, {800}]


def test_gaze_that_is_off_the_dot_twice_calls_for_a_new_calibration(tmp_path, monkeypatch):
    root, device = make_study(tmp_path, 1), Device()
    monkeypatch.setattr(trial, "_DOT_PATIENCE_S", 0.1)
    with sitting(root, device=device) as window:
        window.begin()
        look(device, 0.66, 0.385)  # 160 px off, where 150 are allowed
        assert "r" in window.sees("Paused").keys
        window.press("space")
        assert "new calibration is needed" in window.sees("Paused").body
        look(device, 0.64, 0.385)
        window.press("space")
        window.calibrate()
        window.answer("Answer")
        window.sees("Thank you")
    assert interruptions(root) == ["off_dot", "drifted"] and trials_of(root, FIRST).empty
    assert trials_of(root, SECOND).seen_before.tolist() == [False]


def test_practice_goes_on_after_a_stop_and_is_in_no_trials_file(tmp_path):
    root = make_study(tmp_path, 3, practice=["q3", "q1"], min_practice_score=0.5, dot=False)
    with sitting(root) as window:
        window.begin()
        window.answer("Answer Practice 1 of 2", "The TOP left.")
        window.sees("Answer Practice 2 of 2")
    with sitting(root) as window:
        window.begin()
        window.answer("Answer Practice 2 of 2", "bottom")
        assert "1 of 2 correctly" in window.sees("End of the practice").body
        window.press("space")
        window.answer("Answer 1 of 1")
        window.sees("Thank you")
    asked = [session_of(root, key).trials.question_id.tolist() for key in (FIRST, SECOND)]
    assert asked == [[], ["q2"]]
    (screening,) = (one for one in events_of(root, SECOND) if one["event"] == "screening")
    assert (screening["correct"], screening["total"], screening["passed"]) == (1, 2, True)


def test_a_subject_who_fails_the_screening_is_shown_no_scored_picture(tmp_path):
    root = make_study(tmp_path, 2, practice=["q1"], min_practice_score=0.5, dot=False)
    with sitting(root) as window:
        window.begin()
        window.answer("Answer Practice", "wrong")
        assert "all that we need" in window.sees("Thank you").body
    with sitting(root, "P01") as window:
        assert "all that we need" in window.sees("").body
    assert "0 of 1 answers were right. That is under" in window.summary
    assert "showing" not in [one["event"] for one in events_of(root, FIRST)]


@pytest.mark.parametrize(("layout", "has_question"), [("together", True), ("picture-first", False)])
def test_no_key_ends_a_fixed_viewing_and_a_key_chooses_the_answer(tmp_path, layout, has_question):
    protocol = {"view_s": 0.2, "choices": ["yes", 2], "choice_keys": "FJ", "dot": False}
    with sitting(make_study(tmp_path, 1, layout=layout, **protocol)) as window:
        window.begin()
        assert bool(window.sees("Picture").question) == has_question
        for key in ("space", "enter", "f"):
            window.press(key, "too soon")
        screen = window.sees("Answer")
        for key in ("enter", "k", "j"):
            window.press(key, "typed")
        window.sees("Thank you")
    (row,) = trials_of(tmp_path, FIRST).itertuples()
    assert (screen.picture, screen.choices) == (None, {"f": "yes", "j": "2"})
    assert row.answer == "2" and row.shown_s + 0.2 <= row.end_s < row.typing_s == row.answered_s
    assert (row.asked_s == row.shown_s) == has_question


def test_a_study_with_no_questions_shows_each_picture_alone(tmp_path):
    settings = make_study(tmp_path, view_s=0.1, dot=False) / "study.toml"
    settings.write_bytes(settings.read_bytes().replace(b'questions = "questions.csv"', b""))
    with sitting(tmp_path) as window:
        window.begin()
        screen = window.sees("Picture")
        window.sees("Thank you")
    assert not (screen.question or screen.answering or screen.hint)
    (row,) = session_of(tmp_path, FIRST).trials.itertuples()
    assert (row.question_id, row.answer) == ("scene", "") and row.end_s >= row.start_s + 0.1


def test_each_question_may_have_choices_of_its_own(tmp_path):
    table = b"question_id,image_id,question,Options\nq1,scene,Which?,red | blue|\nq2,scene,Why?,\n"
    (make_study(tmp_path, choices_column="options") / "questions.csv").write_bytes(table)
    assert [one.choices for one in prepare(tmp_path)[1].questions] == [("red", "blue"), ()]


def test_a_study_can_replace_every_word_that_a_subject_reads(tmp_path):
    prompts = "".join(
        f'{key} = "я {" ".join(place[0] for place in PLACE.finditer(text))}"\n'
        for key, text in english().items()
    )
    words = {"consent": "я", "instructions": "я", "layout": "sequential"}
    make_study(tmp_path, ["я", "я"], f"[recorder.prompts]\n{prompts}", practice=["q1"], **words)
    shown = []
    with sitting(tmp_path, "01") as window:
        trial_keys = [("Question", "space"), ("Picture", "space"), ("Answer", "enter")]
        steps = [("я", "space"), ("я", "space"), ("Calibration", "space"), ("Accuracy", "space")]
        for name, key in [*steps, *trial_keys, ("я", "space"), ("Question", "escape"), ("я", "")]:
            screen = vars(window.sees(name)) | {"equipment": ""}
            shown += [*screen.values(), *screen.get("keys", {}).values()]
            window.press(key, "я")
    text = " ".join(one for one in shown if isinstance(one, str))
    assert set(re.findall("[A-Za-z]+", text)) == {"px"} and "я 01 0 1" in text


def test_the_recorder_uses_each_prompt():
    paths = (REPOSITORY / "gaze_platform" / "recorder").rglob("*.py")
    code = "".join(path.read_text("utf-8") for path in paths)
    assert {key for key in english() if f'"{key}"' not in code and f"'{key}'" not in code} == {
        "poor_accuracy",  # these two are named after their figure
        "poor_precision",
    }


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"practice": [7]}, r"recorder\.practice: question 7 is not in"),
        ({"practice": ["q1", "q2", "q3"]}, "no question to ask"),
        ({"practice": ["q1"], "one_question_per_picture": True}, "Practise on other pictures"),
        ({"min_practice_score": 0.8}, "needs questions in recorder.practice"),
        ({"choices": ["yes|no"]}, "only one choice"),
        ({"choices": ["a", "b", "c"], "choice_keys": "fj"}, "Add keys"),
        ({"choices": ["猫", "犬"]}, "cannot draw"),
        ({"choices_column": "options"}, "no such column"),
        ({"choice_keys": "f, j"}, "different Latin letters or digits"),
        ({"picture_size": "20 cm"}, 'longer side as "800px"'),
        ({"tables": '[recorder.prompts]\ngoon = "x"'}, "did you mean go_on"),
        ({"tables": '[recorder.prompts]\nprogress = "{n}"'}, r"cannot fill \{n\} in progress"),
        ({"tables": '[recorder.prompts]\nstop = "猫"'}, r"猫 in recorder\.prompts\.stop"),
    ],
)
def test_a_protocol_that_cannot_be_followed_is_refused(tmp_path, settings, message):
    with pytest.raises(GazeError, match=message):
        prepare(make_study(tmp_path, **settings))


@pytest.mark.parametrize(
    ("settings", "size", "message"),
    [
        ({}, (1920, 1080), "50.0 x 40.0 cm, but monitor 1 .1920 x 1080. has another shape"),
        ({"monitor": 2}, (1000, 800), "not on monitor 2"),
        ({"picture_size": "900px"}, (1000, 800), "would take 900 x 675 pixels"),
    ],
)
def test_the_wrong_monitor_is_found_before_the_first_screen(tmp_path, settings, size, message):
    root = make_study(tmp_path, **settings)
    with pytest.raises(GazeError, match=message), sitting(root, display=Display(size, size)):
        pass


def test_a_window_that_does_not_fill_its_monitor_is_not_calibrated(tmp_path):
    device, display = Device(), Display((1000, 800), (800, 600))
    with sitting(make_study(tmp_path), device=device, display=display) as window:
        window.go_on("Before you begin", "Your task", "Calibration")
        assert "Make it full screen" in window.sees("Paused").body
    assert device.calls == []
