"""What each check expects. Its limit is a ``min_`` or ``max_`` setting of ``[checks]``."""

from dataclasses import dataclass

from gaze_platform.settings.checks import Checks

#: The detail of ``follows_question`` for a model that gives no answers, and one map for each
#: picture. There is nothing to do about that, so only ``checks.csv`` and the Data Docs list it.
NO_QUESTION = "it takes no question"


@dataclass(frozen=True)
class Check:
    """One figure against one limit. Without a ``setting``, the figure must be 1."""

    name: str
    figure: str
    setting: str | None
    description: str
    #: Whether every target has the figure, so that an empty one is itself a failure.
    always: bool = False

    def bounds(self, limits: Checks) -> tuple[float | None, float | None]:
        limit = getattr(limits, self.setting) if self.setting else 1
        return (None, limit) if (self.setting or "").startswith("max_") else (limit, None)

    def expected(self, limits: Checks) -> str:
        if self.setting is None:
            return "1"
        low, high = self.bounds(limits)
        limit = f"at most {high:g}" if low is None else f"at least {low:g}"
        return f"{limit} ({self.setting})"


@dataclass(frozen=True)
class Suite:
    """The checks on one table of figures. ``about`` says what a row is, such as a session."""

    table: str
    about: str
    checks: tuple[Check, ...]


_FILES = (Check("session_readable", "readable", None, "The session's files can be scored.", True),)
_SESSIONS = (
    Check(
        "kept_samples",
        "thin_trials",
        "max_thin_trials",
        "The share of trials with fewer than min_kept_samples kept, or too little gaze to be used.",
        always=True,
    ),
    Check(
        "signal_lost",
        "signal_lost",
        "max_signal_lost",
        "The share of the trials' elapsed time without a position.",
    ),
    Check(
        "on_image",
        "on_image",
        "min_on_image",
        "The share of the samples with a position that fall on the picture.",
        always=True,
    ),
    Check(
        "steady_rate",
        "irregular_intervals",
        "max_irregular_intervals",
        "The share of intervals that differ from the usual one by more than half.",
    ),
    Check(
        "frozen_position",
        "frozen_ms",
        "max_frozen_ms",
        "The longest time, in milliseconds, for which the position did not change at all.",
    ),
    *(
        Check(
            f"calibration_{figure}_{unit}",
            f"{figure}_{unit}",
            f"max_{figure}_{unit}",
            f"The {meaning} on the validation targets, in {words}.",
        )
        for unit, words in (
            ("deg", "degrees"),
            ("px", "pixels, where the screen's size is unknown"),
        )
        for figure, meaning in (("accuracy", "mean error"), ("precision", "noise"))
    ),
    Check(
        "calibration_targets",
        "targets_missed",
        "max_targets_missed",
        "The validation targets at which the eyes were not seen, so that no error is known there.",
    ),
)
_SUBJECTS = (
    Check(
        "subject_agreement",
        "agreement",
        "min_agreement",
        "The share of a subject's questions on which their regions match the ground truth.",
        always=True,
    ),
    Check(
        "subject_kappa", "kappa", "min_kappa", "Cohen's kappa of a subject and the ground truth."
    ),
)
_PAIRS = (
    Check(
        "pair_agreement",
        "agreement",
        "min_pair_agreement",
        "The share of common questions on which two subjects' regions match. Of five subjects or "
        "more, each is judged by the median of their pairs.",
    ),
    Check("pair_kappa", "kappa", "min_pair_kappa", "Cohen's kappa of two subjects, or its median."),
)
_STUDY = (
    Check(
        "enough_subjects",
        "short_questions",
        "max_short_questions",
        "The share of recorded questions with used trials of fewer than min_subjects subjects.",
    ),
    Check(
        "empty_ground_truth",
        "empty_questions",
        "max_empty_questions",
        "The share of voted questions on which no region has enough votes.",
    ),
)
_MODELS = (
    Check(
        "model_weights",
        "valid",
        None,
        "The model runs, and its weights are finite, not negative, and on regions that exist.",
        always=True,
    ),
    Check(
        "flat_attention",
        "flat_questions",
        "max_flat_questions",
        "The share of questions on which all regions get the same weight.",
    ),
    Check(
        "model_coverage",
        "coverage",
        "min_coverage",
        "The share of recorded questions for which the model gives attention.",
    ),
    Check(
        "follows_question",
        "similarity",
        "max_question_similarity",
        "The correlation of the model's attention for different questions about one image.",
    ),
    Check(
        "attention_sinks",
        "sinks",
        "max_sink_share",
        "The share of a layer's weight on its top 5% of patches, in the layer where it is highest.",
    ),
)
_INPUTS = (
    Check(
        "alignment",
        "scored",
        None,
        "No other reading of the gaze, the boxes or a model, such as flipped, fits clearly better.",
        always=True,
    ),
)

SUITES = {
    "gaze": (Suite("files", "session", _FILES), Suite("sessions", "session", _SESSIONS)),
    "agreement": (
        Suite("subjects", "subject", _SUBJECTS),
        Suite("pairs", "pair", _PAIRS),
        Suite("study", "study", _STUDY),
    ),
    "models": (Suite("models", "model", _MODELS), Suite("inputs", "input", _INPUTS)),
}
