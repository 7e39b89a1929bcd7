"""Tobii trackers, through ``tobii-research`` 1.11 or 2."""

import math
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from gaze_platform.errors import list_first
from gaze_platform.recorder.screens import Eye, Eyes, Point
from gaze_platform.recorder.trackers import Listener, Sample, TrackerError

_ADVICE = "Check the tracker's cable and its licence (recorder.tobii_licenses in study.toml)."
_NO_HARDWARE = "To try the study without a tracker, add --tracker mouse."


def import_sdk() -> Any:
    """The SDK's module. Importing it looks for no tracker."""
    try:
        import tobii_research
    except (ImportError, OSError) as error:
        raise TrackerError(
            f"The Tobii SDK cannot be loaded ({error}). It needs Python 3.10, and this is "
            f"{sys.version_info.major}.{sys.version_info.minor}. Install Gaze Platform under "
            f"Python 3.10 with its tobii extra. {_NO_HARDWARE}"
        ) from error
    return tobii_research


class TobiiTracker:
    """The tracker at ``address``, or else the only one that is plugged into this computer."""

    source = "tobii"

    def __init__(self, address: str | None, licenses: list[Path]) -> None:
        self._sdk = import_sdk()
        self._licenses = licenses
        self._subscribed: list[str] = []
        self._listener: Listener | None = None
        with self._calling("connect"):
            self._device = self._sdk.EyeTracker(address) if address else self._find()
            self._apply_licenses()
            area = self._device.get_display_area()
            self.details: dict[str, Any] = {
                "model": self._device.model,
                "serial_number": self._device.serial_number,
                "address": self._device.address,
                "firmware_version": self._device.firmware_version,
                "sdk_version": self._sdk.__version__,
                "rate_hz": self._device.get_gaze_output_frequency(),
                "display_width_mm": area.width,
                "display_height_mm": area.height,
            }
        capability = self._sdk.CAPABILITY_CAN_DO_SCREEN_BASED_CALIBRATION
        self.can_calibrate = capability in self._device.device_capabilities

    def now_s(self) -> float:
        return self._sdk.get_system_time_stamp() / 1e6

    def start(self, listener: Listener) -> None:
        sdk, self._listener = self._sdk, listener

        def refused(fault: dict[str, str]) -> None:
            if fault["source"] != sdk.STREAM_ERROR_SOURCE_SUBSCRIPTION_USER_POSITION_GUIDE:
                listener.failed(f"{fault['error']}: {fault['message']}")

        callbacks = {
            sdk.EYETRACKER_STREAM_ERRORS: refused,
            sdk.EYETRACKER_NOTIFICATION_CONNECTION_LOST: lambda _: listener.failed(
                "the connection was lost"
            ),
        }
        if hasattr(sdk, "EYETRACKER_NOTIFICATION_STREAM_BUFFER_OVERFLOW"):  # not in 1.11
            overflow = sdk.EYETRACKER_NOTIFICATION_STREAM_BUFFER_OVERFLOW
            callbacks[overflow] = lambda _: listener.dropped()
        # Subscribe to gaze last, so that the error stream can report it if that is refused.
        callbacks[sdk.EYETRACKER_GAZE_DATA] = lambda gaze: listener.sample(_sample(gaze))
        with self._calling("send gaze"):
            self._apply_licenses()  # again, as the tracker may have been unplugged
            for stream, callback in callbacks.items():
                self._subscribed.append(stream)
                self._device.subscribe_to(stream, callback, as_dictionary=True)

    def stop(self) -> None:
        while self._subscribed:
            with suppress(TrackerError), self._calling("stop"):
                self._device.unsubscribe_from(self._subscribed.pop())

    def guide(self, wanted: bool) -> None:
        stream, listener = self._sdk.EYETRACKER_USER_POSITION_GUIDE, self._listener
        with self._calling("show the eyes' place"):
            if wanted and listener:
                self._subscribed.append(stream)
                self._device.subscribe_to(
                    stream, lambda guide: listener.positioned(_eyes(guide)), as_dictionary=True
                )
            elif stream in self._subscribed:
                self._subscribed.remove(stream)
                self._device.unsubscribe_from(stream)

    def calibrate(self, points: Iterable[Point], look_at: Callable[[Point], None]) -> bool:
        with self._calling("calibrate"):
            calibration = self._sdk.ScreenBasedCalibration(self._device)
            with suppress(self._sdk.EyeTrackerInvalidOperationError):
                calibration.leave_calibration_mode()  # a killed recorder may have left it on
            calibration.enter_calibration_mode()
            try:
                for point in points:
                    self._collect(calibration, point, look_at)
                result = calibration.compute_and_apply()
                return result.status == self._sdk.CALIBRATION_STATUS_SUCCESS
            finally:
                calibration.leave_calibration_mode()

    def _collect(self, calibration: Any, point: Point, look_at: Callable[[Point], None]) -> None:
        """Try a point twice. If it still fails, the validation shows what that cost."""
        for _ in range(2):
            look_at(point)
            if calibration.collect_data(*point) == self._sdk.CALIBRATION_STATUS_SUCCESS:
                return
            calibration.discard_data(*point)

    def _find(self) -> Any:
        found = self._sdk.find_all_eyetrackers()
        if not found:
            raise TrackerError(
                "No Tobii tracker was found. Check its cable, and that Tobii's own program sees "
                "it. A discontinued model such as the 4C may need the older SDK: "
                f"pip install tobii-research==1.11.0. {_NO_HARDWARE}"
            )
        local = [one for one in found if not is_networked(one.address, one.model)]
        if len(local) == 1:
            return local[0]
        names = sorted(f"{one.address} ({one.model}, {one.serial_number})" for one in found)
        doubt = (
            "Several Tobii trackers were found"
            if local
            else "No Tobii tracker is plugged in, and one on the network may be another room's"
        )
        raise TrackerError(
            f"{doubt}: {list_first(names)}. Compare the serial number with your tracker's label, "
            "and give its address as recorder.tobii_address in study.toml."
        )

    def _apply_licenses(self) -> None:
        try:
            files = {path.read_bytes(): path for path in self._licenses}
        except OSError as error:
            raise TrackerError(
                f"{error.filename}: {error.strerror}. "
                "Correct recorder.tobii_licenses in study.toml."
            ) from error
        # The SDK does not raise for a bad licence: it returns those that failed.
        if files and (failed := self._device.apply_licenses(list(files))):
            faults = (
                f"{files.get(one.license_key.key_string, 'a licence')} ({one.validation_result})"
                for one in failed
            )
            raise TrackerError(
                f"Tracker {self._device.serial_number} refused {list_first(faults)}. Name the "
                "licence that Tobii issued for it in recorder.tobii_licenses."
            )

    @contextmanager
    def _calling(self, purpose: str) -> Iterator[None]:
        """The SDK's errors have no common base, and their list differs between its versions."""
        try:
            yield
        except Exception as error:
            name = type(error).__name__
            if not (name.startswith("EyeTracker") or isinstance(error, ValueError)):
                raise
            raise TrackerError(
                f"The tracker could not {purpose} ({name}: {error}). {_ADVICE}"
            ) from error


def is_networked(address: str, model: str) -> bool:
    """Whether a tracker may stand in another room.

    One on USB has an address that ends in its serial number. So has the Spectrum under SDK 2,
    which reaches it over Ethernet through a local service.
    """
    return not re.fullmatch(r"tobii-(prp|ttp)://[\w-]+/?", address) or "Spectrum" in model


def _eyes(guide: dict[str, Any]) -> Eyes:
    def mirrored(side: str) -> Eye | None:
        x, y, z = guide[f"{side}_user_position"]  # x grows towards the subject's left
        is_seen = guide[f"{side}_user_position_validity"] and math.isfinite(x + y + z)
        return (1 - x, y, z) if is_seen else None

    return Eyes(mirrored("left"), mirrored("right"))


def _sample(gaze: dict[str, Any]) -> Sample:
    def eye(side: str) -> tuple[float, float, int, float]:
        x, y = gaze[f"{side}_gaze_point_on_display_area"]
        pupil_mm = gaze[f"{side}_pupil_diameter"] if gaze[f"{side}_pupil_validity"] else math.nan
        return x, y, gaze[f"{side}_gaze_point_validity"], pupil_mm

    time_s = gaze["system_time_stamp"] / 1e6
    return Sample(time_s, gaze["device_time_stamp"], *eye("left"), *eye("right"))
