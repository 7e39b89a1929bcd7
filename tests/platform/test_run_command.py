"""``gaze init`` and ``gaze run``, through Dagster."""

import shutil
import subprocess
import sys

import pytest

from tests.support import DATA
from tests.support.small_study import (
    assert_as_expected,
    contents,
    gaze_here,
    read_result,
    run_steps,
)


@pytest.mark.torch
def test_the_example_study_gives_its_expected_tables(example):
    recordings = contents(example / "recordings")
    done = gaze_here("run", example)
    assert done.exit_code == 0, done.output
    assert_as_expected(example, DATA / "example-study" / "expected")
    assert "0.70 (7/10)" in done.stdout
    device = read_result(example, "models").set_index("model").device["mcan"]
    assert f"mcan ran on {device}" in done.stdout
    assert contents(example / "recordings") == recordings


def test_a_new_study_runs_and_is_not_started_twice(tmp_path):
    assert gaze_here("init", tmp_path / "new").exit_code == 0
    done = gaze_here("run", tmp_path / "new")
    assert done.exit_code == 0, done.output
    assert "No session can be scored yet" in done.stdout
    assert read_result(tmp_path / "new", "precision").empty
    again = gaze_here("init", tmp_path / "new")
    assert again.exit_code == 2 and "exists already" in again.stderr


def test_what_stops_a_run_is_said_once_and_plainly(small, tmp_path):
    done = gaze_here("run", tmp_path / "nowhere")
    assert done.exit_code == 2 and "gaze init" in done.stderr
    assert not (tmp_path / "nowhere").exists()
    (small.root / "questions.csv").unlink()
    done = gaze_here("run", small.root)
    assert done.exit_code == 2
    assert done.stderr.count("questions.csv cannot be read") == 1
    assert "Traceback" not in done.output


def test_an_unforeseen_fault_is_not_taken_for_a_rejected_session(small, tmp_path, monkeypatch):
    monkeypatch.setattr("gaze_platform.engine.plan.plan", lambda store: 1 / 0)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    done = gaze_here("run", small.root)
    assert done.exit_code == 2 and "ZeroDivisionError" in done.stderr
    [log] = tmp_path.glob("gaze-*.log")
    assert str(log) in done.stderr and "Traceback" not in done.output
    assert "1 / 0" in log.read_text(encoding="utf-8")


def test_with_nothing_to_do_the_status_stands_and_nothing_heavy_is_imported(scored):
    scored.record("d", change=lambda gaze: gaze.drop(columns="y_px"))
    scored.run()
    command = [sys.executable, "-X", "importtime", "-m", "gaze_platform", "run", scored.root]
    idle = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert idle.returncode == 1 and "1.00 (6/6)" in idle.stdout
    imported = {line.rpartition("|")[2].strip() for line in idle.stderr.splitlines()}
    assert "click" in imported and not imported & {"dagster", "pandas", "numpy", "torch"}


@pytest.mark.torch
def test_a_study_of_format_1_gives_the_results_that_it_always_gave(tmp_path):
    frozen = DATA / "format-1"
    study = shutil.copytree(frozen, tmp_path / "study")
    # Since release 3, the results hold no gaze of the trial in exclusions.csv.
    trials, fixations = (read_result(study, name, "expected") for name in ("trials", "fixations"))
    [excluded] = trials[trials.question_id.eq("3004") & trials.subject.eq("simulated1")].trial
    kept = fixations[fixations.session.ne("simulated1/block1") | fixations.trial.ne(excluded)]
    kept.to_csv(study / "expected/fixations.csv", index=False)
    run_steps(study)
    assert_as_expected(study, study / "expected")


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "gaze_platform", "--help"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in imported and "record" in done.stdout
    assert not imported & {"dagster", "great_expectations", "kivy", "numpy", "pandas", "torch"}
