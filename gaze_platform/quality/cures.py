"""What to do about each check that fails."""

import csv
import io

_RECALIBRATE = "Seat the subject again, calibrate, and record these questions anew."
_DISAGREES = (
    "Look at the scanpaths in the report. People differ, and leaving out those who disagree is "
    "circular: exclude only for a cause that you can name, such as a task that was misunderstood."
)
CURES = {
    "session_readable": "Fix the file as the message says.",
    "kept_samples": "Ask the subject to look at the picture before they answer.",
    "signal_lost": "Check for glasses, sunlight, and a head outside the tracker's range.",
    "on_image": "Check the picture's place in the trials file, and that gaze is from the top left.",
    "steady_rate": "Close other programs on the recording machine, and check the tracker's cable.",
    "frozen_position": "Restart the tracker. An export may have filled gaps with an old position.",
    **{
        f"calibration_{figure}": _RECALIBRATE
        for figure in ("accuracy_deg", "accuracy_px", "precision_deg", "precision_px", "targets")
    },
    "subject_agreement": _DISAGREES,
    "subject_kappa": _DISAGREES,
    "pair_agreement": "See whether one of the two disagrees with everyone else too.",
    "pair_kappa": "See whether one of the two disagrees with everyone else too.",
    "enough_subjects": "Record more subjects on these questions.",
    "empty_ground_truth": "See whether the regions cover what these questions are about.",
    "model_weights": "Fix the model as the message says.",
    "flat_attention": "Check that these are the model's attention weights, and not a mask.",
    "model_coverage": "Give the model's attention for these questions, under the same ids.",
    "follows_question": "Nothing, if the model is not meant to read the question.",
    "attention_sinks": "Read those layers' bits with scan = true, or use value-weighted attention.",
    "alignment": "Correct the input as the message says.",
}


def exclusion(target: str, check: str) -> str:
    """The line of ``exclusions.csv`` that leaves out a session or a subject."""
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow([target, "", f"fails {check}"])
    return line.getvalue()
