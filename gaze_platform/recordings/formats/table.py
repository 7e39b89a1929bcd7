"""Any other table: a session's own files, plainly named columns, or those that the user names."""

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
