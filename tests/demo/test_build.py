"""Building a very small demo, building it again, and going on after a kill."""

import os
import shutil

import pandas as pd
import pytest
from click.testing import CliRunner

from gaze_platform.cli import main
from gaze_platform.demo import build
from gaze_platform.demo.build import DemoSize, build_demo
from gaze_platform.errors import GazeError
from gaze_platform.progress import silent
from gaze_platform.recordings.files import find_sessions
from gaze_platform.recordings.sessions import read_session
from gaze_platform.stimuli.questions import read_questions

pytestmark = pytest.mark.torch
TINY = DemoSize(training_scenes=16, study_scenes=5, epochs=1, per_group=2, sessions=2)


def built(root, track=silent):
    said = []
    build_demo(root, TINY, track, said.append)
    return "\n".join(said)


def files(root, read=lambda path: path.read_bytes()):
    """The study's own files. Archives hold the time of their making, so those count by name."""
    paths = (path.relative_to(root) for path in root.rglob("*") if path.is_file())
    return {
        path: None if path.suffix in (".npz", ".pkl") else read(root / path)
        for path in paths
        if path.parts[0] != "derived" and not path.name.endswith("lock")
    }


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    root = tmp_path_factory.mktemp("demo")
    return root, built(root)


def test_three_simulated_subjects_see_the_selected_held_out_questions(finished):
    root, said = finished
    asked, trained = (read_questions(at / "questions.json") for at in (root, root / "training"))
    assert set(asked.image_id).isdisjoint(trained.image_id)
    assert {path.stem for path in (root / "images").iterdir()} == set(asked.image_id)
    assert f"of {len(asked)} held-out questions. A guess from the question alone" in said

    sessions = [read_session(found) for found in find_sessions(root)[0].values()]
    assert [session.info.source for session in sessions] == ["simulated"] * 6
    seen = pd.concat(session.trials for session in sessions).groupby("subject").question_id
    selected = sorted(pd.read_csv(root / "selection.csv", dtype=str).question_id)
    assert selected
    assert seen.agg(sorted).tolist() == [selected] * 3


def test_building_again_touches_only_what_is_missing(finished, tmp_path):
    root = shutil.copytree(finished[0], tmp_path / "copy")
    before = files(root, os.path.getmtime)
    assert built(root) == ""
    assert files(root, os.path.getmtime) == before
    (root / "recordings" / "simulated2" / "block1.trials.csv").unlink()
    assert built(root).startswith("Simulated 1 session")
    assert files(root) == files(finished[0])


def test_a_demo_stopped_at_every_stage_ends_the_same(finished, tmp_path):
    stopped = []

    def stopping_once_per_stage(items, label, total):
        for item in items:
            yield item
            if label not in stopped:
                stopped.append(label)
                raise KeyboardInterrupt

    for _ in ("painting", "training", "held-out questions", "answering"):
        with pytest.raises(KeyboardInterrupt):
            built(tmp_path, stopping_once_per_stage)
    built(tmp_path)
    assert files(tmp_path) == files(finished[0])


def test_another_folder_is_never_written_to(example):
    before = files(example)
    with pytest.raises(GazeError, match="never overwrites"):
        built(example)
    assert files(example) == before


def test_the_command_builds_in_demo_study_and_runs_it(finished, tmp_path, monkeypatch):
    shutil.copytree(finished[0], tmp_path / "demo-study")
    ran = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(build, "DemoSize", lambda: TINY)
    monkeypatch.setattr("gaze_platform.cli.run.run_study", lambda root: ran.append(root) or 1)
    assert CliRunner().invoke(main, ["demo"], catch_exceptions=False).exit_code == 1
    assert ran == [tmp_path.resolve() / "demo-study"]
