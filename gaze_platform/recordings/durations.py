"""Durations that do not depend on when the clock started."""

import numpy as np
from numpy.typing import NDArray

#: Differences are rounded to half microseconds, since a median may lie midway between two whole
#: ones.
_TICKS_PER_S = 2e6


def elapsed_ms(start_s: NDArray[np.float64], end_s: NDArray[np.float64]) -> NDArray[np.float64]:
    """The time from each start to its end."""
    return _as_written_ms(end_s - start_s, np.maximum(np.abs(start_s), np.abs(end_s)))


def median_interval_ms(time_s: NDArray[np.float64]) -> float:
    """The median interval between distinct, sorted stamps; 0 if there are fewer than two."""
    if len(time_s) < 2:
        return 0.0
    intervals = np.diff(time_s)
    intervals.sort()  # several times faster than NumPy's median, on values that are mostly equal
    median_s = float(intervals[(len(intervals) - 1) // 2] + intervals[len(intervals) // 2]) / 2
    return float(_as_written_ms(median_s, np.abs(time_s[[0, -1]]).max()))


def _as_written_ms(difference_s: np.ndarray | float, stamp_s: np.ndarray) -> NDArray[np.float64]:
    """Take the rounding error of floats out of a difference between two stamps.

    A float holds seconds since 1970 to a quarter of a microsecond. That would make 60 ms between
    two of them 59.9999 ms, which is too short a dwell.
    """
    ticks = np.rint(difference_s * _TICKS_PER_S)
    only_rounding = np.abs(ticks / _TICKS_PER_S - difference_s) <= np.spacing(stamp_s)
    return np.where(only_rounding, ticks / (_TICKS_PER_S / 1000), difference_s * 1000)
