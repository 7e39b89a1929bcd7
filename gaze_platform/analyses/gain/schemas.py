"""The gain's tables."""

from gaze_platform.schemas.input_tables import SUBJECT
from gaze_platform.schemas.result_tables import (
    AGREEING,
    ANSWER_TYPE,
    ANSWERS,
    IMAGES,
    KAPPA,
    MODEL,
    QUESTIONS,
)
from gaze_platform.schemas.schema import Column, Schema, with_interval
from gaze_platform.schemas.session_tables import CHOICE

_NAME = Column("model", "text", "A model's name, people, or largest, smallest or central")
_KIND = Column("kind", "text", "model, baseline or people")
_GAIN = (
    QUESTIONS,
    Column("iou", "number", "Its top k regions against what most other subjects looked at"),
    Column("chance", "number", "The same for k regions at random"),
    Column("prior", "number", "The same for the blind map: where people look on other images"),
    *with_interval(
        "gain", "iou, less the higher of chance and prior", "95% interval, by bootstrap over images"
    ),
    IMAGES,
    Column("better_than_blind", "boolean", "Whether gain_low is above 0; false without interval"),
)

VERDICT = Schema(
    "verdict",
    "How well a model, a baseline or a held-out person finds where people look, in one group",
    (
        _NAME,
        _KIND,
        ANSWERS,
        ANSWER_TYPE,
        *_GAIN,
        Column("gain_left_out_min", "number", "The lowest gain of the study without one subject"),
        Column("gain_left_out_max", "number", "The highest such gain"),
    ),
)
COMPARISONS = Schema(
    "comparisons",
    "A model against a later model, a baseline or people, on the questions that both have",
    (
        MODEL,
        Column("other", "text", "A model later in the alphabet, a baseline, or people"),
        Column("other_kind", "text", "model, baseline or people"),
        QUESTIONS,
        IMAGES,
        *with_interval(
            "difference",
            "The model's iou less the other's, and so its extra gain",
            "interval, 95% for all rows at once",
        ),
        Column("better", "text", "The name of the better one; empty unless the interval says so"),
    ),
)
HELD_OUT_AGREEMENT = Schema(
    "held_out_agreement",
    "One subject's regions against what more than half of the other subjects looked at",
    (SUBJECT, QUESTIONS, Column("iou", "number", "Mean IoU of the two sets"), AGREEING, KAPPA),
)
RELIABILITY = Schema(
    "reliability",
    "How far all subjects agree on which regions they look at, for one answer type",
    (
        ANSWER_TYPE,
        QUESTIONS,
        Column("subjects", "integer", "Subjects with a used trial of one of those questions"),
        Column("alpha", "number", "Krippendorff's alpha: 0 by chance, 1 for full agreement"),
    ),
)
SENSITIVITY = Schema(
    "sensitivity",
    "The overall gain with one choice changed. A variant that cannot run is one row: its reason",
    (
        *CHOICE,
        _NAME,
        _KIND,
        *_GAIN,
        Column("rank", "integer", "A model's place among the models by gain, from 1"),
        Column("same_order", "boolean", "Whether the models rank as in the study; needs two"),
        Column("reason", "text", "Why the variant cannot be run; empty if it ran"),
    ),
)
WEIGHTS = Schema("weights", "A region of a question", (Column("weight", "number", "On any scale"),))
