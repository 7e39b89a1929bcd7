"""The real command and its real window, under a virtual screen, keyboard and mouse."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import pytest

from gaze_platform.gaze.filtering import filter_session
from gaze_platform.recorder.calibration import VALIDATION_POINTS
from gaze_platform.recordings.files import is_being_recorded
from gaze_platform.settings.method import Method
from tests.support import REPOSITORY, fake_tobii, gaze, program
from tests.support.desktop import desktop, recorder, until
from tests.support.recording_study import (
    GROUND,
    OBJECTS,
    events_of,
    gaze_of,
    info_of,
    interruptions,
    make_study,
    session_of,
    trials_of,
)

pytestmark = pytest.mark.skipif(sys.platform == "darwin", reason="no test can press its keys")
on_x11 = pytest.mark.skipif(sys.platform != "linux", reason="needs Xvfb")
BEGINNING = ("Before you begin", "Your task", "Calibration")
SIGN, DOT, AMBER, GREEN = (230, 84, 79), (237, 240, 242), (247, 191, 97), (115, 204, 194)
#: A scaled display gives the pointer's place in points, which are larger than pixels.
SLACK_PX = 2 if sys.platform == "win32" else 0
#: For a pointer that does not follow the dots.
LAX = "[checks]\nmax_accuracy_px = 2000"


def found(window, colour):
    """The left, top, right and bottom of what the screen shows in a colour, or None."""
    pixels = np.asarray(window.screenshot().convert("RGB"), dtype=np.int16)
    rows, columns = np.nonzero((np.abs(pixels - colour) <= 1).all(axis=2))
    return (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1) if len(rows) else None


def logged_box(trial):
    bottom = trial.screen_height_px - trial.image_bottom_px
    right = trial.image_left_px + trial.image_width_px
    return trial.image_left_px, bottom - trial.image_height_px, right, bottom


def point_at(window, root, key, colour):
    """Rest the pointer on an object, found by its colour, until that is on the disk for 0.8 s."""
    left, top, right, bottom = until(lambda: found(window, colour), "the picture")
    x, y, before = (left + right) // 2, (top + bottom) // 2, len(gaze_of(root, key))
    window.point(x, y)

    def samples_there():
        rows = gaze_of(root, key)[before:]
        return (np.hypot(rows.x_px - x, rows.y_px - y) <= SLACK_PX).sum()

    until(lambda: samples_there() >= 72, "the pointer's samples", pause_s=0.1)


def test_killed_and_resumed_with_the_pointer_on_a_known_object(tmp_path):
    root, blue = make_study(tmp_path / "étude Москва", 2, LAX), OBJECTS["blue"][1]
    with desktop() as display:
        with recorder(display, root, "--tracker", "mouse") as window:
            window.sees("Login")
            window.point(20, 20)
            window.enter("007")
            window.go_on(*BEGINNING, "Accuracy")
            window.sees("Answer 1 of 2")
            point_at(window, root, "007/block1", blue)
            drawn = found(window, GROUND)
            window.enter("=top, right")
            window.sees("Answer 2 of 2")
            window.type("half an ans")
            assert is_being_recorded(root, "007/block1")
            window.process.kill()
            window.ended()
        assert not is_being_recorded(root, "007/block1")
        with recorder(display, root, "--tracker", "mouse") as window:
            window.sees("Login")
            window.point(30, 30)
            window.enter("007")
            window.go_on(*BEGINNING, "Accuracy")
            window.sees("Answer 2 of 2")
            point_at(window, root, "007/block2", OBJECTS["green"][1])
            window.enter("bottom left")
            window.go_on("Thank you")
            code, output = window.ended()
    assert code == 0 and output.startswith("007 has answered 2 of 2 questions.")
    (first,), (second,) = (trials_of(root, f"007/block{n}").itertuples() for n in (1, 2))
    assert logged_box(first) == drawn
    assert (first.answer, first.seen_before) == ("'=top, right", False)
    assert (second.answer, second.seen_before) == ("bottom left", True)
    assert first.shown_s < first.start_s < first.typing_s < first.end_s
    dot = np.reshape(drawn, (2, 2)).mean(axis=0)
    offset = first.dot_offset_x_px, first.dot_offset_y_px
    assert dot + offset == pytest.approx((20, 20), abs=SLACK_PX + 1e-6)
    for block, colour in ((1, "blue"), (2, "green")):
        kept = filter_session(session_of(root, f"007/block{block}"), Method(), None).kept
        left, top, right, bottom = OBJECTS[colour][0]
        assert (kept.x_rel * 400).between(left, right).all() and len(kept) >= 70
        assert (kept.y_rel * 300).between(top, bottom).all()


@pytest.mark.slow
@on_x11
def test_the_sequential_layout_on_a_scaled_display_with_no_window_manager(tmp_path):
    root, home = make_study(tmp_path / "study", 1, layout="sequential"), tmp_path / "home"
    home.mkdir()
    variables = {"KIVY_METRICS_DENSITY": "1.5", "HOME": str(home), "PYTHONPROFILEIMPORTTIME": "1"}
    arguments = (root, "--subject", "p01", "--tracker", "simulated")
    with (
        desktop(1024, 768, window_manager=False) as display,
        (tmp_path / "imports").open("wb") as imports,
        recorder(display, *arguments, stderr=imports, **variables) as window,
    ):
        window.sees("Before you begin")
        assert not found(window, SIGN)
        window.go_on(*BEGINNING, "Accuracy")
        window.sees("Question")
        assert until(lambda: found(window, SIGN), "the sign") and not found(window, GROUND)
        window.xdotool("keydown", "space")
        window.sees("Picture")
        drawn, before = found(window, GROUND), len(gaze_of(root, "p01/block1"))
        until(lambda: len(gaze_of(root, "p01/block1")) > before + 110, "the key to repeat")
        assert window.title().startswith("Picture")
        window.xdotool("keyup", "space", "key", "space")
        window.sees("Answer")
        assert not found(window, GROUND)
        window.enter("r r")
        window.go_on("Thank you")
        assert window.ended()[0] == 0
    (trial,) = trials_of(root, "p01/block1").itertuples()
    assert (logged_box(trial), trial.answer) == (drawn, "r r")
    assert (trial.screen_width_px, trial.screen_height_px) == (1024, 768)
    assert info_of(root, "p01/block1")["source"] == "simulated"
    lines = (tmp_path / "imports").read_bytes().decode().splitlines()
    imported = {line.split("|")[-1].strip() for line in lines}
    assert "kivy" in imported and imported.isdisjoint({"torch", "dagster", "great_expectations"})
    assert not (home / ".kivy").exists()


@pytest.mark.slow
@on_x11
def test_dots_are_where_they_are_measured_and_another_window_pauses_the_trial(tmp_path):
    root = make_study(tmp_path, 1, LAX, target_s=1)
    with desktop() as display, recorder(display, root, "--tracker", "mouse") as window:
        window.sees("Login")
        window.enter("p01")
        window.go_on(*BEGINNING)
        window.sees("Target")
        left, top, right, bottom = until(lambda: found(window, DOT), "a dot")
        x, y = (left + right) // 2, (top + bottom) // 2
        window.point(x, y)
        window.go_on("Accuracy")
        window.sees("Answer")
        ours = window.xdotool("getwindowfocus")
        window.xdotool("windowminimize", "--sync", ours)
        until(lambda: len(events_of(root, "p01/block1")) == 2, "the pause")
        window.xdotool("windowactivate", "--sync", ours)
        window.go_on("Paused")
        window.sees("Answer")
        window.process.terminate()
        status, output = window.ended()
        assert status == 0 and "Saved p01/block1" in output
    assert min(np.hypot(*(np.array(VALIDATION_POINTS) * (1280, 720) - (x, y)).T)) <= 1.5
    last = info_of(root, "p01/block1")["calibration"]["targets"][-1]
    assert last["accuracy_px"] == pytest.approx(np.hypot(last["x_px"] - x, last["y_px"] - y), 1e-4)
    log = [event.get("reason", event["event"]) for event in events_of(root, "p01/block1")]
    assert log == ["showing", "covered", "showing", "closed", "ended"]
    assert trials_of(root, "p01/block1").empty


@pytest.mark.slow
def test_the_tobii_process_feeds_the_window_and_ends_when_that_is_killed(tmp_path):
    root = make_study(tmp_path / "study", 2, LAX, dot=False)
    path = os.pathsep.join(map(str, (fake_tobii.install(tmp_path / "sdk"), REPOSITORY)))
    with desktop() as display, recorder(display, root, "--subject", "p", PYTHONPATH=path) as window:
        window.go_on(*BEGINNING, "Accuracy")
        window.sees("Answer 1")
        window.enter("top left")
        window.sees("Answer 2")
        window.process.kill()
        assert window.ended()[1] == ""  # returns once no process holds the output open
    session = session_of(root, "p/block1")
    (trial,) = session.trials.itertuples()
    inside = session.samples.time_s.between(trial.start_s, trial.end_s)
    assert inside.sum() == pytest.approx((trial.end_s - trial.start_s) * 90, abs=1.01)
    assert set(session.samples.y_px) == {288} and session.info.source == "tobii"


@pytest.mark.slow
@on_x11
def test_an_experiment_under_a_russian_keyboard_with_a_kill_at_each_new_screen(tmp_path):
    protocol = {"layout": "sequential", "view_s": 1.5, "picture_size": "original"}
    protocol |= {"practice": ["q1"], "choices": ["top left", "нет"], "choice_keys": "fj"}
    tables = '[checks]\nmax_accuracy_px = 200\n[recorder.prompts]\npause_title = "Пауза"'
    root = make_study(tmp_path, 2, tables, min_practice_score=1, **protocol)
    r, f, j = 27, 41, 44  # X's codes for the places of these keys, which now give Cyrillic

    def killed(window, block):
        """Kill it, and check that gaze up to a second before is on the disk."""
        killed_s = time.perf_counter()  # the mouse's clock, which all processes share
        window.process.kill()
        window.ended()
        assert session_of(root, f"p01/block{block}").samples.time_s.iloc[-1] > killed_s - 1

    @contextmanager
    def seated():
        with recorder(display, root, "--subject", "P01", "--tracker", "mouse") as window:
            window.sees("Before you begin")
            window.xdotool("mousemove", 640, 300, "mousemove", 640, 346)
            window.go_on(*BEGINNING, "Accuracy")
            yield window

    with desktop() as display:
        subprocess.run([program("setxkbmap"), "-display", display, "ru"], check=True)
        with recorder(display, root, "--subject", "p01", "--tracker", "mouse") as window:
            window.go_on("Before you begin", "Your task")
            window.point(1200, 650)
            until(lambda: found(window, AMBER), "the advice to move")
            window.go_on("Calibration", "Accuracy")  # too far off for Space to accept
            window.sees("Calibration")
            window.point(640, 346)
            until(lambda: found(window, GREEN) and not found(window, AMBER), "eyes in the middle")
            window.go_on("Calibration")
            window.sees("Accuracy")
            window.press(r)
            window.go_on("Calibration", "Accuracy", "Question Practice 1 of 1")
            window.sees("Answer Practice")
            window.press(f)
            window.sees("End of the practice")
            killed(window, 1)
        with seated() as window:
            window.sees("Question 1 of 1")
            window.xdotool("mousemove", 20, 20, "key", "space")
            window.go_on("Пауза", "Question")
            window.sees("Dot")
            killed(window, 2)
        with seated() as window:
            window.go_on("Question")
            window.sees("Picture")
            killed(window, 3)
        with seated() as window:
            window.go_on("Question")
            drawn = until(lambda: found(window, GROUND), "the picture")
            window.sees("Answer 1 of 1")
            window.xdotool("key", "1", "Return", j)
            window.go_on("Thank you")
            assert "In practice, 1 of 1 answers were right" in window.ended()[1]
    assert interruptions(root, "p01/block2") == ["off_dot"]
    assert [len(trials_of(root, f"p01/block{n}")) for n in (1, 2, 3)] == [0, 0, 0]
    (trial,) = trials_of(root, "p01/block4").itertuples()
    assert (trial.question_id, trial.answer, trial.seen_before) == ("q2", "нет", True)
    assert logged_box(trial) == drawn == (440, 195, 840, 495)
    assert 1.5 <= trial.end_s - trial.shown_s < 2.5


@pytest.mark.slow
@on_x11
def test_under_a_notch_dots_pictures_and_gaze_share_the_monitors_pixels(tmp_path):
    root = make_study(tmp_path, 1, LAX, target_s=0.6)
    arguments = (root, "--subject", "p01", "--tracker", "mouse")
    with desktop(window_manager=False) as display, recorder(display, *arguments) as window:
        window.sees("Before you begin")
        ours = window.xdotool("getwindowfocus")
        window.xdotool("windowsize", "--sync", ours, 1280, 690, "windowmove", ours, 0, 30)
        window.point(400, 200)
        window.go_on(*BEGINNING)
        window.sees("Target")
        left, top, right, bottom = until(lambda: found(window, DOT), "a dot")
        window.go_on("Accuracy")
        drawn = until(lambda: found(window, GROUND), "the picture")
        window.enter("here")
        window.go_on("Thank you")
    dot = (left + right) / 2, (top + bottom) / 2
    assert min(np.hypot(*(np.array(VALIDATION_POINTS) * (1280, 720) - dot).T)) <= 1.5
    (trial,) = trials_of(root, "p01/block1").itertuples()
    assert logged_box(trial) == drawn and trial.screen_height_px == 720
    assert set(gaze_of(root, "p01/block1").y_px) == {200}


@on_x11
def test_without_a_display_the_command_says_so(tmp_path):
    bare = {name: value for name, value in os.environ.items() if not name.endswith("DISPLAY")}
    done = gaze("record", make_study(tmp_path), "--tracker", "mouse", env=bare)
    assert done.returncode == 2 and "cannot open a window" in done.stderr
