"""The real ``gaze ui``: its sensor, its pages in Chromium, and its end."""

import json
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from urllib.request import ProxyHandler, Request, build_opener

import psutil
import pytest
from playwright.sync_api import expect

from tests.support.browser import chromium, visit
from tests.support.small_study import gaze_here

PATIENCE_S = 240


def until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.3)


@contextmanager
def serving(root):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    command = [sys.executable, "-P" if sys.version_info >= (3, 11) else "-I", "-m", "gaze_platform"]
    command += ["ui", ".", "--port", str(port)]
    with subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE, encoding="utf-8") as ui:
        try:
            address = f"http://127.0.0.1:{port}"
            assert any(address in line for line in ui.stdout)
            yield ui, address
        finally:
            ui.terminate()


def run_statuses(address):
    query = json.dumps({"query": "{runsOrError {... on Runs {results {status}}}}"}).encode()
    request = Request(f"{address}/graphql", query, {"Content-Type": "application/json"})
    with build_opener(ProxyHandler({})).open(request) as answer:
        return [run["status"] for run in json.load(answer)["data"]["runsOrError"]["results"]]


def listening(processes):
    found = set()
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            found |= {c.laddr.ip for c in process.net_connections() if c.status == "LISTEN"}
    return found


@pytest.mark.skipif(sys.platform == "win32", reason="sends Ctrl-C as a POSIX signal")
def test_a_day_in_the_lab(small):
    (small.root / "assets.py").write_text("raise SystemExit('the user\\'s own')", encoding="utf-8")
    assert gaze_here("run", small.root).exit_code == 0
    with serving(small.root) as (ui, address):
        second = gaze_here("ui", small.root)
        assert second.exit_code == 2 and "running" in second.stderr

        small.record("d", change=lambda gaze: gaze.assign(x_px=300, y_px=700))
        until(lambda: set(small.result("ground_truth").subjects) == {4})
        until(lambda: run_statuses(address) == ["SUCCESS"] * 2)

        with chromium() as browser, visit(browser, f"{address}/asset-groups", 1800, 1000) as tab:
            page = tab.page
            page.set_default_timeout(PATIENCE_S * 1000)
            page.get_by_text("quantized_gaze", exact=True).first.wait_for()
            page.get_by_role("button", name="Materialize all").click()
            page.get_by_role("dialog").get_by_role("button", name="All", exact=True).click()
            page.get_by_role("dialog").get_by_role("button", name="Launch").click()
            until(lambda: run_statuses(address) == ["SUCCESS"] * 4)

            page.goto(f"{address}/assets/session_quality?view=checks")
            page.get_by_text("frozen_position", exact=True).first.click()
            expect(page.get_by_text("d: 6000").first).to_be_visible(timeout=PATIENCE_S * 1000)

        started = psutil.Process(ui.pid).children(recursive=True)
        assert listening(started) == {"127.0.0.1"}
        ui.send_signal(signal.SIGINT)
        assert ui.wait(60) == 0
        assert not psutil.wait_procs(started, timeout=10)[1]
