"""The Tobii adapter in its own process, on the fake SDK."""

import multiprocessing
import sys
import time

import numpy as np
import pytest

from gaze_platform.recorder.launch import open_tracker
from gaze_platform.recorder.stage import Left, Stage
from gaze_platform.recorder.stream import Stream, drain
from gaze_platform.recorder.trackers import TrackerError, isolated
from gaze_platform.settings.recorder import Recorder
from tests.support import fake_tobii
from tests.support.desktop import until

A, B = (0.1, 0.1), (0.9, 0.9)


@pytest.fixture
def connect(tmp_path, monkeypatch):
    before = set(multiprocessing.active_children())

    def connected(script="", settings=None, **device):
        monkeypatch.syspath_prepend(fake_tobii.install(tmp_path, script, **device))
        return Stream(open_tracker("tobii", Recorder(**settings or {}), Stage(print)))

    yield connected
    assert until(lambda: set(multiprocessing.active_children()) <= before, "the process to end")


def test_no_sample_is_lost_while_this_process_runs_no_other_thread(connect):
    stream, usual_s = connect(rate_hz=1200, buffer_s=1), sys.getswitchinterval()
    with stream.collecting() as samples, stream.flowing():
        sys.setswitchinterval(10)
        try:
            end = time.perf_counter() + 1.5
            while time.perf_counter() < end:
                pass
        finally:
            sys.setswitchinterval(usual_s)
        until(lambda: samples.qsize() > 2000, "the samples")
        before_us, now_s = fake_tobii.system_time_us(), stream.tracker.now_s()
        assert before_us / 1e6 - 0.002 < now_s < fake_tobii.system_time_us() / 1e6 + 0.002
    assert set(np.diff([sample.device_time_us for sample in drain(samples)])) == {833, 834}
    assert stream.gaps == 0 and stream.tracker.details["rate_hz"] == 1200


def test_a_calibration_shows_its_points_here_and_is_left_when_the_subject_leaves(connect, tmp_path):
    def leave(point):
        raise Left

    mode, shown = tmp_path / "mode", []
    stream = connect(
        f"device.failing_points = [{A}]\nimport atexit, pathlib\n"
        f"atexit.register(lambda: pathlib.Path({str(mode)!r}).write_text(device.calls[-1]))"
    )
    with pytest.raises(Left), stream.flowing():
        with stream.guiding():
            assert until(lambda: stream.eyes_now().left, "the eyes") == (0.375, 0.5, 0.5)
        assert stream.tracker.calibrate([A, B], shown.append) is True
        stream.tracker.calibrate([A], leave)
    assert shown == [A, A, B] and mode.read_bytes() == b"leave"


def test_a_refusal_to_connect_keeps_its_words(connect):
    with pytest.raises(TrackerError, match=r"could not connect.*cable"):
        connect(settings={"tobii_address": "tobii-prp://absent"})


def test_a_crash_of_the_driver_is_trouble_until_a_restart(connect, tmp_path):
    stream = connect("device.eyes = lambda number: os._exit(1)")
    with stream.flowing():
        until(lambda: "crashed" in stream.trouble(), "the crash")
        with pytest.raises(TrackerError, match="crashed"):
            stream.tracker.calibrate([A], print)
        fake_tobii.install(tmp_path)
        stream.restart()
        until(lambda: not stream.trouble(), "gaze")


def test_a_driver_that_hangs_is_ended(connect, monkeypatch):
    stream = connect("device.subscribe_to = lambda *_, **__: time.sleep(600)")
    monkeypatch.setattr(isolated, "_PATIENCE_S", 0.1)
    monkeypatch.setattr(isolated, "_EXIT_S", 0.1)
    with pytest.raises(TrackerError, match="does not respond"), stream.flowing():
        pass
