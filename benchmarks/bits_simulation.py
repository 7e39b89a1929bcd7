"""How often the bits' intervals hold the truth, and how often a comparison is shown unearned.

python -m benchmarks.bits_simulation [STUDIES]

All gaze is simulated, and the subjects differ. The truth is what a study's fits explain on new
images and subjects. A harder target is given too: the mean result of all studies of that size. An
interval misses that more often, because it leaves out the luck of the fits themselves.
"""

import sys
from functools import cache
from typing import Any

import numpy as np

from gaze_platform.analyses.bits.comparisons import COMPARISONS, for_model, model_bits
from gaze_platform.analyses.bits.estimates import estimate
from gaze_platform.analyses.bits.groups import WHOLE
from tests.support.bits_study import UNEARNED, simulate

SIZES = ((5, 2), (5, 3), (5, 10), (8, 5), (10, 3), (11, 10), (12, 5), (24, 10))
SIMULATED = tuple(UNEARNED.values())


@cache
def _population() -> Any:
    views, layers, boxes = simulate(10**6, images=150, subjects=2, alike=True)
    return for_model(layers["question"], views, boxes)


def results(studies: int, images: int, subjects: int) -> np.ndarray:
    """An informed model's bits, their margin and the truth, as [3, studies, comparisons]."""
    found = []
    for seed in range(studies):
        views, layers, boxes = simulate(seed, images, subjects)
        fitter = for_model(layers["question"], views, boxes)
        fits = fitter.fits([terms for name in SIMULATED for terms in COMPARISONS[name]], {})
        bits, truth = fitter.bits(fits, SIMULATED), _population().bits(fits, SIMULATED)
        for comparison in SIMULATED:
            mean = estimate(views, WHOLE.bits(bits[comparison]))
            assert mean
            found.append((mean.bits, mean.margin(), truth[comparison].to_numpy().mean()))
    return np.reshape(found, (studies, len(SIMULATED), 3)).transpose(2, 0, 1)


def coverage(studies: int, images: int, subjects: int) -> np.ndarray:
    """Per comparison, how often the interval holds the truth; and the mean result."""
    means, margins, truths = results(studies, images, subjects)
    return np.array(
        [(abs(means - t) <= margins).mean(axis=0) for t in (truths, means.mean(axis=0))]
    )


def unearned(studies: int, images: int, subjects: int) -> np.ndarray:
    """Per comparison, how often it is shown for a model that knows only what lies below it."""
    shown = []
    for seed in range(studies):
        views, layers, boxes = simulate(seed, images, subjects)
        for name, comparison in UNEARNED.items():
            bits = model_bits(views, layers[name], boxes, [comparison])[comparison]
            mean = estimate(views, WHOLE.bits(bits))
            shown.append(bool(mean and mean.is_shown()))
    return np.reshape(shown, (studies, -1)).mean(axis=0)


def main() -> None:
    studies = int(sys.argv[1]) if sys.argv[1:] else 200
    print(f"{studies} simulated studies of each size. Comparisons: {', '.join(SIMULATED)}.")
    for size in SIZES:
        print("{} images × {} subjects".format(*size))
        rates = *coverage(studies, *size), unearned(studies, *size)
        for label, each in zip(("holds the truth", "the mean", "unearned"), rates, strict=True):
            print(f"{label:>18}", *(f"{rate:6.1%}" for rate in each), flush=True)


if __name__ == "__main__":
    main()
