"""The schemas of the main tables that the steps on gaze keep in ``derived/``."""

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
CHOICE = (
    Column("choice", "text", "The choice of method that is changed; study changes nothing"),
    Column("value", "text", "What it is changed to, such as ivt, not-wrong or grid:8x6"),
)
VARIANT_DWELL = Schema(
    "dwell",
    "A session under one variant. The packed matrices are empty if it cannot run",
    (
        *CHOICE,
        Column("kept_ms", "array", "Each trial's kept time"),
        Column("dwell_ms", "array", "Its time on each region"),
        Column("cell_times", "array", "Its microseconds in each of 64 × 64 cells"),
    ),
)
MATRICES = Schema(
    "matrices",
    "The whole study, as packed matrices with a row for each used trial",
    (
        Column("shares", "array", "Its shares of 32 × 32 cells, in all and in each time window"),
        Column("cell_times", "array", "Its microseconds in each of 64 × 64 cells"),
    ),
)
