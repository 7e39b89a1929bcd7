"""What it means that a check fails, and what to do about it."""

import csv
import io

_RECALIBRATE = "Seat the subject again, and calibrate."
_DISAGREES = (
    "Look at the scanpaths in the report. People differ, and leaving out those who disagree is "
    "circular: exclude only for a cause that you can name, such as a task that was misunderstood."
)
#: For the checks of a session or its subject, a sentence that is filled with the figure.
FAULTS = {
    "kept_samples": "In {:.0%} of its trials there is little gaze on the picture.",
    "signal_lost": "The tracker lost the eyes for {:.0%} of the time.",
    "on_image": "Only {:.0%} of its gaze is on the picture.",
    "steady_rate": "{:.0%} of its samples came at uneven intervals.",
    "frozen_position": "Its gaze did not move at all for {:,.0f} ms.",
    "calibration_accuracy_deg": "Its calibration was off by {:.3g}°.",
    "calibration_accuracy_px": "Its calibration was off by {:.0f} px.",
    "calibration_precision_deg": "Its gaze scattered by {:.3g}° in the calibration.",
    "calibration_precision_px": "Its gaze scattered by {:.0f} px in the calibration.",
    "calibration_targets": "The eyes were not seen at {:.0f} of the calibration’s targets.",
    "subject_agreement": "Its subject looked where most did on only {:.0%} of their questions.",
    "subject_kappa": "Its subject agrees little with the majority: kappa is {:.2f}.",
}
#: What a check has found when it fails, for a reader who does not know its name.
FOUND = {
    **dict.fromkeys(("kept_samples", "on_image"), "little gaze on the picture"),
    **dict.fromkeys(("signal_lost", "frozen_position"), "lost or frozen signal"),
    **{name: "a poor calibration" for name in FAULTS if name.startswith("calibration")},
    **dict.fromkeys(("subject_agreement", "subject_kappa"), "a subject who is unlike the majority"),
    **dict.fromkeys(("pair_agreement", "pair_kappa"), "subjects who differ from each other"),
    "steady_rate": "samples at uneven intervals",
    "enough_subjects": "too few subjects on some pictures",
    "empty_ground_truth": "pictures on which the subjects agree on no region",
    "model_weights": "a model that cannot be scored",
    "flat_attention": "flat attention",
    "model_coverage": "gaps in a model’s attention",
    "follows_question": "attention that ignores the question",
    "attention_sinks": "attention that rests on a few patches",
    "alignment": "an input that fits better when it is read another way",
}
ADVICE = {
    "session_readable": "Fix the file as the message says.",
    "kept_samples": "Ask the subject to look at the picture before they answer.",
    "signal_lost": "Check for glasses, sunlight, and a head outside the tracker's range.",
    "on_image": "Check the picture's place in the trials file, and that gaze is from the top left.",
    "steady_rate": "Close other programs on the recording machine, and check the tracker's cable.",
    "frozen_position": "Restart the tracker. An export may have filled gaps with an old position.",
    **{name: _RECALIBRATE for name in FAULTS if name.startswith("calibration")},
    **dict.fromkeys(("subject_agreement", "subject_kappa"), _DISAGREES),
    **dict.fromkeys(("pair_agreement", "pair_kappa"), _DISAGREES),
    "enough_subjects": "Record more subjects on these questions.",
    "empty_ground_truth": "See whether the regions cover what these questions are about.",
    "model_weights": "Fix the model as the message says.",
    "flat_attention": "Check that these are the model's attention weights, and not a mask.",
    "model_coverage": "Give the model's attention for these questions, under the same ids.",
    "follows_question": "Check that the model gets the question, and whose attention is read.",
    "attention_sinks": "Read those layers' bits with scan = true, or use value-weighted attention.",
    "alignment": "Correct the input as the message says.",
}


def exclusion(target: str, reason: str) -> str:
    """The line of ``exclusions.csv`` that leaves out a session or a subject."""
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow([target, "", reason])
    return line.getvalue()
