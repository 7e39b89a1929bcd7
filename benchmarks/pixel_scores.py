"""NSS, AUC, CC, KL and SIM of one 640 × 480 map, the human map included, against pysaliency.

python -m benchmarks.pixel_scores

The fixations are simulated. Our side also computes the rank correlation at 14 × 14.
"""

import time
from collections.abc import Callable
from functools import partial
from statistics import median

import numpy as np
from pysaliency import metrics
from pysaliency.roc import general_rocs_per_positive
from scipy.ndimage import gaussian_filter

from gaze_platform.analyses.pixel_scores.pixels import HumanMap
from gaze_platform.metrics.lattice import BLUR

SHAPE, FIXATIONS, REPEATS = (480, 640), 150, 21


def ours(saliency: np.ndarray, ys: np.ndarray, xs: np.ndarray) -> dict[str, float]:
    return HumanMap(ys * SHAPE[1] + xs, np.ones(len(xs)), SHAPE).score(saliency)


def peer(saliency: np.ndarray, ys: np.ndarray, xs: np.ndarray) -> dict[str, float]:
    """pysaliency's own functions, without the overhead of its model classes."""
    counts = np.zeros(SHAPE)
    np.add.at(counts, (ys, xs), 1)
    human = gaussian_filter(counts, BLUR * max(SHAPE))
    return {
        "nss": metrics.NSS(saliency, xs, ys).mean(),
        "auc": general_rocs_per_positive(saliency[ys, xs], saliency.ravel()).mean(),
        "cc": metrics.CC(saliency, human),
        "kl": metrics.MIT_KLDiv(saliency, human),
        "sim": metrics.SIM(saliency, human),
    }


def cpu_ms(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return (time.process_time() - start) * 1000


def main() -> None:
    rng = np.random.default_rng(0)
    saliency = gaussian_filter(rng.random(SHAPE), 25)
    saliency = np.exp((saliency - saliency.mean()) / saliency.std())
    pixels = rng.choice(saliency.size, FIXATIONS, p=saliency.ravel() / saliency.sum())
    sides = [partial(side, saliency, *np.divmod(pixels, SHAPE[1])) for side in (ours, peer)]
    np.seterr(divide="ignore")  # pysaliency takes the logarithm of 0
    found, expected = (side() for side in sides)
    print(f"{'':10}{'ours':>12}{'pysaliency':>12}")
    for name, value in expected.items():
        print(f"{name:10}{found[name]:12.6f}{value:12.6f}")
        np.testing.assert_allclose(found[name], value, atol=1e-5)
    turns = [[cpu_ms(side) for side in sides] for _ in range(REPEATS)]
    our_ms, peer_ms = map(median, zip(*turns, strict=True))
    print(f"{'CPU ms':10}{our_ms:12.1f}{peer_ms:12.1f}   {peer_ms / our_ms:.1f} times faster")


if __name__ == "__main__":
    main()
