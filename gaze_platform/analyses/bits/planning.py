"""Do I have enough? What a larger study would show, from this one's own variance.

The variance of a mean has three parts. One falls with the number of images, one with the number of
subjects, and the noise of single trials falls with both. It also grows in proportion to the effect:
a model that knows nothing gets nearly 0 bits on every trial. So a plan takes the variance per bit
from predictors that have an effect.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import stdtrit

from gaze_platform.analyses.bits.estimates import (
    ALPHA,
    MIN_BITS,
    Estimate,
    standard_error,
    trial_weights,
)
from gaze_platform.metrics.lattice import TrialMaps

POWER = 0.8
_MULTIPLES = (1, 2, 3)
#: No plan multiplies the images or the subjects by more than this.
_MOST = 200


@dataclass(frozen=True)
class Planner:
    """For one estimate, whose interval has the level ``alpha``."""

    now: Estimate
    #: The part of its ``image_variance`` that is the noise of single trials.
    noise: float
    alpha: float
    #: The predictor whose variance per bit is assumed. None for a gap between two models.
    like: "Planner | None" = None

    @property
    def floor(self) -> float:
        """What the interval has to lie above."""
        return MIN_BITS if self.like else 0

    def _reach(self, images: Any, subjects: Any) -> tuple[Any, Any]:
        """Half the interval's width, and how far above the floor an effect has to be."""
        per_image, per_subject = self.now.images / images, self.now.subjects / subjects
        of_images = (self.now.image_variance - self.noise * (1 - per_subject)) * per_image
        of_subjects = self.now.subject_variance * per_subject
        error, freedom = standard_error(of_images, of_subjects, images, subjects)
        margin = stdtrit(freedom, 1 - self.alpha / 2) * error
        return margin, margin + stdtrit(freedom, POWER) * error

    def _reach_for_one_bit(self, images: Any, subjects: Any) -> Any:
        return self._reach(images, subjects)[1] / np.sqrt(max(self.now.bits, self.now.margin()))

    def with_effect(self, references: Iterable["Planner"]) -> "Planner":
        """Plan with the largest variance per bit: its own, or that of one of the references."""
        size = self.now.images, self.now.subjects
        like = max((self, *references), key=lambda each: each._reach_for_one_bit(*size))
        return replace(self, like=like)

    def predict(self, images: Any, subjects: Any) -> tuple[Any, Any]:
        """For a study of this size: half the interval's width, and the smallest effect it shows."""
        margin, reach = self._reach(images, subjects)
        if self.like is None:
            return margin, reach
        half = self.like._reach_for_one_bit(images, subjects) / 2
        return margin, (half + np.sqrt(half**2 + MIN_BITS)) ** 2  # e = MIN_BITS + 2 × half × √e

    def cheapest(self, bits: float) -> tuple[int, int] | None:
        """The images and subjects with the fewest trials that would show so small an effect."""
        most = _MOST if self.now.subjects > 1 else 1  # one subject says nothing of what more add
        subjects = np.unique(np.geomspace(1, most, 60) * self.now.subjects // 1)
        subjects = subjects[self.predict(self.now.images * _MOST, subjects)[1] <= bits]
        if not len(subjects):
            return None
        too_few = np.full(len(subjects), self.now.images - 1)
        enough = np.full(len(subjects), self.now.images * _MOST)
        while (enough - too_few > 1).any():
            middle = (too_few + enough + 1) // 2
            shows = self.predict(middle, subjects)[1] <= bits
            too_few, enough = np.where(shows, too_few, middle), np.where(shows, middle, enough)
        best = (enough * subjects).argmin()
        return int(enough[best]), int(subjects[best])

    def rows(self) -> list[dict[str, object]]:
        """The rows of ``PLANNING``, without the names."""
        images, subjects = self.now.images, self.now.subjects
        buy = ""
        if subjects > 1:
            doubled = self.predict(2 * images, subjects)[1], self.predict(images, 2 * subjects)[1]
            buy = "images" if doubled[0] <= doubled[1] else "subjects"

        def row(goal: str, size: tuple[int, int]) -> dict[str, object]:
            names = ("images", "subjects", "margin_bits", "smallest_bits")
            return {"goal": goal, **dict(zip(names, (*size, *self.predict(*size)), strict=True))}

        rows = [
            row("now" if a == b == 1 else "larger", (images * a, subjects * b))
            for a, b in product(_MULTIPLES, _MULTIPLES if buy else (1,))
        ]
        margin, smallest = self.predict(images, subjects)
        effect = self.now.bits if self.like else abs(self.now.bits)
        goals = {"half": smallest / 2, "quarter": smallest / 4}
        goals |= {} if effect - margin > self.floor else {"observed": effect}
        for goal, bits in goals.items():
            if self.floor < bits < smallest:
                size = self.cheapest(bits)
                rows.append(row(goal, size) if size else {"goal": goal, "smallest_bits": bits})
        return [found | {"better_buy": buy} for found in rows]


def planner(trials: TrialMaps, bits: pd.Series, now: Estimate, alpha: float = ALPHA) -> Planner:
    """For the estimate ``now`` of these ``bits`` by trial."""
    chosen, values = bits.index.to_numpy(), bits.to_numpy()
    question = trials.question[chosen]
    count = np.bincount(question)[question]
    apart = values - np.bincount(question, values)[question] / count
    errors = trial_weights(question) * apart * np.sqrt(count / np.maximum(count - 1, 1))
    cells = sparse.csr_array((errors, (trials.subject[chosen], trials.image[chosen]))).data
    # Trials of one question also differ by their subjects' own levels, which are counted apart.
    noise = cells @ cells - now.subject_variance / now.images
    return Planner(now, float(np.clip(noise, 0, now.image_variance)), alpha)
