"""The real commands on one small study, in a folder with an awkward name."""

import os
import subprocess
import sys
from contextlib import nullcontext

import psutil
import pytest

from gaze_platform.cli.diagnosis import LONGEST_IN_STUDY
from tests.support import gaze
from tests.support.desktop import until
from tests.support.served import run_statuses, serving
from tests.support.small_study import SmallStudy, contents

pytestmark = pytest.mark.slow
ON_WINDOWS, PATIENCE_S = sys.platform == "win32", 900


@pytest.fixture(scope="module", autouse=True)
def pipes_in_utf8():
    """On Windows they would have the system's code page."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONIOENCODING", "utf-8")
        yield


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """It is scored, after a first run that was killed."""
    root = tmp_path_factory.mktemp("lab") / "Étude à Москва #1"
    study = SmallStudy.make(root, ("a", "b", "Пётр/block 1"))
    (root / "new").mkdir()
    study.plant({"q0": (2, 3)}, name="new/table.csv")
    study.configure("[models.other]\nkind = 'table'\npath = 'new\\table.csv'")
    with subprocess.Popen([sys.executable, "-m", "gaze_platform", "run", root]) as victim:
        sign = root / "derived" / "filtered_gaze"
        until(lambda: sign.exists() or victim.poll() is not None, "the run", PATIENCE_S)
        started = psutil.Process(victim.pid).children(recursive=True)
        victim.kill()
    assert sign.exists() and not psutil.wait_procs(started, timeout=120)[1]
    done = gaze("run", root)
    assert done.returncode == 0 and "1.00 (6/6)" in done.stdout, done
    return study


def test_a_study_is_scored_alike_on_every_system(study):
    scores = study.result("question_scores").groupby("model").iou.agg(list).to_dict()
    assert scores == {"planted": [1] * 6, "other": [0]}
    assert study.result("sessions").session.tolist() == ["a", "b", "Пётр/block 1"]
    for name, content in contents(study.root / "results").items():
        assert study.root.parent.name.encode() + os.sep.encode() not in content, name
        assert b"\r\n" not in content or not name.endswith((".csv", ".json", ".html")), name
    paths = [str(path.relative_to(study.root)) for path in study.root.rglob("*")]
    assert max(map(len, paths)) <= LONGEST_IN_STUDY
    assert not [path for path in paths if path.endswith(".part")]


def test_the_ui_scores_a_dropped_session_around_an_open_file_and_leaves_no_process(study):
    def has_run(count):
        statuses = ["SUCCESS"] * count + ["SUCCESS", "FAILURE"]  # the first was killed
        until(lambda: run_statuses(address) == statuses, "the sensor's run", PATIENCE_S, pause_s=3)

    in_excel = nullcontext()
    if ON_WINDOWS:
        from tests.support.windows import held_open

        in_excel = held_open(study.root / "results" / "ground_truth.csv", "Excel")
    with serving(study.root) as (ui, address):
        with in_excel:
            study.record("d")
            has_run(1)
            assert set(study.result("consensus").subjects) == {4}
            if ON_WINDOWS:
                assert set(study.result("ground_truth").subjects) == {3}
                done = gaze("run", study.root)
                assert done.returncode == 1 and "results/ground_truth.csv is old" in done.stderr
        has_run(1 + ON_WINDOWS)
        assert set(study.result("ground_truth").subjects) == {4}
        assert (study.root / "results" / "provenance.json").exists()
        started = psutil.Process(ui.pid).children(recursive=True)
        ui.kill()
    assert started and not psutil.wait_procs(started, timeout=120)[1]
