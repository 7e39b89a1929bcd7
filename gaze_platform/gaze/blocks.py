"""Working through a long session a few whole trials at a time."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")

#: Few enough samples for the cache, and enough to outweigh the calls. It changes no result.
BLOCK_SIZE = 1 << 17
#: More threads would only wait for each other between NumPy's calls.
_MOST_THREADS = 4


def map_blocks(work: Callable[[int, int], T], sizes: NDArray[np.intp]) -> list[T]:
    """``work(start, stop)`` for blocks that cover all the trials, whose ``sizes`` are given."""
    block = (np.cumsum(sizes) - sizes) // BLOCK_SIZE
    cuts = [*np.flatnonzero(np.diff(block, prepend=-1)).tolist(), len(sizes)]
    if len(cuts) <= 2:
        return [work(start, stop) for start, stop in pairwise(cuts)]
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as threads:
        return list(threads.map(work, cuts[:-1], cuts[1:]))
