"""Gazepoint: logs of the Open Gaze API, and the exports of Gazepoint Analysis."""

from gaze_platform.recordings.formats.layout import Layout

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
