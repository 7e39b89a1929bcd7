"""The tables and the metadata of explained gaze."""

from typing import TypedDict

from gaze_platform.schemas.input_tables import IMAGE_ID, QUESTION_ID
from gaze_platform.schemas.result_tables import IMAGES, MODEL, QUESTIONS
from gaze_platform.schemas.schema import Column, Schema, with_interval
from gaze_platform.schemas.session_tables import CHOICE

_NAME = Column("model", "text", "A model's name, or people")
BEYOND = Column("beyond", "text", "The comparison: position, regions, edges or other-questions")
_REASON = Column("reason", "text", "Why the variant cannot be run; empty if it ran")
_GROUP = Column("group", "text", "all, answer_type, answers, time, or a column in [groups]")
ESTIMATE = (
    *with_interval("bits", "How much better it predicts gaze on other images", "95% interval"),
    Column("shown", "boolean", "Whether bits_low is above 0.01"),
)
_BITS = (
    QUESTIONS,
    IMAGES,
    Column("subjects", "integer", "Subjects with a used trial of one of them"),
    *ESTIMATE,
    Column("deciding", "boolean", "Whether this comparison decides if the model explains gaze"),
)

BITS = Schema(
    "bits",
    "The gaze that a model, a baseline or other people explain, in one comparison and group",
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
    "The gaze on one question that a model or other people explain, in one comparison",
    (_NAME, BEYOND, QUESTION_ID, Column("bits", "number", "The mean over its trials")),
)
BITS_DIFFERENCES = Schema(
    "bits_differences",
    "One model's bits less another's, or its bits in one value of a group less those in another",
    (
        _NAME,
        Column("other", "text", "The other model; the same name where two values are compared"),
        BEYOND,
        _GROUP,
        Column("value", "text", "The value on the first side, or all"),
        Column("other_value", "text", "The value on the second side, or all"),
        Column("questions", "integer", "Questions of the side that has fewer"),
        Column("images", "integer", "Images of the side that has fewer"),
        Column("subjects", "integer", "Subjects of the side that has fewer"),
        *with_interval(
            "difference",
            "The first side's bits less the second's",
            "interval; a family holds at 95%",
        ),
        Column("better", "text", "The model or value with more bits; empty unless that is shown"),
        *with_interval(
            "excess",
            "For two values: the model's difference less that of people",
            "interval; a family holds at 95%",
        ),
    ),
)
GROUP_DIFFERENCES = Schema(
    "group_differences",
    "Whether two groups of people look at different places",
    (
        Column("group", "text", "A column in [groups] that has one value for each subject"),
        Column("value", "text", "One group's value"),
        Column("other_value", "text", "The other's, or the rest"),
        Column("same", "text", "question; or image, if the groups had different questions"),
        IMAGES,
        Column("subjects", "integer", "Of both groups"),
        Column("bits", "number", "How much better a person's own group predicts them"),
        Column("p_value", "number", "The share of random splits of the subjects that do as well"),
        Column("shown", "boolean", "Whether it is 0.05 or less, allowing for the number of pairs"),
    ),
)
PLANNING = Schema(
    "planning",
    "What a study like this one, of one size, could show of a model or of a gap between two",
    (
        _NAME,
        Column("other", "text", "The other model of a gap; else empty"),
        BEYOND,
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
        *CHOICE,
        MODEL,
        BEYOND,
        *_BITS,
        _REASON,
    ),
)
FINDINGS = Schema(
    "findings",
    "One sentence on the bits. The first is the study's verdict",
    (
        Column(
            "topic", "text", "verdict, model, difference (of the best two), time, groups or enough"
        ),
        Column("model", "text", "What it is about; empty for the verdict"),
        Column("sentence", "text", "In words that claim only what is shown"),
    ),
)

#: A bundle has this file, since it may lack the pictures and holds its JPEG files compressed anew.
BUNDLED_EDGES = "bundled-edges.json"

# These stay in derived/.
_MAP = Column("map", "array", "A value for each of 32 × 32 cells")
BASELINE_MAPS = Schema("baselines", "An image's regions or edges", (_NAME, IMAGE_ID, _MAP))
MAPS = Schema("maps", "A model's attention for one question", (_NAME, QUESTION_ID, _MAP))
_ROW = Column("row", "integer", "The trial's number in the study's TrialMaps")
_PARTS = Column("bits", "array", "In all of its time, and then in each time window")
TRIAL_BITS = Schema("trial_bits", "One trial in one comparison", (_NAME, BEYOND, _ROW, _PARTS))
_TERMS = Column("terms", "array", "The predictors that it has beside position")
FITS = Schema("fits", "One fit", (_TERMS, Column("coefficients", "array", "Of each fold")))
_TRIALS = Column("trials", "array", "The rows of trials.csv that are used")
_SHARES = Column("shares", "array", "Their packed shares of the cells")
VARIANT_MAPS = Schema("variants", "The gaze under a variant", (*CHOICE, _REASON, _TRIALS, _SHARES))


class ModelBits(TypedDict):
    """The metadata of a step that gives a model's ``TRIAL_BITS`` and ``MAPS``."""

    name: str
    deciding: str
    #: Whether it gives weights on regions, and whether its maps are 0 outside the central square.
    of_weights: bool
    cropped: bool
