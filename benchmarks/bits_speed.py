"""The time of the bits against that of the scores on pixels, and their memory by number of models.

python -m benchmarks.bits_speed

The gaze is simulated: 300 questions on 150 images of 640 × 480. The model gives one map of that
size per question, and is also judged beyond the images' boxes.
"""

import sys
import time
import tracemalloc
from collections.abc import Callable
from statistics import median

import numpy as np

from gaze_platform.analyses.bits.comparisons import model_bits, reference_bits
from gaze_platform.analyses.bits.tables import Explained, bits_tables
from gaze_platform.analyses.pixel_scores.pixels import HumanMap
from gaze_platform.metrics.lattice import map_cells
from tests.support.bits_study import Simulated, simulate

SHAPE, IMAGES, REPEATS = (480, 640), 150, 3


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def times(study: Simulated) -> list[float]:
    """Of one model's pixel scores, of its three comparisons, and of people's with the baselines."""
    views, rng = study.views, np.random.default_rng(0)
    pairs = list(study.layers["question"].items())
    maps = [np.kron(layer.reshape(32, 32), np.ones((15, 20))) for _, layer in pairs[:10]]
    maps = [cells + rng.random(SHAPE) * cells.max() / 10 for cells in maps]  # as real maps, untied
    pixels = rng.integers(SHAPE[0] * SHAPE[1], size=12 * len(views) // len(pairs))
    elsewhere = rng.random((64, 64))

    def on_pixels() -> None:
        for number in range(len(pairs)):
            HumanMap(pixels, np.ones(len(pixels)), SHAPE).score(maps[number % 10], elsewhere)

    def comparisons() -> None:
        for number in range(len(pairs)):
            map_cells(maps[number % 10])
        assert len(model_bits(views, study.layers["question"], study.baselines)) == 3

    sides = on_pixels, comparisons, lambda: reference_bits(views, study.baselines)
    turns = [[seconds(side) for side in sides] for _ in range(REPEATS)]
    return list(map(median, zip(*turns, strict=True)))


def peak_mb(study: Simulated, models: int) -> float:
    """From the layers to the tables, with every pair of the models compared."""
    rng, layers = np.random.default_rng(0), study.layers["question"]

    def fitted(name: int) -> Explained:
        noisy = {key: layer * rng.random(len(layer)) for key, layer in layers.items()}
        return Explained(
            str(name), "model", model_bits(study.views, noisy, study.baselines), "regions"
        )

    tracemalloc.start()
    bits_tables(study.views, {}, map(fitted, range(models)), [])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def main() -> None:
    failed = False
    for subjects in (3, 15):
        study = simulate(0, IMAGES, subjects)
        pixel_s, model_s, people_s = times(study)
        print(
            f"{subjects} subjects: pixel scores {pixel_s:.1f} s; a model's comparisons "
            f"{model_s / pixel_s:.2f} of that; people's {people_s / pixel_s:.2f}"
        )
        failed |= model_s > pixel_s or people_s > 5 * pixel_s
    few, many = peak_mb(study, 2), peak_mb(study, 20)
    print(f"Peak memory: {few:.0f} MB with 2 models, {many:.0f} MB with 20")
    sys.exit(failed or many > 1.25 * few)


if __name__ == "__main__":
    main()
