"""The tables of Tobii's programs: Pro Lab, Studio 2 and 3, and what scripts save of its SDKs."""

from gaze_platform.recordings.formats.eyes import CODES
from gaze_platform.recordings.formats.layout import Layout

#: How screen pixels are marked. Columns in millimetres or on the media do not match.
_PX = "(a?dcspx|dacspx|rcspx|px)?"
_EYES = {
    f"{eye}_{axis}": f"gazepoint{eye}{axis}{_PX}" for eye in ("left", "right") for axis in "xy"
}
#: As Studio 2 names the eyes, and the logs that copy it.
OLD_EYES = {f"{eye}_{axis}": f"gazepoint{axis}{eye}" for eye in ("left", "right") for axis in "xy"}
_GAZE = {
    "x": f"gazepointx{_PX}",
    "y": f"gazepointy{_PX}",
    "left_valid": "validityleft",
    "right_valid": "validityright",
}

#: With or without units in its headers.
PRO_LAB = Layout(
    "tobii-pro-lab",
    # The export dialog chooses between milliseconds and microseconds.
    clocks={
        "recordingtimestamp([muμ]?s)?": ("ms", "us"),
        "computertimestamp([muμ]?s)?": ("ms", "us"),
        "eyetrackertimestamp([muμ]?s)?": ("us", "ms"),
    },
    columns={
        "fine_time_us": "eyetrackertimestamp([uμ]?s)?",
        **_GAZE,
        **_EYES,
        "sensor": "sensor",
        "subject": "participantname",
        "recording": "recordingname",
        "screen_width": "recordingresolutionwidth(px)?",
        "screen_height": "recordingresolutionheight(px)?",
        "event": "event",
        "event_value": "eventvalue",
        "stimulus": "presentedstimulusname presentedmedianame",
        "media": "presentedmedianame",
        "picture_left": f"presentedmediapositionx{_PX}",
        "picture_top": f"presentedmediapositiony{_PX}",
        "picture_width": "presentedmediawidth(px)?",
        "picture_height": "presentedmediaheight(px)?",
        **{
            f"{test}_{figure}_{unit}": f"average{test}{pattern}{ending}"
            for test in ("validation", "calibration")
            for figure, pattern in {"accuracy": "accuracy", "precision": "precisionrms"}.items()
            # A degree sign is punctuation, so that nothing is left of it.
            for unit, ending in {"deg": "(deg|degrees)?", "px": "(px|pixels)"}.items()
        },
    },
    fixations={
        "x": f"fixationpointx{_PX}",
        "y": f"fixationpointy{_PX}",
        "duration": "(gaze|eyemovement)eventduration(ms)?",
        "kind": "eyemovementtype",
    },
    validity=CODES,
    has_events=True,
)


_STUDIO = {
    **_GAZE,
    "picture_left": f"mediaposx{_PX}",
    "picture_top": f"mediaposy{_PX}",
    "picture_width": "mediawidth",
    "picture_height": "mediaheight",
}
#: Its All-Data and Combined-Data.
STUDIO_2 = Layout(
    "tobii-studio",
    clocks={
        "timestamp": ("ms",),
        "microsecondtimestamp": ("us",),
        "absolutemicrosecondtimestamp": ("us",),
    },
    columns={
        **_STUDIO,
        **OLD_EYES,
        "fine_time_us": "microsecondtimestamp absolutemicrosecondtimestamp",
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
        **_STUDIO,
        **_EYES,
        "fine_time_us": "eyetrackertimestamp",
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


_POINT = "(eye)?gazepoint(position)?ondisplayarea"

#: The Pro SDK's samples, and Titta's.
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
