"""How often the bits' intervals hold the truth, and how often a rung is shown unearned.

python -m benchmarks.bits_simulation [STUDIES]

All gaze is simulated, and the subjects differ. A rung's truth is its mean over all the studies of
one size: what such a study finds on average, since a fit to few images is itself a little worse.
"""

import sys

import numpy as np

from gaze_platform.metrics.bits.estimates import Estimate
from gaze_platform.metrics.bits.groups import WHOLE, mean_of
from gaze_platform.metrics.bits.rungs import RUNGS, model_bits
from tests.support.bits_study import UNEARNED, simulate

SIZES = ((5, 3), (5, 10), (12, 5), (24, 10))


def _study(seed: int, images: int, subjects: int) -> dict[tuple[str, str], Estimate | None]:
    views, layers, boxes = simulate(seed, images, subjects)
    found = {}
    for name, own in layers.items():
        rungs = model_bits(views, own, boxes if name in ("boxes", "question") else None)
        found |= {(name, rung): mean_of(views, WHOLE.bits(bits)) for rung, bits in rungs.items()}
    return found


def rates(studies: int, images: int, subjects: int) -> tuple[list[float], list[float]]:
    """Per rung: how often an informed model's interval holds, and an uninformed model is shown."""
    found = [_study(seed, images, subjects) for seed in range(studies)]
    held = []
    for rung in RUNGS:
        own = [each["question", rung] for each in found]
        bits, margins = np.array([(e.bits, e.margin()) for e in own if e]).T
        held.append(float((abs(bits - bits.mean()) <= margins).mean()))
    shown = [
        np.mean([bool(e and e.shown) for e in (f[key] for f in found)]) for key in UNEARNED.items()
    ]
    return held, list(map(float, shown))


def main() -> None:
    studies = int(sys.argv[1]) if sys.argv[1:] else 300
    print(f"{studies} simulated studies of each size. Rungs: {', '.join(RUNGS)}.")
    for images, subjects in SIZES:
        held, shown = (
            [f"{rate:.1%}" for rate in each] for each in rates(studies, images, subjects)
        )
        print(
            f"{images} images × {subjects} subjects: holds", *held, "; unearned", *shown, flush=True
        )


if __name__ == "__main__":
    main()
