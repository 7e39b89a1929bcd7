"""The real ``gaze ui``: its sensor, its pages in Chromium, and its end."""

import signal
import sys
from contextlib import suppress

import psutil
import pytest
from playwright.sync_api import expect

from tests.support.browser import chromium, visit
from tests.support.desktop import until
from tests.support.served import run_statuses, serving
from tests.support.small_study import gaze_here

PATIENCE_MS = 180_000


def listening(processes):
    found = set()
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            found |= {c.laddr.ip for c in process.net_connections() if c.status == "LISTEN"}
    return found


@pytest.mark.skipif(sys.platform == "win32", reason="sends Ctrl-C as a POSIX signal")
@pytest.mark.slow
def test_a_day_in_the_lab(small):
    (small.root / "assets.py").write_text("raise SystemExit('the user\\'s own')", encoding="utf-8")
    assert gaze_here("run", small.root).exit_code == 0
    with serving(small.root) as (ui, address):
        second = gaze_here("ui", small.root)
        assert second.exit_code == 2 and "running" in second.stderr

        small.record("d", change=lambda gaze: gaze.assign(x_px=300, y_px=700))
        until(lambda: set(small.result("ground_truth").subjects) == {4}, "new tables", pause_s=0.3)
        until(lambda: run_statuses(address) == ["SUCCESS"] * 2, "the sensor's run", pause_s=1)

        with chromium() as browser, visit(browser, f"{address}/asset-groups", 1800, 1000) as tab:
            page = tab.page
            page.set_default_timeout(PATIENCE_MS)
            page.get_by_text("5 assets").first.wait_for()
            page.keyboard.press("Alt+e")  # expands the groups
            page.get_by_text("quantized_gaze", exact=True).first.wait_for()
            page.get_by_role("button", name="Materialize all").click()
            page.get_by_role("dialog").get_by_role("button", name="All", exact=True).click()
            page.get_by_role("dialog").get_by_role("button", name="Launch").click()
            until(lambda: run_statuses(address) == ["SUCCESS"] * 4, "both runs", pause_s=1)

            page.goto(f"{address}/assets/session_quality?view=checks")
            page.get_by_text("frozen_position", exact=True).first.click()
            expect(page.get_by_text("d: 6000").first).to_be_visible(timeout=PATIENCE_MS)

        started = psutil.Process(ui.pid).children(recursive=True)
        assert listening(started) == {"127.0.0.1"}
        ui.send_signal(signal.SIGINT)
        assert ui.wait(60) == 0
        assert not psutil.wait_procs(started, timeout=10)[1]
