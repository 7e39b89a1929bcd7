"""Intervals by a seeded bootstrap over images, since an image's questions are not independent."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit

RESAMPLES = 2000
#: With four images, luck alone puts all of them on one side more often than one time in twenty.
MIN_IMAGES = 5
_TAIL = 0.025
_BLOCKS = 10


@lru_cache(maxsize=16)
def _draws(images: int) -> list[NDArray[np.uint8]]:
    """How often each resample draws each image, in blocks that bound the memory."""
    rng, rows = np.random.default_rng(0), RESAMPLES // _BLOCKS
    offsets = np.arange(rows)[:, None] * images
    drawn = ((rng.integers(images, size=(rows, images)) + offsets).ravel() for _ in range(_BLOCKS))
    counts = (np.bincount(block, minlength=rows * images) for block in drawn)
    return [block.astype(np.uint8).reshape(rows, images) for block in counts]


def bootstrap(
    values: NDArray[np.float64],
    image: NDArray[np.intp],
    statistic: Callable[..., np.ndarray] = np.asarray,
    family: int = 1,
) -> tuple[float, float, float, int]:
    """A statistic of means over questions, the two ends of its 95% interval, and the images.

    ``values`` has a column per question, and a row for each argument of ``statistic``. The
    percentile interval is too narrow for few images, so each arm is stretched as Student's t
    stretches the normal interval. A ``family`` of intervals shares the 5% (Bonferroni).
    """
    values = np.atleast_2d(values)
    estimate = float(statistic(*values.mean(axis=1)))
    image = np.unique(image, return_inverse=True)[1]
    images = int(image.max()) + 1
    if images < MIN_IMAGES:
        return estimate, np.nan, np.nan, images
    sums = np.column_stack([np.bincount(image, row) for row in (*values, None)])
    totals = np.concatenate([block.astype(float) @ sums for block in _draws(images)]).T
    arms = np.quantile(statistic(*totals[:-1] / totals[-1]), [_TAIL, 1 - _TAIL]) - estimate
    stretch = np.sqrt(images / (images - 1)) * stdtrit(images - 1, _TAIL / family) / ndtri(_TAIL)
    return (
        estimate,
        estimate + stretch * min(arms[0], 0),
        estimate + stretch * max(arms[1], 0),
        images,
    )


def columns(
    name: str, values: NDArray[np.float64], image: NDArray[np.intp], ends: Any, **options: Any
) -> dict[str, Any]:
    """A ``bootstrap`` as the columns of a table. Its interval stops at the scale's ``ends``."""
    estimate, low, high, images = bootstrap(values, image, **options)
    interval = {f"{name}_low": np.maximum(low, ends[0]), f"{name}_high": np.minimum(high, ends[1])}
    return {"questions": len(image), "images": images, name: estimate, **interval}
