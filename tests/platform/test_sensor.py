"""The sensor's decisions, tick by tick. A requested run's steps are built without the daemon."""

import json
import os
import subprocess
import sys
from contextlib import suppress

import dagster as dg
import pytest
from PIL import Image

from assets.job import JOB
from assets.partitions import sessions
from expectations.validation import validate
from gaze_platform.definitions import defs
from gaze_platform.engine import settling
from gaze_platform.engine.plan import PARTITIONED
from gaze_platform.engine.results import why_stopped
from gaze_platform.engine.step import with_upstream
from gaze_platform.engine.study import open_study
from gaze_platform.errors import GazeError
from gaze_platform.recordings.files import recording_lock
from gaze_platform.server.watcher import Watcher
from gaze_platform.steps import STEPS
from resources import runs
from tests.support.small_study import LOOKS, contents

study_changes = defs.resolve_sensor_def("study_changes")
START, END = (f"dagster/asset_partition_range_{end}" for end in ("start", "end"))


class Sensor:
    def __init__(self, study, instance):
        self.study, self.instance, self.cursor = study, instance, None

    def tick(self):
        """The run that is requested, if any."""
        context = dg.build_sensor_context(self.instance, self.cursor, definitions=defs)
        result = study_changes.evaluate_tick(context)
        self.cursor, self.said = result.cursor, result.skip_message
        return result.run_requests[0] if result.run_requests else None

    def runs(self):
        """Tick and run until nothing more is requested. Gives each run's range."""
        ranges = []
        while request := self.tick():
            assert request.run_key is None
            ranges.append((request.tags.get(START), request.tags.get(END)))
            self.run()
        return ranges

    def run(self):
        self.study.run()
        self.instance.report_runless_asset_event(dg.AssetMaterialization("provenance"))

    def execute(self, request, **options):
        job = defs.resolve_job_def(JOB).get_subset(
            asset_selection=set(request.asset_selection),
            asset_check_selection=set(request.asset_check_keys),
        )
        return job.execute_in_process(
            instance=self.instance,
            tags={**request.tags, "dagster/sensor_name": study_changes.name},
            **options,
        )


@pytest.fixture
def sensor(small, monkeypatch):
    monkeypatch.setenv("GAZE_STUDY", str(small.root))
    monkeypatch.setattr(settling, "QUIET_S", 0)
    with dg.DagsterInstance.ephemeral() as instance:
        yield Sensor(small, instance)


@pytest.fixture
def tables_only(monkeypatch):
    """Plan and build no further than the thesis's tables, where the rest would only take time."""
    for name in STEPS.keys() - set(with_upstream(["metric_tables"])):
        monkeypatch.delitem(STEPS, name)


def test_a_file_through_its_life(small, sensor, tables_only):
    assert sensor.runs() == [("a", "c")]  # these came while it was down
    small.record("d")
    path, whole = small.path("d"), small.path("d").read_bytes()
    for half in (whole[: len(whole) // 2], whole[: whole.index(b"\n", len(whole) // 2) + 1], b""):
        path.write_bytes(half)
        assert sensor.runs() == []
        assert "Waiting for d" in sensor.said
    path.write_bytes(whole)
    assert sensor.runs() == [("d", "d")]
    assert set(small.result("ground_truth").votes) == {4}
    os.utime(path)
    assert sensor.runs() == []
    path.write_bytes(whole.replace(b"\n10.0,", b"\n10.001,"))
    assert sensor.runs() == [("d", "d")]
    path.write_bytes(whole)
    assert sensor.runs() == [("d", "d")]
    small.delete("d")
    assert sensor.runs() == [(None, None)]
    assert set(small.result("ground_truth").votes) == {3}
    assert sensor.instance.get_dynamic_partitions("sessions") == ["a", "b", "c"]


def test_it_follows_settings_exclusions_stimuli_models_and_results(small, sensor, tables_only):
    small.run()
    assert sensor.runs() == [("a", "c")]  # the results are right, but the history is new
    for change in (
        lambda: small.configure("[method]\nmin_dwell_ms = 70"),
        lambda: small.write("exclusions.csv", [("a",)], "session"),
        lambda: small.write(
            "questions.csv", [("q0", "i0", "New?")], "question_id image_id question"
        ),
        lambda: small.plant(LOOKS, 2),
        (small.root / "results" / "cpig.csv").unlink,
    ):
        change()
        assert sensor.tick(), sensor.said
        sensor.run()
        assert not sensor.tick()


def test_it_waits_for_fresh_files_a_pair_and_the_recorder(small, sensor, tables_only, monkeypatch):
    sensor.runs()
    with recording_lock(small.root, "d"):
        small.record("d")
        small.record("e")
        small.path("e", "trials").unlink()
        with monkeypatch.context() as patch:
            patch.setattr(settling, "QUIET_S", 50)
            small.record("f")
            assert not sensor.tick()
        small.delete("f")
        with small.path("d").open("a", encoding="utf-8") as file:
            file.write("99.0,3")
        assert not sensor.tick()
    assert sensor.runs() == [("d", "d")]  # a crash freed the lock
    assert small.result("sessions").set_index("session").cut_rows["d"] == 1


def test_a_file_that_stays_short_is_taken_in_the_end(small, sensor, monkeypatch):
    small.record("d", change=lambda gaze: gaze[:300])
    assert sensor.tick().tags[END] == "c"
    monkeypatch.setattr(settling, "PATIENCE_S", 0)
    assert sensor.tick().tags[END] == "d"


def test_after_three_failures_it_waits_for_a_change(small, sensor):
    assert [bool(sensor.tick()) for _ in range(3)] == [True] * 3
    with pytest.raises(dg.Failure, match="3 runs have failed"):
        sensor.tick()
    small.record("d")
    assert sensor.tick()


def test_it_leaves_live_runs_alone_and_fails_dead_ones(small, sensor, monkeypatch):
    instance, status = sensor.instance, dg.DagsterRunStatus

    def add(job, pid=None):
        run_id = instance.add_run(dg.DagsterRun(job, status=status.STARTING)).run_id
        if pid:
            start = dg.DagsterEvent(dg.DagsterEventType.RUN_START.value, job, pid=pid)
            instance.report_dagster_event(start, run_id)
        return run_id

    with open_study(small.root):
        assert not sensor.tick()
    for pid in (os.getpid(), None):
        live = add(JOB, pid)
        assert not sensor.tick()
        assert instance.get_dynamic_partitions("sessions") == []
        instance.delete_run(live)

    with subprocess.Popen([sys.executable, "-c", ""]) as ended:
        pass
    killed, stuck, labs_own = add(JOB, ended.pid), add(JOB), add("long_training", os.getpid())
    monkeypatch.setattr(runs, "STARTING_S", -1)
    assert sensor.tick()
    assert {instance.get_run_by_id(run).status for run in (killed, stuck)} == {status.FAILURE}
    assert instance.get_run_by_id(labs_own).status == status.STARTED


def test_a_run_scores_the_sessions_that_it_was_started_for(small, sensor):
    request = sensor.tick()
    small.record("d")
    result = sensor.execute(request)
    assert "provenance" in {e.asset_key.path[0] for e in result.get_asset_materialization_events()}
    statuses = small.result("sessions").set_index("session").status.to_dict()
    assert statuses == dict.fromkeys("abc", "ok") | {"d": "waiting"}
    assert sensor.tick().tags[START] == "d"


@pytest.mark.slow
def test_checks_are_renewed_after_a_deletion_and_name_the_questions(small, sensor):
    small.delete("c")
    small.record("c/first", {q: LOOKS[q] for q in ("q0", "q1")})
    small.record("c/second", {q: LOOKS[q] for q in ("q2", "q3", "q4", "q5")})
    sensor.execute(sensor.tick())
    small.delete("c/first")
    request = sensor.tick()
    assert START not in request.tags
    result = sensor.execute(request)
    (failed,) = [check for check in result.get_asset_check_evaluations() if not check.passed]
    assert (failed.check_name, failed.severity) == ("enough_subjects", dg.AssetCheckSeverity.WARN)
    assert "q0, q1" in failed.metadata["at fault"].value
    assert result.success and not sensor.tick()


@pytest.mark.parametrize(("name", "text"), [("study.toml", "[method"), ("exclusions.csv", "x\n1")])
def test_a_typo_makes_the_tick_red(small, sensor, name, text):
    (small.root / name).write_text(text, encoding="utf-8")
    with pytest.raises(dg.Failure, match=f"Scoring has stopped.*{name}"):
        while sensor.tick():
            with pytest.raises(GazeError):
                small.run("session_quality")


@pytest.mark.slow
def test_a_typo_in_any_path_is_told_and_leaves_nothing_red_once_mended(small, sensor):
    def settle():
        with suppress(dg.Failure):
            while request := sensor.tick():
                sensor.execute(request, raise_on_error=False)
        watcher.look()

    def red():
        instance, graph = sensor.instance, defs.resolve_asset_graph()
        found = set()
        for name in PARTITIONED:
            shown = instance.get_status_by_partition(dg.AssetKey(name), list("abc"), sessions)
            found |= {(name, key) for key in shown if str(shown[key]).endswith(("FAILED", "None"))}
        for key in graph.asset_check_keys:
            record = instance.get_latest_asset_check_evaluation_record(key)
            run = record and instance.get_run_by_id(record.run_id)
            found |= {key} if run and not run.is_success else set()
        return found

    root, watcher = small.root, Watcher(small.root, validate, str)
    (root / "images").mkdir()
    for number in range(3):
        Image.new("RGB", (400, 300)).save(root / "images" / f"i{number}.png")
    answers = [{"question_id": q, "answers": [{"answer": "yes"}]} for q in LOOKS]
    (root / "answers.json").write_text(json.dumps({"annotations": answers}), encoding="utf-8")
    good = (root / "study.toml").read_text(encoding="utf-8")
    good = good.replace("[screen]", 'images = "images"\nannotations = "answers.json"\n[screen]')
    (root / "study.toml").write_text(good, encoding="utf-8")
    settle()
    before = contents(root / "results")
    for path in ("questions.csv", "answers.json", "images", "regions.csv", "planted.csv", None):
        if path:
            (root / "study.toml").write_text(good.replace(f'"{path}"', f'"{path}z"'), "utf-8")
        else:
            (root / "study.toml").unlink()
        settle()
        named, page = f"{path}z" if path else "study.toml", root / "results" / "quality.html"
        assert named in page.read_text(encoding="utf-8")
        if path == "planted.csv":  # which rejects that model, and stops nothing
            assert not watcher.stopped and not why_stopped(root / "results")
        else:
            assert named in watcher.stopped and named in why_stopped(root / "results")
            assert 'id="stopped"' in (root / "results" / "report.html").read_text(encoding="utf-8")
        (root / "study.toml").write_text(good, encoding="utf-8")
        settle()
        assert (watcher.stopped, red()) == ("", set()), path
        assert contents(root / "results") == before
