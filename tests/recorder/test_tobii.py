"""The Tobii adapter, against the fake SDK."""

import math
import sys
import time

import pytest

from gaze_platform.recorder.stream import Stream, drain
from gaze_platform.recorder.trackers import TrackerError
from gaze_platform.recorder.trackers.tobii import TobiiTracker
from tests.support import fake_tobii
from tests.support.desktop import until
from tests.support.fake_tobii import Device

A, B = (0.1, 0.1), (0.9, 0.9)


@pytest.fixture
def connect(monkeypatch):
    def connected(*devices, address=None, licenses=(), version="2.1.0"):
        sdk = fake_tobii.module(*devices, version=version)
        monkeypatch.setitem(sys.modules, "tobii_research", sdk)
        return TobiiTracker(address, list(licenses))

    return connected


def samples_of(tracker, count):
    stream = Stream(tracker)
    with stream.collecting() as samples, stream.flowing():
        until(lambda: samples.qsize() >= count, "samples")
    return drain(samples)


@pytest.mark.parametrize("version", ["1.11.0", "2.1.0"])
def test_every_sample_arrives_with_both_eyes_on_the_sdks_clock(connect, version):
    device = Device(rate_hz=1200)
    device.eyes = lambda number: (A, None) if number % 2 else (A, B)
    tracker = connect(device, version=version)
    before_s = tracker.now_s()
    samples = samples_of(tracker, 100)
    assert [one.device_time_us for one in samples[:100]] == device.taken[:100]
    assert before_s < samples[0].time_s < samples[-1].time_s < tracker.now_s()
    assert samples[60].time_s - samples[0].time_s == pytest.approx(0.05, abs=2e-6)
    assert samples[1][2:] == (*A, 1, 3.25, *B, 1, 3.25)
    assert samples[0].right_valid == 0 and math.isnan(samples[0].right_pupil_mm)
    assert device.swallowed == device.subscriptions() == []
    assert tracker.details["sdk_version"] == version


def test_without_the_sdk_the_message_names_python_3_10(monkeypatch):
    monkeypatch.setitem(sys.modules, "tobii_research", None)
    with pytest.raises(TrackerError, match=r"Python 3\.10.*--tracker mouse"):
        TobiiTracker(None, [])


def test_with_no_tracker_the_message_names_the_older_sdk(connect):
    with pytest.raises(TrackerError, match=r"4C.*1\.11\.0"):
        connect()


def test_one_of_several_trackers_is_never_guessed(connect):
    first, second = Device(), Device()
    second.address, second.serial_number = "tobii-prp://other", "other"
    with pytest.raises(TrackerError, match=r"tobii-prp://other.*tobii_address"):
        connect(first, second)
    assert connect(first, second, address=second.address).details["serial_number"] == "other"
    with pytest.raises(TrackerError, match=r"could not connect.*cable"):
        connect(first, address=second.address)


@pytest.mark.parametrize(
    ("address", "model"),
    [
        ("tet-tcp://192.0.2.7", "Tobii TX300"),
        ("tet-tcp://TX300-010101", "Tobii TX300"),
        ("tobii-prp://192.0.2.7", "Unknown"),
        ("tobii-prp://TPSP1-0101", "Tobii Pro Spectrum"),
    ],
)
def test_a_tracker_on_the_network_is_used_only_if_it_is_named(connect, address, model):
    far, near = Device(), Device()
    far.address, far.model, far.serial_number = address, model, "next door"
    with pytest.raises(TrackerError, match=r"another room's.*next door.*tobii_address"):
        connect(far)
    assert connect(far, near).details["serial_number"] == near.serial_number
    assert connect(far, near, address=address).details["address"] == address


def test_the_eyes_are_shown_as_in_a_mirror_and_only_while_that_is_asked_for(connect):
    device = Device()
    device.head = (0.75, 0.25, 0.5)  # to the subject's left, and high
    stream = Stream(connect(device))
    with stream.flowing():
        with stream.guiding():
            until(lambda: stream.eyes_now().left, "the eyes")
        assert stream.eyes_now() == ((0.125, 0.25, 0.5), (0.375, 0.25, 0.5))
        assert fake_tobii.GUIDE not in device.subscriptions()
        device.head = None
        with stream.guiding():
            assert not stream.trouble()


def test_licence_files_are_applied_and_a_refusal_names_the_file(connect, tmp_path):
    good, old = tmp_path / "good", tmp_path / "old"
    good.write_bytes(fake_tobii.GOOD_LICENSE)
    old.write_bytes(b"expired")
    assert samples_of(connect(Device(needs_license=True), licenses=[good]), 1)
    with pytest.raises(TrackerError, match=r"old \(license_expired\)"):
        connect(Device(), licenses=[good, old])
    with pytest.raises(TrackerError, match=r"absent.*tobii_licenses"):
        connect(Device(), licenses=[tmp_path / "absent"])


def test_a_failed_point_is_discarded_and_shown_again(connect):
    device, shown = Device(), []
    device.failing_points = [A]
    device.calibrating = True  # as a killed recorder leaves it
    assert connect(device).calibrate([A, B], shown.append)
    assert shown == [A, A, B]
    collected = [("collect", *A), ("discard", *A), ("collect", *A), ("collect", *B)]
    assert device.calls == ["leave", "enter", *collected, "compute", "leave"]


def test_calibration_mode_is_left_however_it_ends(connect):
    def interrupt(point):
        raise KeyboardInterrupt

    device = Device()
    device.failing_calibrations = 1
    assert not connect(device).calibrate([A], lambda point: None)
    with pytest.raises(KeyboardInterrupt):
        connect(device).calibrate([A], interrupt)
    assert not device.calibrating


def test_a_lost_connection_is_trouble_until_a_restart_succeeds(connect):
    device = Device()
    stream = Stream(connect(device))
    with stream.flowing():
        device.unplug()
        assert "connection was lost" in stream.trouble()
        stream.restart()
        assert "could not send gaze" in stream.trouble()
        device.plugged = True
        stream.restart()
        until(lambda: not stream.trouble(), "gaze")


def test_an_error_that_the_sdk_swallows_is_heard(connect, monkeypatch):
    monkeypatch.setattr(fake_tobii, "gaze_data", lambda *_: {})
    stream = Stream(connect(Device()))
    with stream.flowing():
        until(lambda: "stream_error_user_error" in stream.trouble(), "the error")


def test_an_overflow_of_the_sdks_buffer_is_counted(connect):
    device = Device(rate_hz=1200, buffer_s=0.01)
    device.eyes = lambda number: time.sleep(0.05) or (A, A)  # as a slow callback would
    stream = Stream(connect(device))
    with stream.flowing():
        until(lambda: stream.gaps, "the overflow")
