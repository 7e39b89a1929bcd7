"""The schemas of the layer scan's and the probe's tables in ``results/``."""

from gaze_platform.schemas.input_tables import QUESTION_ID
from gaze_platform.schemas.schema import Column, Schema

#: The three ways in which the probe chooses what to hide.
HIDDEN = ("attention", "gaze", "other-pictures")
_MODEL = Column("model", "text", "The model's name in study.toml")
_LAYER = Column("layer", "integer", "The network's layer, from 0")

LAYER_BITS = Schema(
    "layer_bits",
    "The gaze that one layer of a scanned model explains, on one rung",
    (
        _MODEL,
        _LAYER,
        Column("beyond", "text", "The rung: position, regions or other-questions"),
        Column("bits", "number", "As in bits.csv, for the mean of this layer's heads"),
        Column("bits_low", "number", "Lower end of its 95% interval, over images and subjects"),
        Column("bits_high", "number", "Upper end of that interval"),
        Column("shown", "boolean", "Whether bits_low is above 0.01"),
        Column("sink_share", "number", "The share of its weight on its top 5% of patches"),
    ),
)
HEAD_CORRELATIONS = Schema(
    "head_correlations",
    "How well one head of a scanned model matches gaze",
    (
        _MODEL,
        _LAYER,
        Column("head", "integer", "The head within its layer, from 0"),
        Column("correlation", "number", "Pearson's r with the blurred gaze; mean over questions"),
        Column("folds", "integer", "For how many of the five folds best-heads chose it"),
    ),
)
PROBE = Schema(
    "probe",
    "How far a model's own answer falls when a fifth of the picture is hidden, or a difference",
    (
        _MODEL,
        Column("hidden", "text", "What chose the fifth: attention, gaze or other-pictures"),
        Column("less", "text", "Empty; or the choice whose fall is subtracted, pair by pair"),
        Column("questions", "integer", "Questions with attention, an answer and gaze"),
        Column("images", "integer", "Their images; a row needs five"),
        Column("fall", "number", "The mean fall of the answer's log-probability, in nats"),
        Column("fall_low", "number", "Lower end of its 95% interval, over images"),
        Column("fall_high", "number", "Upper end of that interval"),
    ),
)
QUESTION_PROBE = Schema(
    "question_probe",
    "A model's own answer to one question, and its fall when a fifth of the picture is hidden",
    (
        _MODEL,
        QUESTION_ID,
        Column(
            "answer", "text", "Its answer on the whole picture; a classifier's is its top class"
        ),
        Column("log_probability", "number", "Of that answer on the whole picture, in nats"),
        Column("fall_attention", "number", "Its fall without the fifth where the model attends"),
        Column("fall_gaze", "number", "Its fall without the fifth where people look"),
        Column("fall_other_pictures", "number", "The same, where they look on other pictures"),
    ),
)
