"""Pseudonyms, their folders, and the questions that each is asked."""

import random
import re
import shutil
from pathlib import Path, PureWindowsPath

import pytest

from gaze_platform.errors import GazeError
from gaze_platform.recorder.agenda import Question, read_agenda, still_to_ask
from gaze_platform.recorder.subjects import Subject, logged_in
from gaze_platform.recordings.names import folder_name, pseudonym
from gaze_platform.settings import load_settings
from tests.support.recording_study import make_study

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


def answered(root, key, subject, question, source=""):
    stem = root / "recordings" / key
    stem.parent.mkdir(parents=True, exist_ok=True)
    table = f"subject,question_id\n{subject},{question}\n"
    Path(f"{stem}.trials.csv").write_text(table, encoding="utf-8")
    if source:
        Path(f"{stem}.session.json").write_text(f'{{"source": "{source}"}}', encoding="utf-8")


def test_history_goes_by_the_subject_column_wherever_the_file_is(tmp_path):
    answered(tmp_path, "007/block1", "007", "01")
    answered(tmp_path, "moved/elsewhere", "007", "NA")
    answered(tmp_path, "7/block1", "7", "2")
    with logged_in(tmp_path, "007", "tobii") as subject:
        assert (subject.answered, subject.lookalikes) == ({"01", "NA"}, {"7"})


def test_a_new_session_follows_every_file_that_is_there(tmp_path):
    answered(tmp_path, "p01/block2", "p01", "q1")
    (tmp_path / "recordings" / "p01" / "Block10.gaze.csv").touch()
    assert Subject(tmp_path, "p01").next_session() == "p01/block11"
    assert Subject(tmp_path, "p02").next_session() == "p02/block1"


def test_only_the_subjects_own_unreadable_file_stops_their_login(tmp_path):
    answered(tmp_path, "p02/block1", "p02", "q1")
    (tmp_path / "recordings/p02/block1.trials.csv").write_bytes(b"something,else\n1,2\n")
    with logged_in(tmp_path, "p01", "tobii") as subject:
        assert not subject.answered
    with pytest.raises(GazeError, match=r"block1\.trials"), logged_in(tmp_path, "p02", "tobii"):
        pass


def test_a_subject_cannot_sit_at_two_recorders(tmp_path):
    with (
        logged_in(tmp_path, "p01", "tobii"),
        logged_in(tmp_path, "p02", "tobii"),
        pytest.raises(GazeError, match="p01 is logged in at another"),
        logged_in(tmp_path, "p01", "tobii"),
    ):
        pass


@pytest.mark.parametrize(("before", "now"), [("mouse", "tobii"), ("tobii", "simulated")])
def test_a_tryout_is_not_mixed_with_a_persons_gaze(tmp_path, before, now):
    answered(tmp_path, "p01/block1", "p01", "q1", before)
    with pytest.raises(GazeError, match="another pseudonym"), logged_in(tmp_path, "p01", now):
        pass


def order(name, seed=0, count=30, done=()):
    agenda = [Question(f"q{number}", "", Path()) for number in range(count)]
    return [one.id for one in still_to_ask(agenda, Subject(Path(), name, set(done)), seed)]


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
    return [question.id for question in read_agenda(root, load_settings(root).stimuli)]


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
