"""The schemas of the main table that each step of a session keeps in ``derived/``."""

from gaze_platform.schemas.input_tables import GAZE
from gaze_platform.schemas.schema import Column, Schema

_TRIAL = Column("trial", "integer", "The trial's number in its session, from 1")
_DURATION = Column("duration_ms", "number", "A fixation's length, or the file's median interval")

SAMPLES = Schema("samples", "One sample or fixation, in time order", (*GAZE.columns, _DURATION))
KEPT = Schema(
    "kept",
    "One sample that is on the picture and passed the filter",
    (
        _TRIAL,
        GAZE.columns[0],
        _DURATION,
        Column("x_rel", "number", "From 0 at the picture's left edge to 1 at its right"),
        Column("y_rel", "number", "From 0 at the picture's top to 1 at its bottom"),
    ),
)
DWELL = Schema(
    "dwell",
    "The time that one patch of a trial's samples gave to one region",
    (
        _TRIAL,
        Column("patch", "integer", "Samples of a trial that went to the same regions"),
        Column("region", "integer", "The region's number in its image, from 0"),
        Column("samples", "integer", "The patch's samples"),
        Column("dwell_ms", "number", "Their time"),
    ),
)
