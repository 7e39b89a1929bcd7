"""Sharing the work on a long session between threads, by blocks of trials."""

import math
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")

#: Samples per block: enough to outweigh the cost of a NumPy call. It changes no result.
BLOCK_SIZE = 1 << 17
#: More than four threads would only wait for the GIL.
_THREADS = min(os.cpu_count() or 1, 4)


def map_blocks(work: Callable[[slice], T], sizes: NDArray[np.intp]) -> list[T]:
    """Call ``work`` on slices that together cover the trials, which have ``sizes`` samples."""
    total = int(sizes.sum())
    if total <= BLOCK_SIZE:
        return [work(slice(0, len(sizes)))] if len(sizes) else []
    count = _THREADS * math.ceil(total / BLOCK_SIZE / _THREADS)  # as many for each thread
    block = (np.cumsum(sizes) - sizes) * count // total
    cuts = [*np.flatnonzero(np.diff(block, prepend=-1)).tolist(), len(sizes)]
    with ThreadPoolExecutor(_THREADS) as pool:
        return list(pool.map(work, map(slice, cuts[:-1], cuts[1:])))
