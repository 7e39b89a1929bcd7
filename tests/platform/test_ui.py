"""The real ``gaze ui``: its sensor, its pages in Chromium, and its end."""

import signal
import sys
from contextlib import suppress
from urllib.error import HTTPError

import dagster as dg
import psutil
import pytest
from dagster._core.definitions.reconstruct import ReconstructableRepository
from dagster._core.origin import JobPythonOrigin
from PIL import Image
from playwright.sync_api import expect

from gaze_platform.cli import launcher
from resources.instance import open_instance
from tests.support.browser import chromium, visit
from tests.support.desktop import until
from tests.support.served import graphql, run_statuses, serving
from tests.support.small_study import gaze_here

PATIENCE_MS = 180_000
TICK = """{instigationStateOrError(instigationSelector: {name: "study_changes",
    repositoryName: "__repository__", repositoryLocationName: "gaze_platform.definitions"})
    {... on InstigationState {ticks(limit: 3) {status}}}}"""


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
    with serving(scored.root) as (ui, address), chromium() as browser:
        second = gaze_here("ui", scored.root)
        assert second.exit_code == 2 and "running" in second.stderr
        with pytest.raises(HTTPError, match="403"):
            graphql(address, "{version}", Host="foreign.example")
        until(lambda: run_statuses(address) == ["SUCCESS"], "the first run", pause_s=1)

        reload = "mutation {reloadWorkspace {__typename}}"  # which must not stop the sensor
        assert graphql(address, reload)["reloadWorkspace"]["__typename"] == "Workspace"

        with visit(browser, f"{address}/results/quality.html") as tab:
            tab.page.set_default_timeout(PATIENCE_MS)
            scored.record("d", change=lambda gaze: gaze.assign(x_px=300, y_px=700))
            tab.page.get_by_text("3 of 4 sessions pass; 1 is unusable.").wait_for()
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
class Model:
    def __init__(self, device):
        os.mkdir(pathlib.Path(__file__).parents[1] / f"started-{os.getpid()}")
        time.sleep(3600)
    def predict(self, image, question, boxes):
        return {}
"""


@pytest.mark.slow
@pytest.mark.torch
def test_a_new_session_waits_for_no_model_and_a_run_can_be_terminated(scored):
    def networks():
        return [int(path.name.partition("-")[2]) for path in root.parent.glob("started-*")]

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
    with serving(root) as (_, address):
        until(networks, "the model to start", pause_s=0.5)
        (first,) = networks()
        scored.record("d")
        page = root / "results" / "quality.html"
        until(lambda: "4 sessions" in page.read_text(encoding="utf-8"), "its verdict", pause_s=0.5)
        assert not psutil.pid_exists(first)
        until(lambda: len(networks()) == 2, "the model to go on", pause_s=0.5)

        (second,) = set(networks()) - {first}
        newest = graphql(address, "{runsOrError {... on Runs {results {id}}}}")["runsOrError"]
        stop = f'mutation {{terminateRun(runId: "{newest["results"][0]["id"]}") {{__typename}}}}'
        assert graphql(address, stop)["terminateRun"]["__typename"] == "TerminateRunSuccess"
        until(lambda: "CANCELED" in run_statuses(address), "the run to end", pause_s=0.5)
        assert not psutil.pid_exists(second)


def test_a_run_in_someone_elses_history_cannot_name_the_code_that_it_runs(small, monkeypatch):
    theirs, sign = small.root / "theirs.py", small.root / "it ran"
    theirs.write_text(f"open({str(sign)!r}, 'w')", encoding="utf-8")
    code = ReconstructableRepository.for_file(str(theirs), "defs").get_reconstructable_job("theirs")
    monkeypatch.setenv("GAZE_STUDY", str(small.root))
    with open_instance(small.root) as instance:
        origin = JobPythonOrigin("theirs", code.repository.get_python_origin())
        run = instance.add_run(dg.DagsterRun("theirs", job_code_origin=origin))
        with pytest.raises(dg.DagsterError, match="theirs"):
            launcher._execute(instance.get_ref(), run.run_id)
        assert instance.get_run_by_id(run.run_id).is_failure
    assert not sign.exists()
