"""An installed ``gaze``, in a folder whose own files have the names of our packages."""

import os
import subprocess

import pytest

from tests.support.desktop import Recorder, desktop, until
from tests.support.served import run_statuses, serving
from tests.support.small_study import read_result


@pytest.mark.installed
def test_demo_record_and_ui(tmp_path):
    gaze, study = os.environ["GAZE_INSTALLED"], tmp_path / "demo-study"
    for name in ("assets", "resources", "sensors", "expectations"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit(9)", encoding="utf-8")
    subprocess.run([gaze, "demo"], cwd=tmp_path, check=True)
    assert read_result(study, "training", "mcan").accuracy.iloc[-1] >= 0.65
    assert read_result(study, "sessions").source.tolist() == ["simulated"] * 18
    assert read_result(study, "checks").query("not passed").empty
    assert (study / "results" / "report.html").stat().st_size < 15e6

    command = [gaze, "record", study, "--subject", "new", "--tracker", "simulated"]
    with desktop() as display:
        environment = os.environ | {"DISPLAY": display}
        with subprocess.Popen(command, cwd=tmp_path, env=environment) as process:
            try:
                window = Recorder(process, display)
                window.xdotool("mousemove", 20, 20)
                window.go_on("Before you begin", "Your task", "Calibration", "Accuracy")
                window.sees("Answer 1 of")
                window.enter("yes")
                window.sees("Answer 2 of")
            finally:
                process.kill()

    with serving(study, [gaze]) as (_, address):
        until(lambda: "new" in set(read_result(study, "trials").subject), "the sensor", pause_s=1)
        until(lambda: run_statuses(address) == ["SUCCESS"] * 2, "its run", pause_s=1)
