"""The schemas of ``results/thesis/``: the thesis's tables, under its numbers."""

from gaze_platform.schemas.input_tables import SUBJECT
from gaze_platform.schemas.result_tables import AGREEING, KAPPA, MODEL, QUESTIONS, STEP_DISTANCES
from gaze_platform.schemas.schema import Column, Schema

_STEPS = tuple(c for c in STEP_DISTANCES.columns if c.name not in ("session", "stage"))
_COUNTS = (
    Column("unit", "text", "samples, or fixations for the sessions that came as those"),
    *(Column(c.name, c.kind, f"{c.name} of those kept per used trial") for c in _STEPS),
)
_THRESHOLD = Column("iou_threshold", "number", "The IoU from which a question is a hit")
_PRECISION = (
    MODEL,
    _THRESHOLD,
    Column("hits", "integer", "Questions that reach that IoU"),
    QUESTIONS,
    Column("precision", "number", "hits / questions"),
    Column("equal_weights_hits", "integer", "The hits of equal weights on all regions"),
    Column("equal_weights_precision", "number", "equal_weights_hits / questions"),
)
_CPIG = (
    MODEL,
    _THRESHOLD,
    Column("improper", "integer", "Correctly answered questions that miss that IoU"),
    Column("correct", "integer", "Correctly answered questions"),
    Column("cpig", "number", "improper / correct"),
)

#: By the thesis's number.
THESIS_TABLES = {
    number: Schema(f"table-{number}", description, columns)
    for number, description, columns in (
        ("4.1", "Steps between samples in screen pixels, before the saccade filter", _STEPS),
        ("4.2", "Steps between samples in screen pixels, after the saccade filter", _STEPS),
        ("4.3", "Kept gaze per question and subject", _COUNTS),
        ("4.4", "Precision on all questions", _PRECISION),
        ("4.5", "Precision on correctly answered questions", _PRECISION),
        ("4.6", "Precision on wrongly answered questions", _PRECISION),
        ("4.7", "Correctly predicted, but improperly grounded (CPIG)", _CPIG),
        ("4.8", "Each subject’s agreement with the ground truth", (SUBJECT, QUESTIONS, AGREEING)),
        ("4.9", "Each subject’s Cohen’s kappa with the ground truth", (SUBJECT, QUESTIONS, KAPPA)),
    )
}
NUMBERED = Schema("numbered", "The whole study", (Column("html", "text", "For the report"),))
#: As printed in Salim (2020), but for 2/300 in table 4.4, which it gives as 0.06.
PUBLISHED = {
    "4.1": (39_042, 4.886, 20.600, 0, 0.572, 1.146, 2.477, 561.662),
    "4.2": (33_844, 1.277, 1.032, 0, 0.510, 0.966, 1.756, 4.885),
    "4.3": (100, 338.44, 142.414, 19, 249.5, 307, 395.5, 909),
    "4.4": {0.5: 0.48, 0.75: 0.103, 0.95: 2 / 300},
    "4.5": {0.5: 0.406, 0.75: 0.08, 0.95: 0},
    "4.6": {0.5: 0.553, 0.75: 0.126, 0.95: 0.013},
    "4.7": {0.5: 0.593, 0.75: 0.92, 0.95: 1},
    "4.8": (0.95, 0.95, 0.93),
    "4.9": (0.859, 0.866, 0.833),
}
