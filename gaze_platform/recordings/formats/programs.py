"""The tables of the other programs, and any table whose columns are plainly named."""

from dataclasses import replace

from gaze_platform.recordings.formats import tobii
from gaze_platform.recordings.formats.eyes import CODES, FLAGS
from gaze_platform.recordings.formats.layout import Layout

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


_COLUMNS = {**tobii.OLD_EYES, "message": "event"}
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
    *(tobii.STUDIO_3, tobii.PRO_LAB, PSYCHOPY, PYGAZE, tobii.STUDIO_2, tobii.PRO_SDK),
    *(tobii.ANALYTICS_SDK, EPRIME_2, EPRIME_3, GAZEPOINT),
)
#: These come last. They assume no unit, so they also suit positions that the user names.
ANY_UNIT = (SMI, SAMPLES, FIXATIONS)
