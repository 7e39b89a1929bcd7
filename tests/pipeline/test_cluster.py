"""Worker processes, and real Dask workers on loopback, give the results of a plain run."""

import shutil
import socket
from contextlib import closing
from types import SimpleNamespace

import pytest

from benchmarks.simulated_study import make_study
from expectations.validation import validate
from gaze_platform.engine import dask_client
from gaze_platform.engine.cluster import Cluster
from gaze_platform.engine.outputs import OutputStore
from gaze_platform.engine.pool import Pool
from gaze_platform.engine.runner import Runner
from gaze_platform.engine.study import open_study
from gaze_platform.errors import GazeError
from gaze_platform.networks.gpu import Gpu
from gaze_platform.steps import STEPS
from resources import compute
from tests.support.small_study import contents, gaze_here, read_result, run_steps

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def workers():
    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as local,
        distributed.Client(local, set_as_default=False) as client,
    ):
        yield client


class KillOnce(distributed.WorkerPlugin):
    """Kills the worker that is first to begin its third job, without letting it clean up."""

    def __init__(self, marker):
        self.marker, self.begun = marker, 0

    def transition(self, key, start, finish, **details):
        import psutil

        self.begun += finish == "executing"
        if self.begun == 3 and not self.marker.exists():
            self.marker.touch()
            psutil.Process().kill()


def on_cluster(root, address):
    copy = shutil.copytree(root, root.with_name("spread"))
    with (copy / "study.toml").open("a", encoding="utf-8") as settings:
        settings.write(f'\n[compute]\nscheduler = "{address}"\n')
    return copy


@pytest.fixture
def leaderboard(tmp_path):
    """A simulated study with enough pictures for the bits, and three models that give maps."""
    make_study(root := tmp_path / "plain" / "study", questions=50, map_models=3)
    return root


@pytest.mark.slow
def test_each_models_work_is_done_on_the_cluster_and_gives_the_same_bytes(leaderboard, workers):
    spread = shutil.copytree(leaderboard, leaderboard.parents[1] / "spread" / "study")
    with open_study(spread) as study:
        cluster = Cluster(spread, workers.scheduler.address)
        with closing(Runner(OutputStore(study), Gpu(study.settings.compute), cluster)) as runner:
            runner.validate = validate
            runner.build_with_upstream("trial_maps", "baseline_maps", "model_scores")
            with distributed.get_task_stream(workers) as done:
                runner.build("model_bits")
            assert len(done.data) == 3
            runner.build_with_upstream(*STEPS)
    run_steps(leaderboard)
    assert contents(spread / "results") == contents(leaderboard / "results")


@pytest.mark.slow
def test_worker_processes_give_the_same_bytes(leaderboard, monkeypatch):
    spread = shutil.copytree(leaderboard, leaderboard.parents[1] / "spread" / "study")
    sent, send = [], Pool.run
    monkeypatch.setattr(Pool, "run", lambda *given: sent.append(1) or send(*given))
    monkeypatch.setattr(compute, "_processes", lambda _: 1)
    assert gaze_here("run", spread).exit_code == 0
    assert len(sent) > 3
    run_steps(leaderboard)
    assert contents(spread / "results") == contents(leaderboard / "results")


@pytest.mark.parametrize(
    ("cores", "free_gb", "sessions", "models", "expected"),
    [
        (16, 64, 180, 20, 15),
        (16, 4, 180, 20, 4),
        (16, 0.5, 180, 20, 0),
        (64, 64, 18, 2, 3),
        (1, 64, 180, 20, 0),
        (16, 64, 3, 1, 0),
    ],
)
def test_workers_follow_the_cores_the_memory_and_the_work(
    monkeypatch, cores, free_gb, sessions, models, expected
):
    monkeypatch.setattr(compute.loky, "cpu_count", lambda: cores)
    memory = SimpleNamespace(available=int(free_gb * 1e9))
    monkeypatch.setattr(compute.psutil, "virtual_memory", lambda: memory)
    study = SimpleNamespace(
        sessions=dict.fromkeys(range(sessions), SimpleNamespace(paths=[])),
        settings=SimpleNamespace(models=range(models)),
        digest=SimpleNamespace(stamps_of=dict),
    )
    assert compute._processes(study) == expected


def test_results_are_equal_when_a_worker_is_killed(small, workers, tmp_path):
    for seed, key in enumerate("defgh"):
        small.record(key, seed=seed + 10)
    small.path("h").write_text("not gaze", encoding="utf-8")
    spread = on_cluster(small.root, workers.scheduler.address)
    workers.register_plugin(KillOnce(tmp_path / "killed"), name="kill")
    run_steps(spread, "metric_tables")
    workers.unregister_worker_plugin("kill")
    assert (tmp_path / "killed").exists()
    small.run("metric_tables")
    assert contents(spread / "results") == contents(small.root / "results")


@pytest.mark.torch
@pytest.mark.slow
def test_a_network_runs_on_the_workers(example, workers, monkeypatch):
    from gaze_platform.settings.mcan import McanSettings

    monkeypatch.setattr(McanSettings, "shard_size", 2)
    spread = on_cluster(example, workers.scheduler.address)
    for root in (example, spread):
        run_steps(root, "metric_tables")
    loaded = workers.run(lambda: "gaze_platform.models.mcan.model" in __import__("sys").modules)
    assert any(loaded.values())
    assert not any(workers.run(lambda: "dagster" in __import__("sys").modules).values())
    plain, found = (read_result(root, "attention") for root in (example, spread))
    assert len(found) and found.weight.tolist() == pytest.approx(plain.weight.tolist(), abs=1e-6)


def test_a_worker_with_other_code_is_refused(small, workers, monkeypatch):
    monkeypatch.setattr("gaze_platform.engine.cluster.software", lambda: {"numpy": "1.0"})
    with pytest.raises(GazeError, match="another version of numpy"):
        run_steps(on_cluster(small.root, workers.scheduler.address), "raw_sessions")


def test_a_scheduler_that_does_not_answer_is_named(small, monkeypatch):
    monkeypatch.setattr(dask_client, "_CONNECT_S", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(GazeError, match=f"compute.scheduler = .{address}. does not answer"):
            run_steps(on_cluster(small.root, address), "raw_sessions")
