"""A stand-in for the ``tobii_research`` module, with the habits that make adapters go wrong.

Samples come late, from another thread, on a clock that is not Python's. They keep coming through
blinks, callbacks' errors are swallowed, a slow callback overflows the buffer, and a tracker
without its licence accepts a subscription and says nothing.
"""

import math
import os
import threading
import time
from types import ModuleType, SimpleNamespace

GAZE, ERRORS = "eyetracker_gaze_data", "eyetracker_stream_errors"
GUIDE = "eyetracker_user_position_guide"
OF_GUIDE = "stream_error_source_subscription_user_position_guide"
LOST = "eyetracker_notification_connection_lost"
OVERFLOW = "eyetracker_notification_stream_buffer_overflow"
SUCCESS, FAILURE = "calibration_status_success", "calibration_status_failure"
CAN_CALIBRATE = "capability_can_do_screen_based_calibration"
GOOD_LICENSE = b"\xff\xfea licence"
ERROR_NAMES = ("ConnectionFailed", "License", "InvalidOperation", "FeatureNotSupported")
errors = SimpleNamespace(**{n: type(f"EyeTracker{n}Error", (Exception,), {}) for n in ERROR_NAMES})

_LATENCY_US = 15_000
_DEVICE_ZERO_US = 776_000_000_000


def system_time_us():
    return time.perf_counter_ns() // 1000 + 777_000_000_000


def gaze_data(stamp_us, left, right):
    """One sample's 16 keys. An eye's point is None where it is lost."""
    stamps = {"system_time_stamp": stamp_us, "device_time_stamp": stamp_us - _DEVICE_ZERO_US}
    return {**stamps, **_eye("left", left), **_eye("right", right)}


def _eye(side, point):
    valid, (x, y) = int(point is not None), point or (math.nan, math.nan)
    return {
        f"{side}_gaze_point_on_display_area": (x, y),
        f"{side}_gaze_point_in_user_coordinate_system": (x * 344, y * 194, 0.0),
        f"{side}_gaze_origin_in_user_coordinate_system": (0.0, 0.0, 600.0 if valid else math.nan),
        f"{side}_pupil_diameter": 3.25 if valid else math.nan,
        **{f"{side}_{part}_validity": valid for part in ("gaze_point", "gaze_origin", "pupil")},
    }


def user_position(x, y, z):
    """The guide's four keys. Its x grows towards the subject's left."""
    return {
        **{f"{side}_user_position_validity": 1 for side in ("left", "right")},
        "left_user_position": (x + 0.125, y, z),
        "right_user_position": (x - 0.125, y, z),
    }


class Device:
    """One tracker. Tests steer it through the attributes that ``__init__`` sets first."""

    model, serial_number, firmware_version = "IS4_Large_Peripheral", "IS404-0001", "2.27"
    address = "tobii-prp://IS404-0001"

    def __init__(self, rate_hz=90, needs_license=False, buffer_s=30):
        #: A sample's number gives the left and the right eye's point, each None if it is lost.
        self.eyes = lambda number: ((0.5, 0.4), (0.5, 0.4))
        #: The middle between the eyes in the tracker's box; None if the tracker cannot tell it.
        self.head = (0.5, 0.5, 0.5)
        self.area_mm = (344.0, 194.0)
        self.silent = False
        self.plugged = True
        self.failing_points = []
        self.failing_calibrations = 0
        self.device_capabilities = (CAN_CALIBRATE,)
        self.calls, self.swallowed = [], []
        #: The device stamp of each sample taken while subscribed, delivered or not.
        self.taken = []
        self.calibrating = False
        self._rate_hz, self._licensed = rate_hz, not needs_license
        self._buffer_us = buffer_s * 1e6
        self._streams = (GAZE, GUIDE, ERRORS, LOST, OVERFLOW)
        self._callbacks, self._lock = {}, threading.RLock()
        self._flow = None

    def unplug(self):
        """Gaze does not resume until it is plugged in and subscribed to again."""
        self.plugged, self._flow = False, None
        self.notify(LOST)

    def notify(self, stream, **keys):
        self._deliver(stream, {"system_time_stamp": system_time_us(), **keys})

    def subscriptions(self):
        return [stream for stream, callbacks in self._callbacks.items() if callbacks]

    def reach(self):
        if not self.plugged:
            raise errors.ConnectionFailed("The connection to the eye tracker failed.")

    def get_gaze_output_frequency(self):
        return float(self._rate_hz)

    def get_display_area(self):
        return SimpleNamespace(width=self.area_mm[0], height=self.area_mm[1])

    def apply_licenses(self, license_key_ring):
        self.reach()
        assert all(isinstance(key, bytes) for key in license_key_ring)
        self._licensed |= GOOD_LICENSE in license_key_ring
        return tuple(
            SimpleNamespace(
                license_key=SimpleNamespace(key_string=key), validation_result="license_expired"
            )
            for key in license_key_ring
            if key != GOOD_LICENSE
        )

    def subscribe_to(self, subscription_type, callback, as_dictionary=False):
        if subscription_type not in self._streams or not callable(callback):
            raise ValueError("Invalid parameter.")
        assert as_dictionary
        self.reach()
        with self._lock:
            if callback in self._callbacks.setdefault(subscription_type, []):
                raise errors.InvalidOperation("Already subscribed.")
            self._callbacks[subscription_type].append(callback)
        if subscription_type == GUIDE and self.head is None:
            self.notify(ERRORS, error="stream_error_not_supported", source=OF_GUIDE, message="")
        if subscription_type == GAZE and self._licensed:
            self._flow = threading.Thread(target=self._run, daemon=True)
            self._flow.start()

    def unsubscribe_from(self, subscription_type, callback=None):
        with self._lock:
            listed = self._callbacks.get(subscription_type, [])
            listed[:] = [other for other in listed if callback not in (None, other)]
            if subscription_type == GAZE:
                self._flow = None
        self.reach()

    def _deliver(self, stream, content):
        with self._lock:
            for callback in self._callbacks.get(stream, []):
                try:
                    callback(content)
                except Exception as error:
                    self.swallowed.append(error)
                    if stream != ERRORS:
                        fault = {"error": "stream_error_user_error", "message": str(error)}
                        self.notify(ERRORS, source="stream_error_source_user", **fault)

    def _run(self):
        first_us, number, overflowing = system_time_us(), 0, False
        while self._flow is threading.current_thread():
            number += 1
            stamp_us = first_us + round(number * 1e6 / self._rate_hz)
            late_us = system_time_us() - stamp_us - _LATENCY_US
            if late_us > self._buffer_us:
                self.taken.append(stamp_us - _DEVICE_ZERO_US)
                if not overflowing:
                    self.notify(OVERFLOW)
                overflowing = True
                continue
            overflowing = False
            if late_us < 0:
                time.sleep(-late_us / 1e6)
            else:
                # Native code takes Python's lock anew for each callback. This lets go of it too
                # and, unlike sleep(0), keeps the processor.
                os.access("", os.F_OK)
            if not self.silent:
                self.taken.append(stamp_us - _DEVICE_ZERO_US)
                self._deliver(GAZE, gaze_data(stamp_us, *self.eyes(number)))
                if self.head and self._callbacks.get(GUIDE):
                    self._deliver(GUIDE, user_position(*self.head))


class ScreenBasedCalibration:
    def __init__(self, eyetracker):
        if CAN_CALIBRATE not in eyetracker.device_capabilities:
            raise ValueError("This tracker cannot be calibrated.")
        self._device = eyetracker

    def _call(self, name, calibrating=True):
        self._device.reach()
        if self._device.calibrating != calibrating:
            raise errors.InvalidOperation("Not possible in this mode.")
        self._device.calls.append(name)

    def enter_calibration_mode(self):
        self._call("enter", calibrating=False)
        self._device.calibrating = True

    def leave_calibration_mode(self):
        self._call("leave")
        self._device.calibrating = False

    def collect_data(self, x, y):
        self._call(("collect", x, y))
        time.sleep(0.01)
        if (x, y) in self._device.failing_points:
            self._device.failing_points.remove((x, y))
            return FAILURE
        return SUCCESS

    def discard_data(self, x, y):
        self._call(("discard", x, y))

    def compute_and_apply(self):
        self._call("compute")
        self._device.failing_calibrations -= 1
        return SimpleNamespace(status=SUCCESS if self._device.failing_calibrations < 0 else FAILURE)


def install(folder, script="", **device):
    """Write a ``tobii_research.py`` for other processes. ``script`` steers ``device``."""
    folder.mkdir(exist_ok=True)
    lines = (
        "import os, sys, time",
        f"from {__name__} import Device, module",
        f"device = Device(**{device!r})",
        script,
        "sys.modules[__name__] = module(device)",
    )
    (folder / "tobii_research.py").write_text("\n".join(lines), encoding="utf-8")
    return folder


def module(*devices, version="2.1.0"):
    """The module, for ``sys.modules["tobii_research"]``, with these trackers attached."""

    def at(address):
        for device in devices:
            if device.address == address:
                return device
        raise errors.ConnectionFailed("The connection to the eye tracker failed.")

    constants = [GAZE, GUIDE, OF_GUIDE, ERRORS, LOST, SUCCESS, FAILURE, CAN_CALIBRATE]
    constants += [] if version.startswith("1.") else [OVERFLOW]
    sdk = ModuleType("tobii_research")
    vars(sdk).update(
        {value.upper(): value for value in constants},
        **{error.__name__: error for error in vars(errors).values()},
        __version__=version,
        EyeTracker=at,
        ScreenBasedCalibration=ScreenBasedCalibration,
        find_all_eyetrackers=lambda: devices,
        get_system_time_stamp=system_time_us,
    )
    return sdk
