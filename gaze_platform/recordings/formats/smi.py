"""The samples that SMI's IDF Converter writes as text."""

from gaze_platform.recordings.formats.layout import Layout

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
