"""Reading region features ahead of the network that needs them."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from gaze_platform.errors import GazeError
from gaze_platform.stimuli.features import Floats, RegionFeatures

T = TypeVar("T")
R = TypeVar("R")

SEEN_REGIONS = 100
_READERS = 4


class Seen(NamedTuple):
    """The regions of an image that MCAN sees."""

    features: Floats
    #: For each of the image's first 100 regions, whether it has a row in ``features``.
    real: NDArray[np.bool_]


def read_seen(files: RegionFeatures, image_id: str, width: int) -> Seen:
    """The first 100 regions, without those of all zeros, which MCAN takes for padding."""
    features = files.features(image_id)[:SEEN_REGIONS]
    if features.shape[1] != width:
        raise GazeError(
            f"Image {image_id} has features of width {features.shape[1]:,}, but the network takes "
            f"{width:,}. Use the same kind of features for training and for every image."
        )
    real = np.asarray(features.any(axis=1))
    if not real.any():
        raise GazeError(f"Image {image_id} has no features but zeros. Extract them again.")
    return Seen(np.ascontiguousarray(features[real]), real)


def prefetched(read: Callable[[T], R], items: Iterable[T], ahead: int) -> Iterator[R]:
    """``read`` of each item in turn, with threads at work on no more than ``ahead`` further."""
    pool = ThreadPoolExecutor(_READERS)
    waiting: deque[Future[R]] = deque()
    try:
        for item in items:
            waiting.append(pool.submit(read, item))
            if len(waiting) > ahead:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
