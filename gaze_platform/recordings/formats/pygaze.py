"""The logs of a Tobii tracker that PyGaze, OpenSesame and PsychoPy's Tobii controllers write."""

from dataclasses import replace

from gaze_platform.recordings.formats.layout import Layout

_COLUMNS = {
    "left_x": "gazepointxleft",
    "left_y": "gazepointyleft",
    "right_x": "gazepointxright",
    "right_y": "gazepointyright",
    "message": "event",
}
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
#: Positions are in the unit of the experiment's window.
PSYCHOPY = replace(
    PYGAZE,
    format="psychopy",
    columns={**_COLUMNS, "left_valid": "validityleft", "right_valid": "validityright"},
    signature="eventrecordingmode|psychopyunits|sessionstart",
    before_message=b"\t",
    origin="center",
)
