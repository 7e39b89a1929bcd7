"""The schemas of the verdict's tables in ``results/``: what the thesis did not measure."""

from gaze_platform.schemas.bits_tables import BITS_SENSITIVITY
from gaze_platform.schemas.input_tables import QUESTION_ID, SUBJECT
from gaze_platform.schemas.result_tables import (
    AGREEING,
    ANSWER_TYPE,
    ANSWERS,
    KAPPA,
    MODEL,
    QUESTIONS,
)
from gaze_platform.schemas.schema import Column, Schema

_NAME = Column("model", "text", "A model's name, people, or largest, smallest or central")
_SCORED = Column("model", "text", "A model's name, or people")
_KIND = Column("kind", "text", "model, baseline or people")
_IMAGES = Column("images", "integer", "Images of those questions; an interval needs five")
_GAIN = (
    QUESTIONS,
    Column("iou", "number", "Its top k regions against what most other subjects looked at"),
    Column("chance", "number", "The same for k regions at random"),
    Column("prior", "number", "The same for the blind map: where people look on other images"),
    Column("gain", "number", "iou, less the higher of chance and prior"),
    Column("gain_low", "number", "Lower end of the gain's 95% interval, by bootstrap over images"),
    Column("gain_high", "number", "Upper end of that interval"),
    _IMAGES,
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
        _IMAGES,
        Column("difference", "number", "The model's iou less the other's, and so its extra gain"),
        Column("difference_low", "number", "Lower end of its interval, 95% for all rows at once"),
        Column("difference_high", "number", "Upper end of that interval"),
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
REGION_SCORES = Schema(
    "region_scores",
    "A model or people on one scored question, with no threshold",
    (
        _SCORED,
        QUESTION_ID,
        Column("rank_correlation", "number", "Spearman's, of weight and relevance over regions"),
        Column("mass_on_truth", "number", "The share of its attention that is on the ground truth"),
        Column("entropy_bits", "number", "Entropy of its weights: low is sharp, high is flat"),
    ),
)
MAP_SCORES = Schema(
    "map_scores",
    "A model's map, or other people's gaze, against the gaze on one question, pixel by pixel",
    (
        _SCORED,
        QUESTION_ID,
        Column("nss", "number", "Mean z-score of the map under the gaze; 0 by chance"),
        Column("auc", "number", "ROC area of the gaze against all pixels; 0.5 by chance"),
        Column("shuffled_auc", "number", "ROC area of the gaze against gaze on other images"),
        Column("cc", "number", "Pearson's correlation with the blurred gaze"),
        Column("kl", "number", "Divergence of the map from the blurred gaze, in nats; low is good"),
        Column("sim", "number", "Histogram intersection with the blurred gaze, from 0 to 1"),
        Column("rank_correlation_14", "number", "Spearman's, of the two maps at 14 × 14"),
    ),
)
MEAN_SCORES = Schema(
    "mean_scores",
    "The mean of one score in region_scores or map_scores, beside the blind map's",
    (
        _SCORED,
        Column("score", "text", "The score's column in region_scores or map_scores"),
        QUESTIONS,
        _IMAGES,
        Column("mean", "number", "Over the questions on which the score is defined"),
        Column("mean_low", "number", "Lower end of its 95% interval, by bootstrap over images"),
        Column("mean_high", "number", "Upper end of that interval"),
        Column("prior", "number", "The blind map's mean score on those questions"),
    ),
)
SENSITIVITY = Schema(
    "sensitivity",
    "The overall verdict with one choice changed. A variant that cannot run is one row: its reason",
    (
        Column(
            "choice",
            "text",
            "What is changed: quantize, min_dwell_ms, filter, drift, regions, maps or trials. The "
            "first rows, study, change nothing",
        ),
        Column("value", "text", "What it is changed to, such as all, 100, ivt or sharper"),
        _NAME,
        _KIND,
        *_GAIN,
        Column("rank", "integer", "A model's place among the models by gain, from 1"),
        Column("same_order", "boolean", "Whether the models rank as in the study; needs two"),
        Column("reason", "text", "Why the variant cannot be run; empty if it ran"),
    ),
)

VERDICT_TABLES = (
    VERDICT,
    COMPARISONS,
    HELD_OUT_AGREEMENT,
    RELIABILITY,
    REGION_SCORES,
    MAP_SCORES,
    MEAN_SCORES,
)
SENSITIVITY_TABLES = (SENSITIVITY, BITS_SENSITIVITY)
