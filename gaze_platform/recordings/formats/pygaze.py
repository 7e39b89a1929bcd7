"""PyGaze's log of a Tobii tracker, which OpenSesame writes too."""

from gaze_platform.recordings.formats.layout import Layout

PYGAZE = Layout(
    "pygaze",
    clocks={"timestamp": ("ms",)},
    # Its versions give the validity codes opposite meanings, and all write a lost eye as -1.
    columns={
        "left_x": "gazepointxleft",
        "left_y": "gazepointyleft",
        "right_x": "gazepointxright",
        "right_y": "gazepointyright",
        "message": "event",
    },
    signature="pygaze|pupilvalidityleft|validityright gazepointx gazepointy event$",
    has_events=True,
    # A calibration's report can come between the samples.
    remarks=rb'(?m)^"?[A-Za-z][^\r\n]*',
)
