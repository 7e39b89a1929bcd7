"""What Dagster records, and so what the UI shows, is true of the study."""

import json
import re
import sys

import dagster as dg
import pytest
from dagster._core.definitions.data_version import CachingStaleStatusResolver, StaleStatus
from dagster._core.loader import LoadingContextForTest

from assets.job import JOB
from assets.lab import Lab, load_lab
from assets.partitions import sessions
from gaze_platform.definitions import definitions, defs
from gaze_platform.engine.fingerprints import sha256
from gaze_platform.engine.outputs import OutputStore
from gaze_platform.engine.study import open_study
from gaze_platform.errors import GazeError
from resources.history import has_withdrawn
from resources.instance import open_instance
from tests.support import REPOSITORY
from tests.support.small_study import LOOKS, contents, gaze_here


@pytest.fixture
def instance(ran):
    with open_instance(ran.root) as opened:
        yield opened


def materialize(instance, key):
    """As the button on one asset does."""
    job = defs.resolve_job_def(JOB).get_subset(asset_selection={dg.AssetKey(key)})
    return job.execute_in_process(instance=instance, raise_on_error=False)


def metadata(instance, key):
    event = instance.get_latest_materialization_event(dg.AssetKey(key))
    return {name: entry.value for name, entry in event.asset_materialization.metadata.items()}


def unsynced(instance):
    graph = defs.resolve_asset_graph()
    resolver = CachingStaleStatusResolver(instance, graph, LoadingContextForTest(instance))
    return {
        (key.path[0], part)
        for key in graph.get_all_asset_keys()
        for part in (
            instance.get_dynamic_partitions("sessions") if graph.get(key).is_partitioned else [None]
        )
        if resolver.get_status(key, part) != StaleStatus.FRESH
    }


def test_a_healthy_study_is_fresh_and_stays_so_when_an_asset_is_materialized_again(ran, instance):
    assert unsynced(instance) == set()
    assert metadata(instance, "recordings")["files"] == 6
    assert metadata(instance, "recordings")["digests"]["recordings/a.gaze.csv"] == sha256(
        ran.path("a")
    )
    assert metadata(instance, "ground_truth")["mean_kappa"] == 1
    assert metadata(instance, "session_quality")["mean_signal_lost"] == 0
    assert metadata(instance, "quality_report")["quality.html"] == "/results/quality.html"
    assert materialize(instance, "ground_truth").success
    assert unsynced(instance) == set()


def test_a_check_that_judged_nothing_has_not_succeeded(instance):
    def status(name):
        key = dg.AssetCheckKey(dg.AssetKey("session_quality"), name)
        return instance.get_latest_asset_check_evaluation_record(key).status.value

    assert (status("signal_lost"), status("calibration_accuracy_deg")) == ("SUCCEEDED", "PLANNED")


def test_an_asset_builds_no_upstream_behind_dagsters_back(ran, instance):
    before = contents(ran.root / "results")
    ran.record("a", seed=9)
    (failure,) = materialize(instance, "report").get_step_failure_events()
    assert "raw_sessions is out of date for a" in failure.event_specific_data.error.message
    assert contents(ran.root / "results") == before


@pytest.mark.slow
def test_a_rejected_session_is_red_and_a_withdrawn_subject_is_forgotten(ran):
    def colours():
        with open_instance(ran.root) as instance:
            keys, asset = instance.get_dynamic_partitions("sessions"), dg.AssetKey("filtered_gaze")
            found = instance.get_status_by_partition(asset, keys, sessions)
            return {key: status.value for key, status in found.items()}, metadata(
                instance, "raw_sessions"
            )

    def history():
        return b"".join(contents(ran.root / ".dagster").values())

    ran.record("[bold]withdrawn", change=lambda gaze: gaze.drop(columns="y_px"))
    done = gaze_here("run", ran.root)
    assert done.exit_code == 1
    assert "Session [bold]withdrawn is rejected" in done.stderr and "1.00 (6/6)" in done.stdout
    assert colours()[0] == dict.fromkeys("abc", "MATERIALIZED") | {"[bold]withdrawn": "FAILED"}

    ran.record("[bold]withdrawn")
    ran.record("a", seed=7)
    assert gaze_here("run", ran.root).exit_code == 0
    statuses, latest = colours()
    assert set(statuses.values()) == {"MATERIALIZED"}
    assert sha256(ran.path("[bold]withdrawn")) in latest["sha256"].values()
    with open_instance(ran.root) as instance:
        assert instance.get_dynamic_partitions("sessions") == ["b", "c", "a", "[bold]withdrawn"]
        ended = [run.status.value for run in instance.get_runs(limit=3)]
        assert ended == ["SUCCESS", "FAILURE", "SUCCESS"]  # the failure is the rejected session's
        (rejection,) = instance.get_run_records(dg.RunsFilter(tags={"session": "rejected"}))
        assert rejection.start_time and rejection.dagster_run.tags["user"] == "gaze run"
        records = instance.fetch_materializations(dg.AssetKey("filtered_gaze"), 99).records
        described = [
            r.partition_key for r in records if "status" in r.asset_materialization.metadata
        ]
        assert sorted(described) == [*["[bold]withdrawn"] * 2, "a", "a", "b", "c"]
        scores = metadata(instance, "metric_tables")
        assert scores["precision of planted"] == 1
        assert scores["precision.csv"].records[0].data["hits"] == 6

    assert b"withdrawn" in history()
    ran.delete("[bold]withdrawn")
    assert "has been erased" in gaze_here("run", ran.root).stderr
    assert b"withdrawn" not in history()
    assert b"withdrawn" not in b"".join(contents(ran.root / "results").values())
    assert colours()[0] == dict.fromkeys("abc", "MATERIALIZED")


def test_an_asset_loads_as_tables(ran, instance):
    truth = defs.load_asset_value("ground_truth", instance=instance)["ground_truth"]
    assert truth.groupby("question_id").region.agg(set).to_dict() == {
        question: set(regions) for question, regions in LOOKS.items()
    }
    raw = defs.load_asset_value("raw_sessions", instance=instance, partition_key="b")
    assert len(raw["samples"]) == 600 and set(raw["trials"].session) == {"b"}
    assert set(defs.load_asset_value("other_attention")["attention"].model) == {"planted"}
    assert defs.load_asset_value("mcan_attention")["attention"].empty


def test_a_labs_own_definitions_join_the_run_and_the_pages(first_run, ran, instance):
    assert first_run[1].exit_code == 0, first_run[1].output
    assert metadata(instance, "truth_sizes")["median"] == 2
    checks = ran.result("checks").set_index("check")
    assert checks.loc["four_subjects", ["passed", "observed"]].tolist() == [False, 3]
    assert checks.passed["few_lost_samples"]
    assert "four_subjects" in (ran.root / "results" / "quality.html").read_text(encoding="utf-8")
    docs = ran.root / "results" / "data_docs"
    assert "lab.few_lost_samples" in (docs / "index.html").read_text(encoding="utf-8")
    assert "✅" in (docs / "gaze-sessions.html").read_text(encoding="utf-8")
    assert json.loads((docs / "validations" / "gaze-sessions.json").read_bytes())["success"]
    again = gaze_here("run", ran.root, "--definitions", REPOSITORY / "examples" / "lab.py")
    assert "Nothing has changed" in again.stderr


def test_a_labs_asset_with_partitions_of_its_own_is_shown_but_left_out_of_our_runs():
    @dg.asset(partitions_def=dg.StaticPartitionsDefinition(["x"]), deps=["ground_truth"])
    def by_site(): ...

    joined = definitions(Lab(dg.Definitions(assets=[by_site]), "digest"))
    assert by_site.key in joined.resolve_asset_graph().get_all_asset_keys()
    assert by_site.key not in joined.resolve_job_def(JOB).asset_layer.executable_asset_keys


@pytest.mark.parametrize(("code", "words"), [("\n1 / 0", "line 2: ZeroDivision"), ("", "no defs")])
def test_a_fault_in_a_labs_file_names_its_place(tmp_path, code, words):
    (tmp_path / "lab.py").write_text(code, encoding="utf-8")
    with pytest.raises(GazeError, match=words):
        load_lab(tmp_path / "lab.py")


def test_plain_dagster_dev_in_the_checkout_has_no_telemetry(tmp_path):
    """``dagster dev`` takes the ``dagster.yaml`` of its working folder."""
    (tmp_path / "dagster.yaml").write_bytes((REPOSITORY / "dagster.yaml").read_bytes())
    assert not dg.DagsterInstance.from_config(str(tmp_path)).telemetry_enabled


def test_a_partition_that_was_added_by_hand_is_no_withdrawal(ran, instance):
    instance.add_dynamic_partitions("sessions", ["typed"])
    job = defs.resolve_job_def(JOB).get_subset(asset_selection={dg.AssetKey("raw_sessions")})
    job.execute_in_process(instance=instance, partition_key="typed")
    with open_study(ran.root) as study:
        assert not has_withdrawn(instance, OutputStore(study))


@pytest.mark.skipif(sys.platform == "win32", reason="Windows allows no ? in a name")
def test_the_history_lies_in_its_study_whatever_the_path(tmp_path):
    for name in ("why?not", "a%20b", "100%"):
        with open_instance(root := tmp_path / name) as instance:
            instance.add_dynamic_partitions("sessions", ["a"])
        assert (root / ".dagster" / "history" / "runs.db").stat().st_size
    assert len(list(tmp_path.iterdir())) == 3


def test_one_module_reaches_into_dagster():
    private = re.compile(r"dagster\._|dagster_graphql|dagster_webserver|unittest\.mock")
    folders = ("gaze_platform", "assets", "resources", "sensors", "expectations")
    files = [path for folder in folders for path in (REPOSITORY / folder).rglob("*.py")]
    users = {path.name for path in files if private.search(path.read_text(encoding="utf-8"))}
    assert users == {"internals.py", "instance.py"}  # the latter only names a class in dagster.yaml


def test_a_renamed_session_is_no_withdrawal(ran, instance):
    def withdrawn():
        with open_study(ran.root) as study:
            return has_withdrawn(instance, OutputStore(study))

    for kind in ("gaze", "trials"):
        ran.path("a", kind).rename(ran.path("first", kind))
    assert not withdrawn()
    ran.delete("first")
    assert withdrawn()
