"""The schemas of the tables in ``results/``, up to the thesis's metrics."""

from gaze_platform.schemas.input_tables import CORNERS, IMAGE_ID, QUESTION_ID, SUBJECT
from gaze_platform.schemas.schema import Column, Schema, with_interval

MODEL = Column("model", "text", "The model's name in study.toml")
QUESTIONS = Column("questions", "integer", "How many questions this row rests on")
IMAGES = Column("images", "integer", "Their images; an interval needs five")
ANSWERS = Column("answers", "text", "all, or only the model's correct or wrong answers")
ANSWER_TYPE = Column("answer_type", "text", "The answer type, or all")
AGREEING = Column("agreement", "number", "The share of those questions with an IoU of 0.5 or more")
KAPPA = Column("kappa", "number", "Cohen's kappa; empty where it is undefined")
_SESSION = Column("session", "text", "The session's path under recordings/, without endings")
_TRIAL = Column("trial", "integer", "The trial's number in its session, from 1")
_REGION = Column("region", "integer", "The region's number in its image, from 0")
_SUBJECTS = Column("subjects", "integer", "Subjects with a used trial of the question")
_THRESHOLD = Column("iou_threshold", "number", "The IoU from which a question is a hit")
_MESSAGE = Column("message", "text", "What is wrong, or worth knowing")


def _described(what: str) -> tuple[Column, ...]:
    figures = {"mean": "Mean", "std": "Standard deviation", "min": "Least"}
    figures |= {"q25": "Lower quartile", "q50": "Median", "q75": "Upper quartile", "max": "Most"}
    described = (Column(name, "number", f"{word}, {what}") for name, word in figures.items())
    return (Column("count", "integer", "How many values"), *described)


SESSIONS = Schema(
    "sessions",
    "One session. Only those that are ok appear in other tables",
    (
        _SESSION,
        Column("source", "text", "tobii, mouse, simulated or an import's format, if known"),
        Column("status", "text", "ok, rejected or waiting"),
        Column("duplicates", "integer", "Rows dropped because they repeat a time stamp"),
        _MESSAGE,
        Column("rows", "integer", "Rows read from the gaze or fixations file"),
        Column("between_trials", "integer", "Samples that fall in no trial"),
        Column("cut_rows", "integer", "Cut-off last lines that were dropped"),
    ),
)
MODELS = Schema(
    "models",
    "One model",
    (
        MODEL,
        Column("status", "text", "ok or rejected"),
        Column("device", "text", "Where it ran; empty for a model that is read from files"),
        _MESSAGE,
    ),
)
ALIGNMENT = Schema(
    "alignment",
    "One input whose other readings were tried",
    (
        Column("about", "text", "gaze, regions, subject, session or model"),
        Column("target", "text", "Its name"),
        Column("slip", "text", "The reading that fits clearly better; empty if none does"),
        Column("scored", "boolean", "False if it is left out for that slip"),
        Column("fit", "number", "Its NSS as given, if it has a slip"),
        Column("other_fit", "number", "That under the other reading"),
        Column("images", "integer", "The images that both rest on"),
        _MESSAGE,
    ),
)
REGIONS = Schema(
    "regions",
    "One region of an image that is recorded or selected",
    (
        IMAGE_ID,
        _REGION,
        *(Column(name, "number", "Pixels of the original image") for name in CORNERS),
        Column("image_width", "number", "The image's width in pixels"),
        Column("image_height", "number", "The image's height in pixels"),
        Column("label", "text", "What is in the box, if known"),
    ),
)
TRIALS = Schema(
    "trials",
    "One trial. The four counts add up to its samples",
    (
        _SESSION,
        _TRIAL,
        SUBJECT,
        QUESTION_ID,
        Column("samples", "integer", "Samples, or fixations, within the trial"),
        Column("lost", "integer", "Those without a position"),
        Column("off_image", "integer", "Those beside the picture"),
        Column("saccade", "integer", "Those that the filter removed"),
        Column("kept", "integer", "The rest"),
        Column("used", "boolean", "Whether the trial votes"),
        Column("reason", "text", "Why not"),
        Column("seen_before", "boolean", "Whether it repeats a showing that was interrupted"),
    ),
)
STEP_DISTANCES = Schema(
    "step_distances",
    "The steps between on-image samples of one gaze session, before or after the filter",
    (_SESSION, Column("stage", "text", "before or after"), *_described("in screen pixels")),
)
FIXATIONS = Schema(
    "fixations",
    "One fixation that was given, or that ivt or idt found, on the picture or beside it",
    (
        _SESSION,
        _TRIAL,
        Column("start_s", "number", "Its start, or its first sample"),
        Column("end_s", "number", "Its end, or its last sample"),
        Column("x_px", "number", "Mean position in the original image; empty if that is unknown"),
        Column("y_px", "number", "The same, from the top"),
        SUBJECT,
        QUESTION_ID,
    ),
)
GAZE_COUNTS = Schema(
    "gaze_counts",
    "The kept samples of one subject's used trials",
    (SUBJECT, *_described("in samples per trial")),
)
GROUND_TRUTH = Schema(
    "ground_truth",
    "One region in a question's ground truth",
    (
        QUESTION_ID,
        _REGION,
        Column("votes", "integer", "Subjects who looked at it"),
        _SUBJECTS,
        Column("relevance", "number", "Its mean share of a subject's kept time"),
    ),
)
CONSENSUS = Schema(
    "consensus",
    "One question with a ground truth",
    (
        QUESTION_ID,
        _SUBJECTS,
        Column("regions", "integer", "Regions in the ground truth"),
        Column("samples", "number", "Kept samples given to one of them; mean over subjects"),
    ),
)
AGREEMENT = Schema(
    "agreement",
    "One subject's regions against the ground truth",
    (SUBJECT, QUESTIONS, AGREEING, KAPPA),
)
PAIR_AGREEMENT = Schema(
    "pair_agreement",
    "One subject's regions against another's of the same group of up to 200, on common questions",
    (SUBJECT, Column("other", "text", "The other subject"), QUESTIONS, AGREEING, KAPPA),
)
HIT_AGREEMENT = Schema(
    "hit_agreement",
    "A model's hits against one subject, beside its hits against the ground truth",
    (
        MODEL,
        SUBJECT,
        QUESTIONS,
        Column("agreement", "number", "The share that are hits in both, or in neither"),
        KAPPA,
    ),
)
ATTENTION = Schema(
    "attention",
    "A model's weight on one region, for a known question with a trial",
    (MODEL, QUESTION_ID, _REGION, Column("weight", "number", "Sums to 1 over the image")),
)
QUESTION_SCORES = Schema(
    "question_scores",
    "One model on one scored question",
    (
        MODEL,
        QUESTION_ID,
        Column("answer_type", "text", "The question's answer type, if known"),
        Column("answer", "text", "The model's answer, as given"),
        Column("confidence", "number", "The model's score for it"),
        Column("correct", "boolean", "Empty where it is undecided, or an answer is missing"),
        Column("iou", "number", "Of the attended regions and the ground truth"),
        Column("top3", "boolean", "Whether its top region is among the three most relevant"),
    ),
)
UNSCORED = Schema(
    "unscored",
    "A known question with a trial, on which a model has no score",
    (MODEL, QUESTION_ID, Column("reason", "text", "Why")),
)
PRECISION = Schema(
    "precision",
    "A model's hits in one group of questions, at one threshold",
    (
        MODEL,
        ANSWERS,
        ANSWER_TYPE,
        _THRESHOLD,
        Column("hits", "integer", "Questions that reach the threshold"),
        QUESTIONS,
        *with_interval("precision", "hits / questions", "95% Wilson interval"),
    ),
)
CPIG = Schema(
    "cpig",
    "A model's correctly answered but improperly grounded questions, by one definition",
    (
        MODEL,
        Column("definition", "text", "iou (not a hit) or top3"),
        _THRESHOLD,
        Column("improper", "integer", "Correct answers that are improperly grounded"),
        Column("correct", "integer", "Correctly answered questions"),
        *with_interval("cpig", "improper / correct", "95% Wilson interval"),
    ),
)
CHECKS = Schema(
    "checks",
    "One expectation on one session, subject, model or the study",
    (
        Column("check", "text", "The check's name"),
        Column("target", "text", "What it judged"),
        Column("passed", "boolean", "Whether the figure is within its limit"),
        Column("observed", "number", "The figure that was judged"),
        Column("expected", "text", "The limit, and its setting"),
        Column("detail", "text", "The trials or questions at fault"),
    ),
)

#: The tables with rows of each model.
SCORE_TABLES = (ATTENTION, QUESTION_SCORES, UNSCORED, PRECISION, CPIG, HIT_AGREEMENT)
