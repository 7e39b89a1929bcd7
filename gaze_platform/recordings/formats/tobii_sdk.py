"""What scripts save of Tobii's SDKs: the Pro SDK's samples, Titta's, and the Analytics SDK's."""

from gaze_platform.recordings.formats.eyes import CODES
from gaze_platform.recordings.formats.layout import Layout

_POINT = "(eye)?gazepoint(position)?ondisplayarea"

PRO_SDK = Layout(
    "tobii-pro-sdk",
    # The device's clock is the steadier, and scripts often round or convert the system's.
    clocks={
        "devicetimestamp": ("us", "ms", "s"),
        "systemtimestamp": ("us", "ms", "s"),
        "time(stamp)?([muμ]?s)?": ("us", "ms", "s"),
    },
    columns={
        f"{eye}_{role}": eye + pattern
        for eye in ("left", "right")
        for role, pattern in {
            "pair": _POINT,
            "x": f"{_POINT}[x0]",
            "y": f"{_POINT}[y1]",
            "valid": "(eye)?gazepointvalid(ity)?",
        }.items()
    }
    | {"message": "msg message events?"},
    position_unit="fraction",
    has_events=True,
)
ANALYTICS_SDK = Layout(
    "tobii-analytics-sdk",
    clocks={"time(stamp)?": ("us", "ms", "s"), "reltimestamp": ("ms",)},
    columns={
        f"{eye}_{role}": f"({eye[0]}|{eye}){pattern}"
        for eye in ("left", "right")
        for role, pattern in {
            "x": "gaze(pos|point)2dx",
            "y": "gaze(pos|point)2dy",
            "valid": "validity",
        }.items()
    },
    position_unit="fraction",
    validity=CODES,
)
