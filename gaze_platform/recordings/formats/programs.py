"""The tables that trackers' programs write, and any table whose columns are plainly named."""

from dataclasses import replace

from gaze_platform.recordings.formats.eyes import CODES, FLAGS
from gaze_platform.recordings.formats.layout import Layout

#: How screen pixels are marked. Columns in millimetres or on the media do not match.
_PX = "(a?dcspx|dacspx|rcspx|px)?"
_EYES = {
    f"{eye}_{axis}": f"gazepoint{eye}{axis}{_PX}" for eye in ("left", "right") for axis in "xy"
}
#: As Studio 2 names the eyes, and the logs that copy it.
_OLD_EYES = {f"{eye}_{axis}": f"gazepoint{axis}{eye}" for eye in ("left", "right") for axis in "xy"}
_GAZE = {
    "x": f"gazepointx{_PX}",
    "y": f"gazepointy{_PX}",
    "left_valid": "validityleft",
    "right_valid": "validityright",
}

#: Tobii Pro Lab's, with or without units in its headers.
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
#: Tobii Studio 2's All-Data and Combined-Data.
STUDIO_2 = Layout(
    "tobii-studio",
    clocks={
        "timestamp": ("ms",),
        "microsecondtimestamp": ("us",),
        "absolutemicrosecondtimestamp": ("us",),
    },
    columns={
        **_STUDIO,
        **_OLD_EYES,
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
_UNIT = "([muμn]?s|secs?|seconds)?"
_POSITION = {
    "x": "xpx (gaze)?x(px)?",
    "y": "ypx (gaze)?y(px)?",
    "subject": "subject",
    "question_id": "questionid",
    "stimulus": "stimulus",
    "trial": "trial",
}

SAMPLES = Layout("table", {f"time(stamp)?{_UNIT}": ()}, _POSITION, position_unit=None, origin="")
FIXATIONS = Layout(
    "table",
    {f"start{_UNIT}": ()},
    {**_POSITION, "end": f"end{_UNIT}"},
    position_unit=None,
    origin="",
    signature=rf"\bend{_UNIT}\b",
)


_COLUMNS = {**_OLD_EYES, "message": "event"}
#: The log of a Tobii tracker that PyGaze and OpenSesame write.
PYGAZE = Layout(
    "pygaze",
    clocks={"timestamp": ("ms",)},
    # Its versions give the validity codes opposite meanings, and all write a lost eye as -1.
    columns={**_COLUMNS, "sample_mark": "validityleft"},
    signature="pygaze|pupilvalidityleft|validityright gazepointx gazepointy event$",
    has_events=True,
    # A calibration's report can come between the samples.
    remarks=rb'(?m)^ *"?[A-Za-z][^\r\n]*',
    origin="",
)
#: That of PsychoPy's Tobii controllers. Positions are in the unit of the experiment's window.
PSYCHOPY = replace(
    PYGAZE,
    format="psychopy",
    columns={**_COLUMNS, "left_valid": "validityleft", "right_valid": "validityright"},
    signature="eventrecordingmode|psychopyunits|sessionstart",
    before_message=b"\t",
    origin="center",
)


def _eprime(x: str, y: str, valid: str, validity: dict[str, bool]) -> Layout:
    """The gaze data of E-Prime's extensions for Tobii, and for Tobii Pro."""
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


EPRIME_2 = _eprime("xgazepos", "ygazepos", "validity", CODES)
EPRIME_3 = _eprime(
    "gazepointpositiondisplayx", "gazepointpositiondisplayy", "gazepointvalidity", FLAGS
)


#: Logs of the Open Gaze API, and the exports of Gazepoint Analysis.
GAZEPOINT = Layout(
    "gazepoint",
    # Analysis puts the date into the name: TIME(2021/07/13 09:21:09.801).
    clocks={"time[0-9]*": ("s",)},
    columns={
        "x": "bpogx",
        "y": "bpogy",
        "valid": "bpogv",
        "left_x": "lpogx",
        "left_y": "lpogy",
        "left_valid": "lpogv",
        "right_x": "rpogx",
        "right_y": "rpogy",
        "right_valid": "rpogv",
        "stimulus": "medianame",
        "message": "user",
    },
    position_unit="fraction",
    fixations={"x": "fpogx", "y": "fpogy", "valid": "fpogv", "start": "fpogs", "duration": "fpogd"},
    duration_unit="s",
    timed_at_end=True,
)


#: The samples that SMI's IDF Converter writes as text.
SMI = Layout(
    "smi",
    clocks={"time": ("us", "ms")},
    columns={
        **{axis: f"bpor{axis}px" for axis in "xy"},
        **{f"{eye}_{axis}": f"{eye[0]}por{axis}px" for eye in ("left", "right") for axis in "xy"},
        "trial": "trial",
        "stimulus": "stimulus",
    },
    position_unit=None,  # the columns' names give it
    signature=r"\btype trial .*\b[blr]porx",
    has_events=True,
    before_message=b'\t"?MSG"?\t"?[0-9]*"?\t(?:"?# Message: )?',
)

#: Layouts are tried in this order. Of two that share columns, the one with a signature comes first.
PROGRAMS = (
    *(STUDIO_3, PRO_LAB, PSYCHOPY, PYGAZE, STUDIO_2, PRO_SDK),
    *(ANALYTICS_SDK, EPRIME_2, EPRIME_3, GAZEPOINT),
)
#: These come last. They assume no unit, so they also suit positions that the user names.
ANY_UNIT = (SMI, SAMPLES, FIXATIONS)
