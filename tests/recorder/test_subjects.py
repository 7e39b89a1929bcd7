"""Pseudonyms, their folders, and the questions that each is asked."""

import json
import random
import re
import shutil
from pathlib import Path, PureWindowsPath

import pytest

from gaze_platform.errors import GazeError
from gaze_platform.recorder.agenda import Question, read_agenda
from gaze_platform.recorder.order import questions_for
from gaze_platform.recorder.subjects import Subject, _read_history, logged_in
from gaze_platform.recordings.names import folder_name, pseudonym
from gaze_platform.settings import load_settings
from gaze_platform.settings.checks import Checks
from gaze_platform.settings.recorder import Recorder
from tests.support import DATA
from tests.support.recording_study import make_study
from tests.support.session_files import NAN, read, sampled, trial

AWKWARD = ["007", "7", "NA", "na", "P01", "p01", "con", "NUL", "com1", "a.", "..", "../x", "a/b"]
AWKWARD += ["a\\b", "C:", ".hidden", "__MACOSX", "~$x", "é", "É", "ß", "ss", "猫", "x" * 64, "a b"]


def test_folders_are_safe_and_distinct_on_a_disk_that_ignores_case():
    chance = random.Random(0)
    names = {*AWKWARD, *("".join(chance.choices("aAé0./~_-:", k=3)) for _ in range(2000))}
    folders = [folder_name(name) for name in names]
    assert len({folder.lower() for folder in folders}) == len(names)
    devices = {"con", "prn", "aux", "nul", "com1", "lpt1"}
    for folder in folders:
        assert re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_~-]{0,63}", folder)
        assert PureWindowsPath(folder).name == folder and folder.lower() not in devices
    assert [folder_name(name) for name in ("007", "7", "p01")] == ["007", "7", "p01"]


def test_a_pseudonym_has_one_spelling():
    assert pseudonym(" e\u0301 ") == pseudonym("\u00e9") == "\u00e9"


@pytest.mark.parametrize("typed", ["", "  ", "a\nb", "a\0", "x" * 65, "\udcff"])
def test_unusable_pseudonyms_are_refused(typed):
    with pytest.raises(GazeError, match="cannot be a pseudonym"):
        pseudonym(typed)


def login(root, typed, source="tobii", **limits):
    return logged_in(root, typed, source, Checks(**limits))


def answered(root, key, subject, question, **info):
    stem = root / "recordings" / key
    stem.parent.mkdir(parents=True, exist_ok=True)
    table = f"subject,question_id\n{subject},{question}\n"
    Path(f"{stem}.trials.csv").write_text(table, encoding="utf-8")
    if info:
        Path(f"{stem}.session.json").write_text(json.dumps(info), encoding="utf-8")


def test_history_goes_by_the_subject_column_wherever_the_file_is(tmp_path):
    answered(tmp_path, "007/block1", "007", "01")
    answered(tmp_path, "moved/elsewhere", "007", "NA")
    answered(tmp_path, "7/block1", "7", "2")
    with login(tmp_path, "007") as subject:
        assert (subject.answered, subject.lookalikes) == ({"01", "NA"}, {"7"})


def test_a_new_session_follows_every_file_that_is_there(tmp_path):
    answered(tmp_path, "p01/block2", "p01", "q1")
    (tmp_path / "recordings" / "p01" / "Block10.gaze.csv").touch()
    assert Subject(tmp_path, "p01").next_session() == "p01/block11"
    assert Subject(tmp_path, "p02").next_session() == "p02/block1"


def test_only_the_subjects_own_unreadable_file_stops_their_login(tmp_path):
    answered(tmp_path, "p02/block1", "p02", "q1")
    (tmp_path / "recordings/p02/block1.trials.csv").write_bytes(b"something,else\n1,2\n")
    with login(tmp_path, "p01") as subject:
        assert not subject.answered
    with pytest.raises(GazeError, match=r"block1\.trials"), login(tmp_path, "p02"):
        pass


def test_a_subject_cannot_sit_at_two_recorders(tmp_path):
    with (
        login(tmp_path, "p01"),
        login(tmp_path, "p02"),
        pytest.raises(GazeError, match="p01 is logged in at another"),
        login(tmp_path, "p01"),
    ):
        pass


@pytest.mark.parametrize(("source", "done"), [("tobii", {"q2", "q3"}), ("simulated", {"q1"})])
def test_a_tryout_and_a_person_do_not_share_a_history(tmp_path, source, done):
    answered(tmp_path, "p01/block1", "p01", "q1", source="mouse")
    answered(tmp_path, "p01/block2", "p01", "q2", source="tobii")
    answered(tmp_path, "imported", "p01", "q3")
    with login(tmp_path, "p01", source) as subject:
        assert subject.answered == subject.seen == done
        assert subject.next_session() == "p01/block3"


@pytest.mark.parametrize(
    ("calibration", "limits", "is_asked_again"),
    [
        ({"accuracy_deg": 3.01, "accuracy_px": 1}, {}, True),
        ({"accuracy_deg": 3.0, "accuracy_px": 999}, {}, False),
        ({"accuracy_deg": 4}, {"max_accuracy_deg": 2}, False),
        ({"accuracy_px": 151}, {}, True),
        ({"accuracy_px": 150}, {}, False),
        ({}, {}, False),
    ],
)
def test_questions_under_an_unusable_calibration_are_asked_again(
    tmp_path, calibration, limits, is_asked_again
):
    answered(tmp_path, "p01/block1", "p01", "q1", calibration=calibration)
    with login(tmp_path, "p01", **limits) as subject:
        assert (subject.answered, subject.seen) == (set() if is_asked_again else {"q1"}, {"q1"})


@pytest.mark.parametrize(
    ("broken", "point", "done"),
    [(1, (NAN, NAN), {"0", "1", "2"}), (2, (NAN, NAN), {"2"}), (2, (5, 7), {"2"})],
)
def test_a_session_that_is_mostly_lost_or_frozen_is_asked_again(tmp_path, broken, point, done):
    points = [point if n < 200 * broken else (n, 9) for n in range(600)]
    trials = [trial(2 * n, 2 * n + 1.995, question_id=n) for n in range(3)]
    (tmp_path / "recordings").mkdir()
    read(tmp_path / "recordings", sampled(points), trials)
    with login(tmp_path, "p01") as subject:
        assert subject.answered == done


def test_every_spelling_of_a_pseudonym_is_one_person(tmp_path):
    with login(tmp_path, "P01") as new, pytest.raises(GazeError), login(tmp_path, "p01"):
        pass
    assert new.next_session() == "p01/block1" and order("P01") == order("p01")
    answered(tmp_path, "p01/block1", "P01", "q1", recorder={"shuffled_as": "p01"})
    answered(tmp_path, "sent/later", "p01", "q2")
    with login(tmp_path, "p01") as back:
        assert (back.name, back.answered, back.lookalikes) == ("P01", {"q1", "q2"}, set())
        assert (back.next_session(), back.shuffled_as) == ("p01/block2", "p01")


#: The folder and the order of six questions, as release 1.0.0 gave them.
FIRST_RELEASE = {"p01": ("p01", "240135"), "P01": ("P01~2758a1c329", "504213")}


@pytest.mark.parametrize("typed", FIRST_RELEASE)
@pytest.mark.parametrize("begun_as", FIRST_RELEASE)
def test_a_subject_of_the_first_release_keeps_folder_and_order(tmp_path, begun_as, typed):
    folder, (first, *rest) = FIRST_RELEASE[begun_as]
    answered(tmp_path, f"{folder}/block1", begun_as, f"q{first}", recorder={"version": "1.0.0"})
    with login(tmp_path, typed) as subject:
        assert (subject.name, subject.next_session()) == (begun_as, f"{folder}/block2")
        assert ids(subject, count=6) == [f"q{number}" for number in rest]


def test_the_first_releases_own_recording_is_taken_up():
    root = DATA / "format-1"
    subject = Subject(root, "RECORDED")
    _read_history(subject, True, Checks())
    assert (subject.answered, subject.seen) == ({"4000", "2002"}, {"4000", "2002", "2007"})
    assert subject.next_session() == "recorded/block2"


def ids(subject, seed=0, count=30):
    """Of the questions that are still to ask. Each has a picture of its own."""
    agenda = [Question(f"q{number}", "", Path(str(number))) for number in range(count)]
    ordered = questions_for(subject, agenda, Recorder(seed=seed))
    return [one.id for one in ordered if one.id not in subject.answered]


def order(name, seed=0, count=30, done=()):
    return ids(Subject(Path(), name, set(done)), seed, count)


def test_each_subject_has_an_order_of_their_own_that_lasts():
    first = order("p01")
    assert sorted(first) == sorted(f"q{number}" for number in range(30))
    assert order("p02") != first != order("p01", seed=1)
    assert order("p01", done=first[:12]) == first[12:]
    assert [one for one in order("p01", count=31) if one != "q30"] == first


def test_every_question_comes_first_about_equally_often():
    firsts = [order(f"p{number}", count=4)[0] for number in range(2000)]
    assert all(420 < firsts.count(f"q{number}") < 580 for number in range(4))  # 500 ± 4 σ


def agenda_of(root):
    return [question.id for question in read_agenda(root, load_settings(root)).questions]


def test_the_selection_is_asked_or_else_every_question(tmp_path):
    make_study(tmp_path)
    assert agenda_of(tmp_path) == ["q1", "q2", "q3"]
    (tmp_path / "selection.csv").write_bytes(b"question_id\nq3\nq1\nq3\n")
    assert agenda_of(tmp_path) == ["q1", "q3"]


@pytest.mark.parametrize(
    ("rows", "message"), [(b"q1\nq9\n", "question q9 is not in"), (b"", "lists no question")]
)
def test_a_bad_selection_is_refused(tmp_path, rows, message):
    (make_study(tmp_path) / "selection.csv").write_bytes(b"question_id\n" + rows)
    with pytest.raises(GazeError, match=message):
        agenda_of(tmp_path)


def test_a_missing_picture_is_found_before_anyone_sits_down(tmp_path):
    shutil.move(make_study(tmp_path) / "images" / "scene.png", tmp_path)
    with pytest.raises(GazeError, match="Image scene has no picture"):
        agenda_of(tmp_path)
