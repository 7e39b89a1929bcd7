"""``[checks]``: the limits beyond which a check warns, or a measurement is unusable."""

from pydantic import Field

from gaze_platform.settings.base import Section


class Checks(Section):
    """The limits of the checks. Most only decide when a check warns.

    These decide what is left out, and so change results: ``as_given``, ``max_trial_loss`` with
    ``max_frozen_ms``, and ``unusable_accuracy_factor`` with the two limits of accuracy.
    """

    #: Models, subjects, sessions, "gaze" or "regions" that are scored even if they seem misaligned.
    as_given: list[str] = Field(default=[])
    #: A trial that has more than this share of its time lost or frozen is unusable.
    max_trial_loss: float = Field(default=0.5, ge=0, le=1)
    #: A calibration is unusable if its error is over this many times the limit of accuracy.
    unusable_accuracy_factor: float = Field(default=2, ge=1)
    min_kept_samples: int = Field(default=20, ge=0)  #: For the check ``kept_samples``.
    max_thin_trials: float = Field(default=0.2, ge=0, le=1)
    max_signal_lost: float = Field(default=0.3, ge=0, le=1)
    min_on_image: float = Field(default=0.5, ge=0, le=1)
    max_irregular_intervals: float = Field(default=0.1, ge=0, le=1)
    max_frozen_ms: float = Field(default=1000, gt=0)
    max_accuracy_deg: float = Field(default=1.5, gt=0)
    max_precision_deg: float = Field(default=0.5, gt=0)
    max_accuracy_px: float = Field(default=75, gt=0)
    max_precision_px: float = Field(default=25, gt=0)
    max_targets_missed: int = Field(default=0, ge=0)
    min_agreement: float = Field(default=0.3, ge=0, le=1)
    min_kappa: float = Field(default=0.3, ge=-1, le=1)
    min_pair_agreement: float = Field(default=0.1, ge=0, le=1)
    min_pair_kappa: float = Field(default=0.2, ge=-1, le=1)
    min_subjects: int = Field(default=3, ge=1)  #: For the check ``enough_subjects``.
    max_short_questions: float = Field(default=0.1, ge=0, le=1)
    max_empty_questions: float = Field(default=0.1, ge=0, le=1)
    min_coverage: float = Field(default=1.0, ge=0, le=1)
    max_flat_questions: float = Field(default=0.5, ge=0, le=1)
    max_sink_share: float = Field(default=0.5, ge=0, le=1)
    max_question_similarity: float = Field(default=0.9, ge=-1, le=1)
