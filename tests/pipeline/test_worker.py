"""A worker process: its results, its errors, and its end."""

import os
import pickle
import subprocess
import sys
import time
from contextlib import closing
from functools import partial

import psutil
import pytest

from gaze_platform.engine.cluster import Cluster
from gaze_platform.engine.outputs import OutOfDate
from gaze_platform.engine.rejection import Superseded
from gaze_platform.engine.worker import ClusterError, Worker


def run(worker, function, *arguments):
    return worker.run(pickle.dumps(partial(function, *arguments)))


def test_it_gives_results_and_errors_whatever_a_job_prints(tmp_path, monkeypatch):
    (tmp_path / "queue.py").write_text("raise SystemExit('their own')", encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    with closing(Worker("no_such_module")) as worker:
        assert run(worker, print, "noise") is None
        assert run(worker, os.getcwd) == str(tmp_path)
        with pytest.raises(ZeroDivisionError):
            run(worker, divmod, 1, 0)
        unpicklable = f"from {OutOfDate.__module__} import OutOfDate; raise OutOfDate('a', '')"
        with pytest.raises(RuntimeError, match="OutOfDate: a is out of date"):
            run(worker, exec, unpicklable)
        assert run(worker, pow, 2, 10) == 1024
        with pytest.raises(ClusterError, match="Run again"):
            run(worker, os._exit, 1)


def test_it_ends_in_mid_job_when_its_parent_is_killed():
    parent = (
        "import functools, os, pickle, time; from gaze_platform.engine.worker import Worker; "
        "w = Worker(); print(w.run(pickle.dumps(os.getpid)), flush=True); "
        "w.run(pickle.dumps(functools.partial(time.sleep, 600)))"
    )
    with subprocess.Popen([sys.executable, "-c", parent], stdout=subprocess.PIPE) as process:
        worker = psutil.Process(int(process.stdout.readline()))
        process.kill()
    deadline = time.monotonic() + 60
    with pytest.raises(psutil.NoSuchProcess):
        while worker.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.05)
        raise psutil.NoSuchProcess(worker.pid)


def test_results_keep_their_order_whoever_makes_them(tmp_path):
    with closing(Cluster(tmp_path, processes=1)) as cluster:
        tasks = cluster.start([os.getpid, *(partial(pow, 2, n) for n in range(200))])
        assert tasks[0].future.result(60) != os.getpid()
        assert list(cluster.results(tasks))[1:] == [2**n for n in range(200)]


def test_a_job_that_runs_apart_is_ended_when_the_study_changes(tmp_path):
    def changed():
        raise Superseded

    cluster, before = Cluster(tmp_path), set(psutil.Process().children())
    cluster.watch = changed
    with pytest.raises(Superseded):
        cluster.run_apart(partial(time.sleep, 600))
    assert set(psutil.Process().children()) <= before


def test_a_worker_with_other_code_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("gaze_platform.engine.cluster.software", lambda: "before the upgrade")
    with pytest.raises(ClusterError, match="restart gaze ui"):
        Cluster(tmp_path).run_apart(int)
