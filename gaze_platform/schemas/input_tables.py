"""The schemas of the tables that users supply."""

from dataclasses import replace

from gaze_platform.schemas.schema import Column, Schema

QUESTION_ID = Column("question_id", "text", "The question's id")
IMAGE_ID = Column("image_id", "text", "The image's id")
SUBJECT = Column("subject", "text", "The subject's pseudonym")
_START = Column("start_s", "number", "Start, on the session's clock")
_END = Column("end_s", "number", "End, on the session's clock")
_POSITION = (
    Column("x_px", "number", "Screen pixels from the left; empty if lost", blank=True),
    Column("y_px", "number", "Screen pixels from the top; empty if lost", blank=True),
)
_ANSWER = Column("answer", "text", "The answer, as given", optional=True, blank=True)
_CONFIDENCE = Column("confidence", "number", "The model's score", optional=True, blank=True)
_CORRECT = Column("correct", "boolean", "Your own mark for the answer", optional=True, blank=True)
_ANSWER_TYPE = Column("answer_type", "text", "yes/no, number or other", optional=True, blank=True)
CORNERS = ("x1", "y1", "x2", "y2")

TRIALS = Schema(
    "trials",
    "One showing of a question",
    (
        SUBJECT,
        QUESTION_ID,
        _ANSWER,
        _START,
        _END,
        Column("image_left_px", "number", "The picture's left edge, from the screen's left"),
        Column("image_bottom_px", "number", "Its bottom, from the screen's bottom", optional=True),
        Column("image_top_px", "number", "Its top edge, from the screen's top", optional=True),
        Column("image_width_px", "number", "Its width as drawn"),
        Column("image_height_px", "number", "Its height as drawn"),
        Column("screen_width_px", "number", "The screen's width"),
        Column("screen_height_px", "number", "The screen's height"),
        *(
            Column(
                f"dot_offset_{axis}_px",
                "number",
                "Gaze less the dot before it",
                optional=True,
                blank=True,
            )
            for axis in "xy"
        ),
        # Text, because a crash can cut the recorder's last cell down to "Tr".
        Column("seen_before", "text", "True if shown before", optional=True, blank=True),
    ),
)
GAZE = Schema(
    "gaze", "One sample", (Column("time_s", "number", "Time, on the session's clock"), *_POSITION)
)
FIXATIONS = Schema("fixations", "One fixation", (_START, _END, *_POSITION))
QUESTIONS = Schema(
    "questions",
    "One question about an image",
    (
        QUESTION_ID,
        IMAGE_ID,
        Column("question", "text", "Its text", blank=True),
        _ANSWER_TYPE,
        _ANSWER,
    ),
)
REGIONS = Schema(
    "regions",
    "One box on an image",
    (
        IMAGE_ID,
        *(Column(name, "number", "Pixels of the original image") for name in CORNERS),
        Column("image_width", "number", "The image's width in pixels", optional=True, blank=True),
        Column("image_height", "number", "The image's height in pixels", optional=True, blank=True),
        Column("label", "text", "What is in the box", optional=True, blank=True),
        Column(
            "question_id",
            "text",
            "Only checked to be one for each image",
            optional=True,
            blank=True,
        ),
        # Text, because it may be the user's own name for the box.
        Column("region", "text", "Only checked against the rows' order", optional=True, blank=True),
    ),
)
_SHAPE = (
    IMAGE_ID,
    Column("question_id", "text", "The question, if the area is for one only"),
    *(column for column in REGIONS.columns if column.kind == "number"),
    Column("polygon", "text", "In place of the box: x and y of each corner in turn"),
    Column("mask", "text", "A PNG file in Base64, which covers the box, or else the picture"),
)
AREAS = Schema(
    "areas",
    "One labelled part of a picture",
    (
        Column("label", "text", "What is there"),
        *(replace(column, optional=True, blank=True) for column in _SHAPE),
    ),
)
SUBJECTS = Schema("subjects", "One subject, with any further columns", (SUBJECT,))
EXCLUSIONS = Schema(
    "exclusions",
    "A session, or some of its trials, to leave out",
    (
        Column("session", "text", "A session's key, a folder of sessions, or a subject"),
        Column("question_id", "text", "The question; empty for all", optional=True, blank=True),
        Column("reason", "text", "Why", optional=True, blank=True),
        Column("trial", "integer", "The trial's number; empty for all", optional=True, blank=True),
    ),
)
SELECTION = Schema(
    "selection",
    "One question that people are shown",
    (
        QUESTION_ID,
        Column("model", "text", "The model whose answers chose it", optional=True, blank=True),
        _ANSWER_TYPE,
        Column("stratum", "text", "correct, wrong or random", optional=True, blank=True),
        _CONFIDENCE,
    ),
)
WEIGHTS = Schema(
    "weights",
    "A model's attention on one region for one question",
    (
        QUESTION_ID,
        Column("region", "integer", "The region's number, from 0"),
        Column("weight", "number", "Zero or more, on any scale", blank=True),
        _ANSWER,
        _CONFIDENCE,
        _CORRECT,
        *(Column(c, "number", "The region's box", optional=True, blank=True) for c in CORNERS),
    ),
)
PREDICTIONS = Schema(
    "predictions",
    "A model's answer to one question",
    (
        QUESTION_ID,
        Column("answer", "text", "The answer, as given", blank=True),
        _CONFIDENCE,
        _CORRECT,
    ),
)
