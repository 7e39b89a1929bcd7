"""The real ``gaze ui``: its sensor, its pages in Chromium, and its end."""

import re
import signal
import sys
import time
from contextlib import suppress
from urllib.error import HTTPError

import dagster as dg
import psutil
import pytest
from dagster._core.definitions.reconstruct import ReconstructableRepository
from dagster._core.origin import JobPythonOrigin
from dagster._core.remote_origin import (
    ManagedGrpcPythonEnvCodeLocationOrigin,
    RemoteJobOrigin,
    RemoteRepositoryOrigin,
)
from dagster._core.types.loadable_target_origin import LoadableTargetOrigin
from PIL import Image
from playwright.sync_api import expect

from gaze_platform.recordings.files import recording_lock
from resources.instance import open_instance
from tests.support.browser import chromium, visit
from tests.support.desktop import until
from tests.support.served import fetch, graphql, has_ended, run_statuses, serving
from tests.support.small_study import gaze_here, session_tables

PATIENCE_MS = 180_000
TICK = """{instigationStateOrError(instigationSelector: {name: "study_changes",
    repositoryName: "__repository__", repositoryLocationName: "gaze_platform.definitions"})
    {... on InstigationState {id ticks(limit: 3) {status}}}}"""
SWITCH_OFF = 'mutation {{stopSensor(id: "{}") {{__typename}}}}'


def listening(processes):
    found = set()
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            found |= {c.laddr.ip for c in process.net_connections() if c.status == "LISTEN"}
    return found


def ticks(address):
    return [tick["status"] for tick in graphql(address, TICK)["instigationStateOrError"]["ticks"]]


@pytest.mark.skipif(sys.platform == "win32", reason="sends Ctrl-C as a POSIX signal")
@pytest.mark.slow
def test_a_day_in_the_lab(scored):
    (scored.root / "assets.py").write_text("raise SystemExit('their own')", encoding="utf-8")
    sign = queue_a_strangers_run(scored.root)
    with serving(scored.root) as (ui, address), chromium() as browser:
        second = gaze_here("ui", scored.root)
        assert second.exit_code == 2 and "running" in second.stderr
        with pytest.raises(HTTPError, match="403"):
            graphql(address, "{version}", Host="foreign.example")
        until(lambda: run_statuses(address) == ["SUCCESS", "FAILURE"], "the first run", pause_s=1)
        assert not sign.exists()
        theirs = graphql(address, "{runsOrError {... on Runs {results {id}}}}")["runsOrError"]
        graphql(
            address, f'mutation {{deleteRun(runId: "{theirs["results"][1]["id"]}") {{__typename}}}}'
        )

        reload = "mutation {reloadWorkspace {__typename}}"  # which must not stop the sensor
        assert graphql(address, reload)["reloadWorkspace"]["__typename"] == "Workspace"

        with visit(browser, f"{address}/results/quality.html") as tab:
            tab.page.set_default_timeout(PATIENCE_MS)
            scored.record("d", change=lambda gaze: gaze.assign(x_px=300, y_px=700))
            tab.page.get_by_text("4 sessions: 1 to record again, 3 to keep.").wait_for()
            until(lambda: run_statuses(address) == ["SUCCESS"] * 2, "the sensor's run", pause_s=1)

            settings = (scored.root / "study.toml").read_bytes()
            scored.configure("[method]\nmin_dwel_ms = 5")
            expect(tab.page.get_by_role("alert")).to_contain_text(
                "min_dwel_ms", timeout=PATIENCE_MS
            )
            assert any(
                "Scoring has stopped" in line and "min_dwel_ms" in line for line in ui.stdout
            )
            until(lambda: "FAILURE" in ticks(address), "a red tick", pause_s=1)
            (scored.root / "study.toml").write_bytes(settings)
            expect(tab.page.get_by_role("alert")).to_have_count(0, timeout=PATIENCE_MS)
            until(lambda: run_statuses(address) == ["SUCCESS"] * 3, "scoring to go on", pause_s=1)

        with visit(browser, f"{address}/asset-groups", 1800, 1000) as tab:
            page = tab.page
            page.set_default_timeout(PATIENCE_MS)
            graphql(
                address, SWITCH_OFF.format(graphql(address, TICK)["instigationStateOrError"]["id"])
            )
            expect(page.get_by_text("is switched off")).to_be_visible(timeout=PATIENCE_MS)
            assert any("is switched off" in line for line in ui.stdout)
            page.get_by_role("button", name="Materialize all").click()
            page.get_by_role("dialog").get_by_role("button", name="All", exact=True).click()
            page.get_by_role("dialog").get_by_role("button", name="Launch").click()
            until(lambda: run_statuses(address) == ["SUCCESS"] * 4, "its one run", pause_s=1)
            backfills = "{partitionBackfillsOrError {... on PartitionBackfills {results {status}}}}"
            until(
                lambda: "COMPLETED_SUCCESS" in str(graphql(address, backfills)),
                "its end",
                pause_s=1,
            )
            assert len(run_statuses(address)) == 4

            page.goto(f"{address}/assets/session_quality?view=checks")
            page.get_by_text("frozen_position", exact=True).first.click()
            expect(page.get_by_text("d: 6000").first).to_be_visible(timeout=PATIENCE_MS)

        started = psutil.Process(ui.pid).children(recursive=True)
        assert listening([psutil.Process(ui.pid), *started]) == {"127.0.0.1"}
        ui.send_signal(signal.SIGINT)
        assert ui.wait(60) == 0
        assert not psutil.wait_procs(started, timeout=10)[1]


SLOW_MODEL = """\
import os, pathlib, time

OUTSIDE = pathlib.Path(__file__).parents[1]


class Model:
    def __init__(self, device):
        os.mkdir(OUTSIDE / f"started-{os.getpid()}")
        while not os.access(OUTSIDE / "go", os.F_OK):
            time.sleep(0.2)

    def predict(self, image, question, boxes):
        return {"weights": [1, 0, 0, 0]}
"""


@pytest.fixture
def slow(scored):
    """A study with a model that waits to be let go. Gives the ids of the processes that ran it."""
    root = scored.root
    (root / "images").mkdir()
    for number in range(3):
        Image.new("RGB", (400, 300)).save(root / "images" / f"i{number}.png")
    (root / "slow.py").write_text(SLOW_MODEL, encoding="utf-8")
    scored.configure('[models.slow]\nkind = "python"\npath = "slow.py"')
    settings = (root / "study.toml").read_text(encoding="utf-8")
    settings = settings.replace("[stimuli]", '[stimuli]\nimages = "images"')
    (root / "study.toml").write_text(settings, encoding="utf-8")
    assert gaze_here("trust", root).exit_code == 0
    return lambda: [int(path.name.partition("-")[2]) for path in root.parent.glob("started-*")]


def record(study, subject):
    """A session as the recorder writes it: growing, under its lock."""
    trials, gaze = session_tables(subject, seed=ord(subject))
    with recording_lock(study.root, subject):
        for share in (0.3, 0.6, 1):
            trials[: round(6 * share)].to_csv(study.path(subject, "trials"), index=False)
            gaze[: round(600 * share)].to_csv(study.path(subject), index=False)
            time.sleep(0.5)


@pytest.mark.slow
@pytest.mark.torch
def test_sessions_without_a_pause_are_each_checked_and_a_slow_model_finishes(scored, slow):
    def checked():
        return int(re.search(r"(\d+) sessions", fetch(f"{address}/results/quality.html"))[1])

    with serving(scored.root) as (_, address):
        names = iter("defghijklmnopqrstuvwxyzàáâãäåæçèéêëìíîïðñòóôõöøùúûüýþÿ")
        while not slow():
            record(scored, next(names))
        for _ in range(3):
            record(scored, next(names))
        count = len(list(scored.root.glob("recordings/*.gaze.csv")))
        until(lambda: checked() == count, "each session's status", pause_s=0.5)
        assert run_statuses(address) == ["STARTED"]
        (scored.root.parent / "go").touch()
        until(lambda: run_statuses(address) == ["SUCCESS"] * 2, "both runs", pause_s=1)
    assert len(slow()) == 1
    assert set(scored.result("ground_truth").subjects) == {count}
    assert set(scored.result("models").status) == {"ok"}


@pytest.mark.slow
@pytest.mark.torch
def test_a_run_can_be_terminated_and_ends_with_a_killed_ui(scored, slow):
    with serving(scored.root) as (ui, address):
        until(slow, "the model to start", pause_s=0.5)
        newest = graphql(address, "{runsOrError {... on Runs {results {id}}}}")["runsOrError"]
        stop = f'mutation {{terminateRun(runId: "{newest["results"][0]["id"]}") {{__typename}}}}'
        assert graphql(address, stop)["terminateRun"]["__typename"] == "TerminateRunSuccess"
        until(lambda: "CANCELED" in run_statuses(address), "the run to end", pause_s=0.5)
        until(lambda: len(slow()) == 2, "the sensor to try again", pause_s=0.5)
        started = psutil.Process(ui.pid).children(recursive=True)
        ui.kill()
        until(lambda: all(map(has_ended, started)), "all its processes to end", pause_s=0.5)


def queue_a_strangers_run(root):
    """The history may be someone else's, and a run in it names code. Gives that code's sign."""
    theirs, sign = root / "theirs.py", root / "it ran"
    theirs.write_text(f"open({str(sign)!r}, 'w')", encoding="utf-8")
    code = ReconstructableRepository.for_file(str(theirs), "defs").get_python_origin()
    target = LoadableTargetOrigin(executable_path=sys.executable, python_file=str(theirs))
    place = ManagedGrpcPythonEnvCodeLocationOrigin(target, "gaze_platform.definitions")
    run = dg.DagsterRun(
        "theirs",
        status=dg.DagsterRunStatus.QUEUED,
        job_code_origin=JobPythonOrigin("theirs", code),
        remote_job_origin=RemoteJobOrigin(
            RemoteRepositoryOrigin(place, "__repository__"), "theirs"
        ),
    )
    with open_instance(root) as instance:
        instance.add_run(run)
    return sign
