"""Means of the trials' bits, with intervals that cover the choice of both images and people."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import betainc, stdtrit

from gaze_platform.analyses.bits.fit import Floats
from gaze_platform.metrics.intervals import MIN_IMAGES
from gaze_platform.metrics.lattice import Numbers, Sparse, TrialMaps

#: A row is shown if its interval lies above so many bits.
MIN_BITS = 0.01
ALPHA = 0.05
#: With fewer images than this, Student's interval misses too often: the bits are skewed, and the
#: fits add luck of their own. benchmarks/bits_simulation.py measures the widened one.
FEW_IMAGES, _WIDENING = 12, 0.2
_DRAWS, _DRAWS_AT_ONCE = 20_000, 1000


@dataclass(frozen=True)
class Estimate:
    """A mean or a difference of means, and what each image and subject adds to its error."""

    bits: float
    questions: int
    images: int
    subjects: int
    #: Per image of the study, and per subject and image. Both are corrected for small samples.
    by_image: Floats
    by_subject_and_image: Sparse

    @cached_property
    def by_subject(self) -> Floats:
        return self.by_subject_and_image.sum(axis=1)

    @cached_property
    def image_variance(self) -> float:
        return float(self.by_image @ self.by_image)

    @cached_property
    def subject_variance(self) -> float:
        """What subjects add by being high, or low, on all of their images."""
        cells = self.by_subject_and_image.data
        return max(0.0, float(self.by_subject @ self.by_subject - cells @ cells))

    def margin(self, alpha: float = ALPHA) -> float:
        """Half the width of the interval."""
        variances = self.image_variance, self.subject_variance
        error, freedom = standard_error(*variances, self.images, self.subjects)
        return float(stdtrit(freedom, 1 - alpha / 2) * error)

    def is_shown(self, alpha: float = ALPHA) -> bool:
        return self.bits - self.margin(alpha) > MIN_BITS


def standard_error(of_images: Any, of_subjects: Any, images: Any, subjects: Any) -> tuple[Any, Any]:
    """From the two variances, with Satterthwaite's degrees of freedom. Any may be an array."""
    total = of_images + of_subjects
    share = of_subjects / np.where(total > 0, total, 1)
    spread = (1 - share) ** 2 / (images - 1) + share**2 / np.maximum(subjects - 1, 1)
    widening = 1 + _WIDENING * np.sqrt(np.maximum(FEW_IMAGES - images, 0))
    return np.sqrt(total) * widening, 1 / spread


def trial_weights(question: Numbers) -> Floats:
    """Questions weigh equally, and so do a question's trials. The weights sum to 1."""
    counts = np.bincount(question)
    return 1 / counts[question] / np.count_nonzero(counts)


def estimate(trials: TrialMaps, by_trial: pd.Series) -> Estimate | None:
    """The mean of some trials' bits, by their numbers; None with fewer than five images."""
    chosen, bits = by_trial.index.to_numpy(), by_trial.to_numpy()
    question, image, subject = trials.question[chosen], trials.image[chosen], trials.subject[chosen]
    questions, images, subjects = (
        int(np.count_nonzero(np.bincount(codes))) for codes in (question, image, subject)
    )
    if images < MIN_IMAGES:
        return None
    shape = trials.subject.max() + 1, trials.image.max() + 1
    weights = trial_weights(question)
    mean = float(weights @ bits)
    errors = weights * (bits - mean)
    by_image = np.bincount(image, errors, shape[1]).astype(float)
    left = errors - by_image[image] * weights / np.bincount(image, weights)[image]
    left *= np.sqrt(subjects / (subjects - 1)) if subjects > 1 else 0
    by_image *= np.sqrt(images / (images - 1))
    by_both = sparse.csr_array((left, (subject, image)), shape)
    return Estimate(mean, questions, images, subjects, by_image, by_both)


def difference(first: Estimate, second: Estimate) -> Estimate:
    """Of two means, which may share images and subjects or not. Its counts are the smaller ones."""
    return Estimate(
        first.bits - second.bits,
        min(first.questions, second.questions),
        min(first.images, second.images),
        min(first.subjects, second.subjects),
        first.by_image - second.by_image,
        first.by_subject_and_image - second.by_subject_and_image,
    )


def ratio_interval(ratio: float, rest: Estimate, whole: Estimate) -> tuple[float, float]:
    """Fieller's interval for the ``ratio`` of some bits to a ``whole`` that is shown.

    ``rest`` is the mean of those bits less ``ratio`` times the whole's, trial by trial.
    """
    if not rest.image_variance or not whole.image_variance:
        return ratio - rest.margin() / whole.bits, ratio + rest.margin() / whole.bits
    together = rest.margin() * whole.margin() * float(_errors(rest) @ _errors(whole))
    room = whole.bits**2 - whole.margin() ** 2
    centre, arm = ratio - together / room, np.sqrt(together**2 + room * rest.margin() ** 2) / room
    return centre - arm, centre + arm


def joint_alpha(estimates: Iterable[Estimate]) -> float:
    """The level for each interval at which all hold together 95% of the time (max-t).

    An estimate's errors, by image and subject, are a direction, and correlated estimates point
    alike. Its t is a function of the angle between that direction and the study's luck, which is a
    random direction. So draw those, and see how small the least of the p-values gets.
    """
    varying = [(_errors(found), found.images) for found in estimates if found.image_variance > 0]
    if len(varying) < 2:
        return ALPHA
    rows, images = zip(*varying, strict=True)
    dimensions = min(images) - 1
    left, lengths, _ = np.linalg.svd(rows, full_matrices=False)
    directions = (left * lengths)[:, :dimensions]
    directions /= np.linalg.norm(directions, axis=1, keepdims=True).clip(1e-12)
    rng, spanned, nearest = np.random.default_rng(0), directions.shape[1], []
    for _ in range(_DRAWS // _DRAWS_AT_ONCE):
        luck = rng.standard_normal((_DRAWS_AT_ONCE, spanned))
        unspanned = 2 * rng.standard_gamma((dimensions - spanned) / 2, _DRAWS_AT_ONCE)
        nearest.append(((luck @ directions.T) ** 2).max(axis=1) / ((luck**2).sum(1) + unspanned))
    squared_sine = 1 - np.quantile(nearest, 1 - ALPHA)
    return float(
        np.clip(betainc((dimensions - 1) / 2, 0.5, squared_sine), ALPHA / len(rows), ALPHA)
    )


def _errors(found: Estimate) -> Floats:
    """Of length 1, with the images and the subjects weighed as in the estimate's variance."""
    scale = np.sqrt(found.subject_variance / (found.by_subject @ found.by_subject or 1))
    errors = np.concatenate([found.by_image, found.by_subject * scale])
    return errors / np.linalg.norm(errors)
