"""Locks and open files, which Windows treats in ways of its own."""

import sys
import threading
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from gaze_platform.engine import settling
from gaze_platform.engine.outputs import OutputStore
from gaze_platform.engine.runner import ResultsInUse
from gaze_platform.engine.study import Busy, open_study
from gaze_platform.io.files import WriteError, write_text
from gaze_platform.recordings.files import recording_lock

if sys.platform == "win32":
    from tests.support.windows import held_open

    HOLDERS = ["Excel", "a script", "a backup"]
else:
    HOLDERS = ["a stand-in for Windows"]

    @contextmanager
    def held_open(path, by):
        def refusing(move):
            def moved(source, target):
                if path in (source, target):
                    raise PermissionError(13, "Access is denied")
                return move(source, target)

            return moved

        with pytest.MonkeyPatch.context() as patch:
            for name in ("rename", "replace"):
                patch.setattr(Path, name, refusing(getattr(Path, name)))
            yield


def test_a_study_has_one_writer_at_a_time(small):
    for _ in range(2):  # Windows deletes a released lock's file
        with open_study(small.root), pytest.raises(Busy), open_study(small.root):
            pass


def test_what_the_recorder_wrote_need_not_settle_but_a_copied_session_must(small, monkeypatch):
    monkeypatch.setattr(settling, "QUIET_S", 50)
    with recording_lock(small.root, "d"):
        small.record("d")
    with open_study(small.root) as study:
        assert settling.hold_unsettled(OutputStore(study)) == ["a", "b", "c"]


def test_replacing_waits_a_moment_for_a_reader_and_no_longer(tmp_path):
    write_text(path := tmp_path / "table.csv", "old")
    with ExitStack() as reader:
        reader.enter_context(held_open(path, HOLDERS[0]))
        with pytest.raises(WriteError, match="Close any program"):
            write_text(path, "new")
        assert [one.read_bytes() for one in tmp_path.iterdir()] == [b"old"]
        threading.Timer(0.1, reader.close).start()
        write_text(path, "new\n")
    assert path.read_bytes() == b"new\n"


@pytest.mark.parametrize("holder", HOLDERS)
def test_an_open_result_waits_while_the_rest_are_written(small, holder):
    path = small.root / "results" / "trials.csv"
    small.run("session_quality")
    small.record("d")
    with held_open(path, holder):
        small.run("session_quality")
        work = small.plan()
    assert work.in_use == [path] and "session_quality" not in work.steps
    assert "d" in set(small.result("sessions").session) - set(small.result("trials").session)
    assert "session_quality" in small.plan().steps
    small.run("session_quality")
    assert "d" in set(small.result("trials").session)


def test_an_open_result_is_named_with_its_folder(tmp_path):
    path = tmp_path / "results" / "study" / "results" / "thesis" / "table.csv"
    assert str(ResultsInUse([path])).startswith("results/thesis/table.csv is old")
