"""Working through a long session in threads: a few whole trials, or a column, to each."""

import math
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from operator import itemgetter
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")

#: Few enough samples for the cache, and enough to outweigh the calls. It changes no result.
BLOCK_SIZE = 1 << 17
#: More than four would only wait for each other between NumPy's calls.
_THREADS = min(os.cpu_count() or 1, 4)


def map_blocks(work: Callable[[int, int], T], sizes: NDArray[np.intp]) -> list[T]:
    """``work(start, stop)`` for blocks that cover all the trials, whose ``sizes`` are given."""
    total = int(sizes.sum())
    if total <= BLOCK_SIZE:
        return [work(0, len(sizes))] if len(sizes) else []
    count = _THREADS * math.ceil(total / BLOCK_SIZE / _THREADS)  # as much for each thread
    block = (np.cumsum(sizes) - sizes) * count // total
    cuts = [*np.flatnonzero(np.diff(block, prepend=-1)).tolist(), len(sizes)]
    with ThreadPoolExecutor(_THREADS) as pool:
        return list(pool.map(work, cuts[:-1], cuts[1:]))


def rows_of(columns: dict[str, np.ndarray], chosen: NDArray[np.bool_]) -> dict[str, np.ndarray]:
    """The chosen rows of each column."""
    if len(chosen) <= BLOCK_SIZE:
        return {name: values[chosen] for name, values in columns.items()}
    with ThreadPoolExecutor(_THREADS) as pool:
        return dict(zip(columns, pool.map(itemgetter(chosen), columns.values()), strict=True))
