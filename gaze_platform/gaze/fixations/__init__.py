"""The fixation filters, ``ivt`` and ``idt``: in degrees and milliseconds, at any sampling rate."""

from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gaze_platform.gaze.fixations.degrees import to_degrees
from gaze_platform.gaze.fixations.idt import compact_spans
from gaze_platform.gaze.fixations.ivt import slow_spans
from gaze_platform.gaze.fixations.merging import to_fixations
from gaze_platform.gaze.fixations.trace import Spans, bridge_gaps
from gaze_platform.study.settings.filters import Idt, Ivt
from gaze_platform.study.settings.method import Method, Screen

#: Whole trials are filtered about this many samples at a time, which stay in the CPU's cache.
_BLOCK_SAMPLES = 1 << 15


def label_fixations(
    samples: pd.DataFrame, trials: pd.DataFrame, screen: Screen, method: Method
) -> NDArray[np.int64]:
    """Give each sample the number of its fixation, from 0 in time order, or -1.

    ``samples`` is in time order, with ``trial`` (row ``trial - 1`` of ``trials``), ``time_s``,
    ``x_px``, ``y_px`` and ``duration_ms``, the file's interval. A fixation lies within one trial,
    and starts and ends on a sample with a position; lost samples between those carry its number.
    """
    settings = {"ivt": method.ivt, "idt": method.idt}[method.filter]
    trial, time_s, x_px, y_px, interval_ms = (
        samples[name].to_numpy() for name in ("trial", "time_s", "x_px", "y_px", "duration_ms")
    )
    width_px, height_px = (
        trials[name].to_numpy(float) for name in ("screen_width_px", "screen_height_px")
    )
    cuts = np.unique([*np.searchsorted(trial, trial[::_BLOCK_SAMPLES]), len(trial)])
    edges = [np.empty(0, np.int64)]
    for start, stop in pairwise(cuts):
        rows = slice(start, stop)
        shown = trial[rows] - 1
        position = to_degrees(x_px[rows] / width_px[shown], y_px[rows] / height_px[shown], screen)
        found = _find(trial[rows], time_s[rows], position, interval_ms[0], settings)
        edges.append(start + np.column_stack([found.first, found.last + 1]).ravel())

    # The session alternates between no fixation and the next one.
    lengths = np.diff(np.concatenate(edges), prepend=0, append=len(trial))
    labels = np.full(len(lengths), -1, np.int64)
    labels[1::2] = np.arange(len(lengths) // 2)
    return np.repeat(labels, lengths)


def _find(
    trial: NDArray[np.int64],
    time_s: NDArray[np.float64],
    position: NDArray[np.complex128],
    interval_ms: float,
    settings: Ivt | Idt,
) -> Spans:
    trace = bridge_gaps(trial, time_s, position, interval_ms, settings.max_gap_ms)
    if not len(trace):
        return Spans(trace.rows, trace.rows)
    if isinstance(settings, Ivt):
        candidates = slow_spans(trace, settings)
    else:
        candidates = compact_spans(trace, settings)
    first, last = to_fixations(trace, candidates, settings)
    return Spans(trace.rows[first], trace.rows[last])
