"""A session's files: exact, never overwritten, and readable wherever a crash cuts them."""

import math
import os
import queue
import random
from contextlib import contextmanager

import pytest

from gaze_platform.recorder import writer as writing
from gaze_platform.recorder.subjects import logged_in
from gaze_platform.recorder.trackers import Sample
from gaze_platform.recorder.writer import DiskError, TrialRow, new_session
from gaze_platform.recordings.files import is_being_recorded
from gaze_platform.settings.checks import Checks
from tests.support.desktop import until
from tests.support.recording_study import fill_disk, gaze_of, session_of, trials_of

KEY = "p01/block1"
NAN = math.nan


def sample(number, left=(0.25, 0.5), right=(0.25, 0.5), valid=(1, 1)):
    return Sample(100 + number / 100, 9e14 + number, *left, valid[0], 3.0, *right, valid[1], 3.5)


def row(number, answer="yes", subject="p01"):
    start_s, end_s = 100.0 + number, 100.5 + number
    box, screen = (100, 50, 800, 600), (1920, 1080)
    more = (start_s, end_s, None, start_s, 12.5, -3.25, False)
    return TrialRow(subject, f"q{number}", answer, start_s, end_s, *box, *screen, *more)


@contextmanager
def recording(root, *samples):
    flow = queue.SimpleQueue()
    with new_session(root, KEY, {"source": "tobii"}, flow, (1920, 1080)) as writer:
        for one in samples:
            flow.put(one)
        yield writer, flow


def test_gaze_is_the_mean_of_the_eyes_that_were_seen(tmp_path):
    samples = [
        sample(0, (0.25, 0.5), (0.75, 0.25)),
        sample(1, (0.9, 0.9), (0.75, 0.25), valid=(0, 1)),
        sample(2, (0.25, 0.5), (NAN, 0.25)),
        sample(3, (NAN, NAN), (math.inf, 0.5), valid=(0, 1)),
        sample(4, (-0.5, 1.5), (-0.5, 1.5)),
    ]
    with recording(tmp_path, *samples):
        pass
    assert (tmp_path / "recordings" / f"{KEY}.gaze.csv").read_bytes().decode().splitlines() == [
        "time_s,x_px,y_px,left_x_px,left_y_px,right_x_px,right_y_px,left_valid,right_valid,"
        "left_pupil_mm,right_pupil_mm,device_time_us",
        "100.000000,960.00,405.00,480.00,540.00,1440.00,270.00,1,1,3.000,3.500,900000000000000",
        "100.010000,1440.00,270.00,,,1440.00,270.00,0,1,3.000,3.500,900000000000001",
        "100.020000,480.00,540.00,480.00,540.00,,,1,0,3.000,3.500,900000000000002",
        "100.030000,,,,,,,0,0,3.000,3.500,900000000000003",
        "100.040000,-960.00,1620.00,-960.00,1620.00,-960.00,1620.00,1,1,3.000,3.500,900000000000004",
    ]


def test_gaze_reaches_the_disk_unasked_and_before_its_trial(tmp_path):
    with recording(tmp_path, sample(0)) as (writer, flow):
        until(lambda: len(gaze_of(tmp_path, KEY)), "the first sample")
        for number in range(1, 50):
            flow.put(sample(number))
        assert writer.trial(row(0)).wait(30)
        assert (len(trials_of(tmp_path, KEY)), len(gaze_of(tmp_path, KEY))) == (1, 50)


def test_the_lock_is_held_from_before_the_first_file_until_after_the_last(tmp_path, monkeypatch):
    held = []

    class Watched(writing.FileIO):
        def __init__(self, *arguments):
            held.append(is_being_recorded(tmp_path, KEY))
            super().__init__(*arguments)

        def close(self):
            if not self.closed:
                held.append(is_being_recorded(tmp_path, KEY))
            super().close()

    monkeypatch.setattr(writing, "FileIO", Watched)
    with recording(tmp_path):
        pass
    assert held == [True] * 8
    assert not is_being_recorded(tmp_path, KEY)


@pytest.mark.parametrize("ending", ["session.json", "events.jsonl", "gaze.csv", "trials.csv"])
def test_no_file_is_overwritten(tmp_path, ending):
    taken = tmp_path / "recordings" / f"{KEY}.{ending}"
    taken.parent.mkdir(parents=True)
    taken.write_bytes(b"an hour of work")
    with pytest.raises(DiskError, match="exists"), recording(tmp_path):
        pass
    assert {path: path.read_bytes() for path in taken.parent.iterdir()} == {
        taken: b"an hour of work"
    }


@pytest.mark.parametrize("room", [0, 17, 3001])
def test_a_full_disk_loses_and_repeats_no_byte(tmp_path, monkeypatch, room):
    with recording(tmp_path) as (writer, flow):
        make_room = fill_disk(monkeypatch, room)
        for number in range(100):
            flow.put(sample(number))
        saved = writer.trial(row(0))
        assert "No space left" in until(writer.trouble, "the refusal")
        assert not saved.is_set()
        make_room()
        assert saved.wait(30)
    assert (gaze_of(tmp_path, KEY).device_time_us - 9e14).tolist() == list(range(100))
    assert session_of(tmp_path, KEY).trials.question_id.tolist() == ["q0"]


def test_ending_on_a_full_disk_says_what_was_not_saved(tmp_path, monkeypatch):
    with pytest.raises(DiskError, match="not saved"), recording(tmp_path) as (writer, _):
        fill_disk(monkeypatch)
        writer.trial(row(0))
    assert session_of(tmp_path, KEY).trials.empty


@pytest.mark.skipif(os.name != "posix", reason="Windows does not delete an open file")
def test_a_file_deleted_under_the_recorder_is_noticed(tmp_path):
    with pytest.raises(DiskError, match="deleted"), recording(tmp_path) as (writer, _):
        (tmp_path / "recordings" / f"{KEY}.trials.csv").unlink()
        writer.trial(row(0))


def test_answers_and_pseudonyms_come_back_as_typed(tmp_path):
    chance = random.Random(0)
    answers = ["=1+1", "-3", "NA", "007", "'=x", 'a 5" disk', "a, b; c", "größer", "猫"]
    answers += ["".join(chance.choices("=+-@'\",;\\#é1a", k=4)) for _ in range(100)]
    with recording(tmp_path, *map(sample, range(50))) as (writer, _):
        for number, answer in enumerate(answers):
            writer.trial(row(number, answer, subject="@p,1"))
    trials = session_of(tmp_path, KEY).trials
    assert trials.answer.tolist() == answers
    assert set(trials.subject) == {"@p,1"}
    assert trials_of(tmp_path, KEY).answer[0] == "'=1+1"


@pytest.mark.parametrize("table", ["trials", "gaze"])
def test_a_line_cut_at_any_byte_is_dropped_and_counted_or_is_whole(tmp_path, table):
    with recording(tmp_path, *map(sample, range(30))) as (writer, _):
        writer.trial(row(0, "größer"))
        writer.trial(row(1, 'é, "b"'))
    path = tmp_path / "recordings" / f"{KEY}.{table}.csv"
    content, whole = path.read_bytes(), session_of(tmp_path, KEY)
    start, last_cell = content.rindex(b"\n", 0, -1) + 1, content.rindex(b",")
    for length in range(start + 1, len(content)):
        path.write_bytes(content[:length])
        session, cut = session_of(tmp_path, KEY), int(length <= last_cell)
        assert session.cut_rows == cut, content[start:length]
        assert session.trials.equals(whole.trials[: 2 - cut * (table == "trials")])
        assert session.samples.x_px.tolist() == [480] * (30 - cut * (table == "gaze"))
        if table == "trials" and (length >= last_cell or length % 8 == 0):
            with logged_in(tmp_path, "p01", "tobii", Checks(max_trial_loss=1)) as subject:
                assert subject.answered == set(session.trials.question_id)
