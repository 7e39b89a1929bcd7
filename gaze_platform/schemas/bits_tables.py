"""The schemas of the tables of explained gaze in ``results/``."""

from gaze_platform.schemas.input_tables import QUESTION_ID
from gaze_platform.schemas.result_tables import QUESTIONS
from gaze_platform.schemas.schema import Column, Schema

_NAME = Column("model", "text", "A model's name, or people")
_BEYOND = Column("beyond", "text", "The comparison: position, regions, edges or other-questions")
_GROUP = Column("group", "text", "all, answer_type, answers, time, or a column in [groups]")
_COUNTS = (
    QUESTIONS,
    Column("images", "integer", "Their images; a row needs five"),
    Column("subjects", "integer", "Subjects with a used trial of one of them"),
)
_BITS = (
    *_COUNTS,
    Column("bits", "number", "How much better it predicts gaze on images that the fit never saw"),
    Column("bits_low", "number", "Lower end of its 95% interval, over images and subjects"),
    Column("bits_high", "number", "Upper end of that interval"),
    Column("shown", "boolean", "Whether bits_low is above 0.01"),
    Column("deciding", "boolean", "Whether this rung decides if the model explains gaze"),
)

BITS = Schema(
    "bits",
    "The gaze that a model, a baseline or other people explain, on one rung and in one group",
    (
        Column("model", "text", "A model's name, people, or a baseline: position, regions, edges"),
        Column("kind", "text", "model, baseline or people"),
        Column("beyond", "text", "uniform, position, regions, edges or other-questions"),
        _GROUP,
        Column("value", "text", "The group's value, or all"),
        *_BITS,
        Column("share_of_people", "number", "Of their bits on these trials, if theirs are shown"),
        Column("share_low", "number", "Lower end of the share's 95% interval"),
        Column("share_high", "number", "Upper end of that interval"),
        Column("other_people", "number", "How many people's gaze predicts a trial, on average"),
        Column("shown_jointly", "boolean", "Whether shown, allowing for the number of models"),
        Column("rank", "integer", "A model's place, in the comparison that all models share"),
    ),
)
QUESTION_BITS = Schema(
    "question_bits",
    "The gaze on one question that a model or other people explain, on one rung",
    (_NAME, _BEYOND, QUESTION_ID, Column("bits", "number", "The mean over its trials")),
)
BITS_DIFFERENCES = Schema(
    "bits_differences",
    "One model's bits less another's, or its bits in one value of a group less those in another",
    (
        _NAME,
        Column("other", "text", "The other model; the same name where two values are compared"),
        _BEYOND,
        _GROUP,
        Column("value", "text", "The value on the first side, or all"),
        Column("other_value", "text", "The value on the second side, or all"),
        Column("questions", "integer", "Questions of the side that has fewer"),
        Column("images", "integer", "Images of the side that has fewer"),
        Column("subjects", "integer", "Subjects of the side that has fewer"),
        Column("difference", "number", "The first side's bits less the second's"),
        Column("difference_low", "number", "Lower end of its interval; a family holds at 95%"),
        Column("difference_high", "number", "Upper end of that interval"),
        Column("better", "text", "The model or value with more bits; empty unless that is shown"),
        Column("excess", "number", "For two values: the model's difference less that of people"),
        Column("excess_low", "number", "Lower end of its interval; a family holds at 95%"),
        Column("excess_high", "number", "Upper end of that interval"),
    ),
)
PLANNING = Schema(
    "planning",
    "What a study like this one, of one size, could show of a rung or of a gap between two models",
    (
        _NAME,
        Column("other", "text", "The other model of a gap; empty for a rung"),
        _BEYOND,
        Column(
            "goal",
            "text",
            "now; larger (up to three times the images and the subjects); or the fewest trials "
            "that would show half or a quarter of today's smallest effect, or the observed one",
        ),
        Column("images", "integer", "Images; empty if no study of a feasible size would do"),
        Column("subjects", "integer", "Subjects, each with as large a share of the images as now"),
        Column("margin_bits", "number", "Half the predicted width of the interval"),
        Column("smallest_bits", "number", "The effect that would be shown four times in five"),
        Column("better_buy", "text", "images or subjects: which it helps more to double"),
    ),
)
BITS_SENSITIVITY = Schema(
    "bits_sensitivity",
    "A model's bits with one choice changed. A variant that cannot run is one row: its reason",
    (
        Column("choice", "text", "filter, trials or regions. The rows of study change nothing"),
        Column("value", "text", "What it is changed to, such as ivt, not-wrong or grid:8x6"),
        Column("model", "text", "The model's name in study.toml"),
        _BEYOND,
        *_BITS,
        Column("reason", "text", "Why the variant cannot be run; empty if it ran"),
    ),
)
FINDINGS = Schema(
    "findings",
    "One sentence on the bits. The first is the study's verdict",
    (
        Column("topic", "text", "verdict, model, difference (of the best two), time or enough"),
        Column("model", "text", "What it is about; empty for the verdict"),
        Column("sentence", "text", "In words that claim only what is shown"),
    ),
)

BITS_TABLES = (BITS, QUESTION_BITS, BITS_DIFFERENCES, PLANNING)
