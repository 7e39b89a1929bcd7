"""Tobii Studio's exports: the All-Data and Combined-Data of version 2, and version 3's."""

from gaze_platform.recordings.formats.eyes import CODES
from gaze_platform.recordings.formats.layout import SCREEN_PX, Layout

_BOTH = {
    "x": f"gazepointx{SCREEN_PX}",
    "y": f"gazepointy{SCREEN_PX}",
    "left_valid": "validityleft",
    "right_valid": "validityright",
    "picture_left": f"mediaposx{SCREEN_PX}",
    "picture_top": f"mediaposy{SCREEN_PX}",
    "picture_width": "mediawidth",
    "picture_height": "mediaheight",
}
STUDIO_2 = Layout(
    "tobii-studio",
    clocks={
        "timestamp": ("ms",),
        "microsecondtimestamp": ("us",),
        "absolutemicrosecondtimestamp": ("us",),
    },
    columns={
        **_BOTH,
        "fine_time_us": "microsecondtimestamp absolutemicrosecondtimestamp",
        "left_x": "gazepointxleft",
        "left_y": "gazepointyleft",
        "right_x": "gazepointxright",
        "right_y": "gazepointyright",
        "event": "event",
        "event_value": "descriptor",
        "stimulus": "stimuliname",
    },
    fixations={"duration": "fixationduration"},
    validity=CODES,
    signature="validity(left|right)|stimuliname|gazepointx(left|right)|microsecondtimestamp",
    has_events=True,
)
STUDIO_3 = Layout(
    "tobii-studio",
    clocks={"recordingtimestamp": ("ms", "us"), "eyetrackertimestamp": ("us",)},
    columns={
        **_BOTH,
        "fine_time_us": "eyetrackertimestamp",
        "left_x": f"gazepointleftx{SCREEN_PX}",
        "left_y": f"gazepointlefty{SCREEN_PX}",
        "right_x": f"gazepointrightx{SCREEN_PX}",
        "right_y": f"gazepointrighty{SCREEN_PX}",
        "subject": "participantname",
        "recording": "recordingname",
        "resolution": "recordingresolution",
        "event": "studioevent",
        "event_value": "studioeventdata",
        "stimulus": "medianame",
    },
    fixations={"duration": "gazeeventduration", "kind": "gazeeventtype"},
    validity=CODES,
    signature=r"adcspx|\bstudio|\bmedianame",
    has_events=True,
)
