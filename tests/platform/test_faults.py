"""Killed runs, runs side by side and a full disk, with real processes."""

import os
import shutil
import subprocess
import sys
import time

import dagster as dg
import pytest

from resources.instance import open_instance
from tests.support.small_study import contents, gaze_here, run_steps


def start(root, **options):
    command = [sys.executable, "-m", "gaze_platform", "run", root]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    return subprocess.Popen(command, **pipes, **options)


def results_from_nothing(root):
    ignore = shutil.ignore_patterns("derived", "results", ".*")
    fresh = shutil.copytree(root, root.with_name("fresh") / root.name, ignore=ignore)
    run_steps(fresh)
    return contents(fresh / "results")


@pytest.mark.slow
def test_after_kills_two_runs_at_once_end_with_the_right_tables(small):
    for sign in (".dagster/dagster.yaml", "derived/filtered_gaze", "results/sessions.csv"):
        with start(small.root) as victim:
            while not (small.root / sign).exists():
                assert victim.poll() is None, victim.stderr.read()
                time.sleep(0.002)
            victim.kill()

    with start(small.root) as first, start(small.root) as second:
        said = [process.communicate(timeout=300)[1] for process in (first, second)]
    assert (first.returncode, second.returncode) == (0, 0), said
    assert sum("Waiting for another run" in text for text in said) == 1
    assert sum("Nothing has changed" in text for text in said) == 1
    assert contents(small.root / "results") == results_from_nothing(small.root)
    assert not list(small.root.rglob("*.part"))
    with open_instance(small.root) as instance:
        statuses = [run.status for run in instance.get_runs()]
    assert statuses == [dg.DagsterRunStatus.SUCCESS] + [dg.DagsterRunStatus.FAILURE] * 2


@pytest.mark.slow
def test_a_disk_that_takes_no_more_is_a_plain_error(small):
    resource = pytest.importorskip("resource", reason="limits on file size are POSIX's")

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    # Under the limit, Python would leave bytecode that is cut short, and fail on it later.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    with start(small.root, preexec_fn=limit, env=environment) as cramped:
        said = cramped.communicate(timeout=300)[1]
    assert cramped.returncode == 2 and "disk" in said and "Traceback" not in said, said
    assert said.startswith("Error: "), said
    assert gaze_here("run", small.root).exit_code == 0
    assert small.result("question_scores").iou.tolist() == [1.0] * 6
