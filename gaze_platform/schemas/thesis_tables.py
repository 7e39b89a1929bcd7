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
