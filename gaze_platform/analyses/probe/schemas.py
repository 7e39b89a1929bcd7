"""The probe's tables."""

from gaze_platform.schemas.input_tables import QUESTION_ID
from gaze_platform.schemas.result_tables import IMAGES, MODEL
from gaze_platform.schemas.schema import Column, Schema, with_interval

#: The three ways in which the probe chooses what to hide.
HIDDEN = ("attention", "gaze", "other-pictures")

PROBE = Schema(
    "probe",
    "How far a model's own answer falls when a fifth of the picture is hidden, or a difference",
    (
        MODEL,
        Column("hidden", "text", "What chose the fifth: attention, gaze or other-pictures"),
        Column("less", "text", "Empty; or the choice whose fall is subtracted, pair by pair"),
        Column("questions", "integer", "Questions with attention, an answer and gaze"),
        IMAGES,
        *with_interval(
            "fall",
            "The mean fall of the answer's log-probability, in nats",
            "95% interval, over images",
        ),
    ),
)
QUESTION_PROBE = Schema(
    "question_probe",
    "A model's own answer to one question, and its fall when a fifth of the picture is hidden",
    (
        MODEL,
        QUESTION_ID,
        Column("answer", "text", "On the whole picture; a classifier's is its top class"),
        Column("log_probability", "number", "Of that answer on the whole picture, in nats"),
        Column("fall_attention", "number", "Its fall without the fifth where the model attends"),
        Column("fall_gaze", "number", "Its fall without the fifth where people look"),
        Column("fall_other_pictures", "number", "The same, where they look on other pictures"),
    ),
)
