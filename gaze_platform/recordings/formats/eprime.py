"""The gaze data files of E-Prime's extensions for Tobii, and for Tobii Pro."""

from gaze_platform.recordings.formats.eyes import CODES, FLAGS
from gaze_platform.recordings.formats.layout import Layout


def _layout(x: str, y: str, valid: str, validity: dict[str, bool]) -> Layout:
    return Layout(
        "e-prime",
        clocks={"tettime": ("ms", "us"), "rttimemicro": ("us",), "rttime": ("ms",)},
        columns={
            f"{eye}_{role}": f"{pattern}{eye}eye"
            for eye in ("left", "right")
            for role, pattern in {"x": x, "y": y, "valid": valid}.items()
        }
        | {
            "subject": "subject",
            "recording": "session",
            "trial": "trialid",
            "stimulus": "stimulus currentobject",
        },
        position_unit="fraction",
        validity=validity,
    )


EPRIME_2 = _layout("xgazepos", "ygazepos", "validity", CODES)
EPRIME_3 = _layout(
    "gazepointpositiondisplayx", "gazepointpositiondisplayy", "gazepointvalidity", FLAGS
)
