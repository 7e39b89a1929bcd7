"""The adapter and the fake against the real ``tobii_research``, which exists for Python 3.10 only.

The SDK is only imported: no tracker is searched for or opened.
"""

import ast
import inspect
import os
import sys

import pytest

from gaze_platform.recorder.trackers import tobii as adapter
from tests.support import fake_tobii

TREE = ast.parse(inspect.getsource(adapter))
#: What the adapter takes attributes of, besides the SDK's objects.
OTHERS = {"self", "listener", "math", "sys", "sys.version_info", "self._subscribed", "callbacks"}
OTHERS |= {"path", "error", "files", "name", "type(error)", "re"}


@pytest.fixture(scope="module")
def sdk():
    if os.environ.get("CI") and sys.version_info[:2] == (3, 10):
        return __import__("tobii_research")
    return pytest.importorskip("tobii_research", reason="needs Python 3.10 and the tobii extra")


@pytest.fixture(scope="module")
def owners(sdk):
    """The adapter's expressions, each with the SDK's classes that it can stand for."""
    return {
        "self._sdk": [sdk],
        "sdk": [sdk],
        "self._device": [sdk.EyeTracker],
        "area": [sdk.DisplayArea],
        "calibration": [sdk.ScreenBasedCalibration],
        "result": [sdk.CalibrationResult],
        "one": [sdk.EyeTracker, sdk.FailedLicense],
        "one.license_key": [sdk.LicenseKey],
    }


def test_each_name_that_the_adapter_uses_exists(sdk, owners):
    nodes = (node for node in ast.walk(TREE) if isinstance(node, ast.Attribute))
    used = {(ast.unparse(node.value), node.attr) for node in nodes}
    assert {owner for owner, _ in used} - OTHERS == set(owners)
    absent = {
        name
        for owner, name in used
        if owner in owners and not any(hasattr(real, name) for real in owners[owner])
    }
    older = sdk.__version__.startswith("1.")
    assert absent == ({"EYETRACKER_NOTIFICATION_STREAM_BUFFER_OVERFLOW"} if older else set())


def test_each_call_fits_the_real_signature(sdk, owners):
    checked = set()
    for call in ast.walk(TREE):
        if isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute):
            for real in owners.get(ast.unparse(call.func.value), []):
                # The only arguments that the adapter unpacks are a point's x and y.
                count = sum(2 if isinstance(one, ast.Starred) else 1 for one in call.args)
                arguments = [None] * (count + (real is not sdk))
                keywords = {keyword.arg: None for keyword in call.keywords}
                inspect.signature(getattr(real, call.func.attr)).bind(*arguments, **keywords)
                checked.add(call.func.attr)
    assert checked >= {"EyeTracker", "apply_licenses", "subscribe_to", "collect_data"}


def test_the_adapter_reads_a_sample_as_the_sdk_does(sdk):
    data = fake_tobii.gaze_data(777_000_123_456, (0.1, 0.2), (0.3, 0.4))
    data["right_pupil_diameter"] = 4.5
    for eye in ("left", "right"):  # only 1.11 has these
        data[f"{eye}_gaze_origin_in_trackbox_coordinate_system"] = (0.5, 0.5, 0.5)
    real, ours = sdk.GazeData(data), adapter._sample(data)
    expected = [real.system_time_stamp / 1e6, real.device_time_stamp]
    for eye in (real.left_eye, real.right_eye):
        point = eye.gaze_point
        expected += [*point.position_on_display_area, point.validity, eye.pupil.diameter]
    assert list(ours) == expected


def test_the_adapter_reads_the_eyes_place_as_the_sdk_does(sdk):
    data = fake_tobii.user_position(0.25, 0.4, 0.7)
    real = sdk.UserPositionGuide(data)
    places = (real.left_eye.user_position, real.right_eye.user_position)
    assert adapter._eyes(data) == tuple((1 - x, y, z) for x, y, z in places)


def test_the_adapter_reads_the_keys_of_a_stream_error(sdk):
    subscripts = (node for node in ast.walk(TREE) if isinstance(node, ast.Subscript))
    keys = {node.slice.value for node in subscripts if ast.unparse(node.value) == "fault"}
    real = sdk.StreamErrorData(dict.fromkeys({*keys, "system_time_stamp", "source"}, "given"))
    assert {key: getattr(real, key) for key in keys} == dict.fromkeys(
        ("error", "message", "source"), "given"
    )


def test_the_adapter_knows_each_of_the_sdks_errors_by_its_name(sdk):
    classes = [one for one in vars(sdk).values() if inspect.isclass(one)]
    errors = [one.__name__ for one in classes if issubclass(one, Exception)]
    assert len(errors) >= 9 and all(name.startswith("EyeTracker") for name in errors)


def test_the_fake_has_the_real_names_and_constants(sdk):
    fake = vars(fake_tobii.module(version=sdk.__version__))
    assert not [name for name in fake if not hasattr(sdk, name)]
    constants = {name: value for name, value in fake.items() if name.isupper()}
    assert constants == {name: getattr(sdk, name) for name in constants}
