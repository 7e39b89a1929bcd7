"""From the recordings to the ground truth. The UI opens on the groups, so they name the stages."""

from assets.factory import URGENT, step_asset

question_bank = step_asset("question_bank", "stimuli", priority=URGENT)
shown_questions = step_asset("shown_questions", "stimuli", priority=URGENT)
image_regions = step_asset("image_regions", "stimuli", priority=URGENT)

raw_sessions = step_asset(
    "raw_sessions",
    "sessions",
    priority=URGENT,
    lineage={name: f"recordings.{name}" for name in ("time_s", "x_px", "y_px")},
)
filtered_gaze = step_asset(
    "filtered_gaze",
    "filtered",
    priority=URGENT,
    lineage={
        "trial": "raw_sessions.time_s",
        "time_s": "raw_sessions.time_s",
        "duration_ms": "raw_sessions.duration_ms",
        "x_rel": "raw_sessions.x_px",
        "y_rel": "raw_sessions.y_px",
    },
)
quantized_gaze = step_asset(
    "quantized_gaze",
    "quantized",
    priority=URGENT,
    lineage={
        "trial": "filtered_gaze.trial",
        "region": "filtered_gaze.x_rel filtered_gaze.y_rel image_regions.region",
        "dwell_ms": "filtered_gaze.duration_ms",
    },
)

session_quality = step_asset(
    "session_quality",
    "ground_truth",
    priority=URGENT,
    lineage={"trial": "quantized_gaze.trial", "used": "exclusions.session"},
)
ground_truth = step_asset(
    "ground_truth",
    "ground_truth",
    priority=URGENT,
    lineage={
        "question_id": "session_quality.question_id",
        "region": "quantized_gaze.region",
        "votes": "quantized_gaze.dwell_ms session_quality.used",
        "subjects": "session_quality.subject session_quality.used",
        "relevance": "quantized_gaze.dwell_ms",
    },
)
quality_draft = step_asset("quality_draft", "pages", priority=URGENT)
