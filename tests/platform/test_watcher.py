"""The watcher of ``gaze ui``: it checks sessions beside a run, and writes nothing."""

import os
import time

import pytest

from expectations.validation import validate
from gaze_platform.engine import settling
from gaze_platform.engine.runner import Runner
from gaze_platform.engine.study import open_study
from gaze_platform.networks.study_stimuli import StudyStimuli
from gaze_platform.server import watcher as watching
from gaze_platform.server.watcher import Watcher, settled_files
from tests.support.small_study import LOOKS, contents


@pytest.fixture
def watcher(scored, monkeypatch):
    monkeypatch.setattr(settling, "QUIET_S", 0)
    return Watcher(scored.root, validate, str)


def test_its_page_is_the_one_that_a_run_would_write(scored, watcher, monkeypatch):
    watcher.look()
    assert (watcher.page, watcher.stopped) == (b"", "")
    made, job = [], Runner.job
    monkeypatch.setattr(Runner, "job", lambda *given: made.append(given[2]) or job(*given))
    with open_study(scored.root):  # as a run holds it
        for key in "de":
            scored.record(key)
            before = contents(scored.root)
            made.clear()
            watcher.look()
            assert contents(scored.root) == before
            assert set(made) == {"", key}
    scored.run("quality_draft")
    assert watcher.page == (scored.root / "results" / "quality.html").read_bytes()
    scored.run()
    watcher.look()
    assert watcher.page == b""


def test_it_tells_of_a_typo_while_a_run_holds_the_study(scored, watcher):
    with open_study(scored.root):
        scored.write("exclusions.csv", [("nobody",)], "session")
        watcher.look()
    assert "nobody" in watcher.stopped and str(scored.root) not in watcher.stopped
    (scored.root / "exclusions.csv").unlink()
    watcher.look()
    assert watcher.stopped == ""


def test_only_a_session_with_undetected_pictures_waits_for_the_detector(
    scored, watcher, monkeypatch
):
    monkeypatch.setattr(StudyStimuli, "undetected", lambda _, ids: [i for i in ids if i == "new"])
    with (scored.root / "questions.csv").open("a", encoding="utf-8") as file:
        file.write("q9,new,Is it new?,yes\n")
    scored.record("d", LOOKS | {"q9": (0,)})
    scored.record("e")
    watcher.look()
    assert b"The detector has yet to see" in watcher.page and b"4 sessions" in watcher.page


def test_a_file_is_news_once_it_is_whole_or_gone(tmp_path, monkeypatch):
    def write(text, age_s):
        path.write_text(text, encoding="utf-8")
        os.utime(path, (time.time() - age_s,) * 2)

    monkeypatch.setattr(watching, "QUIET_S", 100)
    (path := tmp_path / "recordings" / "p01" / "a.gaze.csv").parent.mkdir(parents=True)
    write("1", 0)
    assert not settled_files(tmp_path)
    write("12", 200)
    assert [(name, size) for name, size, _ in settled_files(tmp_path)] == [(str(path), 2)]
