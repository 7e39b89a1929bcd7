"""Worker processes: their results, their errors, and their end."""

import os
import subprocess
import sys
from contextlib import closing
from functools import partial

import psutil
import pytest

from gaze_platform.engine.cluster import Cluster
from gaze_platform.engine.outputs import OutOfDate
from gaze_platform.engine.pool import ClusterError, Pool
from tests.support.desktop import until
from tests.support.served import has_ended


def test_it_gives_results_and_errors_and_imports_nothing_of_a_studys(tmp_path, monkeypatch):
    (tmp_path / "queue.py").write_text("raise SystemExit('their own')", encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    with closing(Pool(1, partial(__import__, "no_such_module"))) as pool:
        assert pool.run(os.getcwd) == str(tmp_path) == os.getcwd()  # noqa: PTH109
        with pytest.raises(OutOfDate, match="a is old"):
            pool.run(
                partial(exec, f"from {OutOfDate.__module__} import *; raise OutOfDate('a is old')")
            )
        assert pool.run(partial(pow, 2, 10)) == 1024
        with pytest.raises(ClusterError, match="Run again"):
            pool.run(partial(os._exit, 1))


def test_all_end_in_mid_job_when_their_parent_is_killed():
    parent = (
        "import functools, time; from gaze_platform.engine.pool import Pool; pool = Pool(2, int); "
        "print(pool.run(int), flush=True); pool.run(functools.partial(time.sleep, 600))"
    )
    with subprocess.Popen([sys.executable, "-c", parent], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        children = psutil.Process(process.pid).children(recursive=True)
        process.kill()
    assert len(children) >= 2
    until(lambda: all(map(has_ended, children)), "the workers to end")


def test_results_keep_their_order_whoever_makes_them(small):
    with closing(Cluster(small.root, processes=1)) as cluster:
        tasks = cluster.start([os.getpid, *(partial(pow, 2, n) for n in range(200))])
        assert tasks[0].future.result(60) != os.getpid()
        assert list(cluster.results(tasks))[1:] == [2**n for n in range(200)]


@pytest.mark.parametrize("what", ["Gaze Platform", pytest.param("torch", marks=pytest.mark.torch)])
def test_a_worker_with_other_code_is_refused(small, monkeypatch, what):
    monkeypatch.setattr("gaze_platform.engine.cluster.software", lambda: {what: "1.0"})
    refused = pytest.raises(ClusterError, match=f"another version of {what}")
    with closing(Cluster(small.root, processes=1)) as cluster, refused:
        cluster.start([int])[0].future.result(60)
