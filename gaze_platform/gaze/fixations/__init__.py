"""The fixation filters, ``ivt`` and ``idt``: in degrees and milliseconds, at any sampling rate."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gaze_platform.gaze.blocks import map_blocks
from gaze_platform.gaze.fixations.degrees import to_degrees
from gaze_platform.gaze.fixations.idt import compact_spans
from gaze_platform.gaze.fixations.ivt import slow_spans
from gaze_platform.gaze.fixations.merging import to_fixations
from gaze_platform.gaze.fixations.trace import Spans, Trace, bridge_gaps
from gaze_platform.gaze.trials import trial_edges
from gaze_platform.settings.filters import Idt, Ivt
from gaze_platform.settings.method import Method, Screen


def find_fixations(
    samples: pd.DataFrame, trials: pd.DataFrame, screen: Screen, method: Method
) -> Spans:
    """The first and last row of ``samples`` in each fixation.

    ``samples`` is in time order, with ``trial`` (row ``trial - 1`` of ``trials``), ``time_s``,
    ``x_px``, ``y_px`` and ``duration_ms``, the file's interval. A fixation lies within one trial,
    and starts and ends on a sample with a position; there may be lost samples between those.
    """
    settings = method.fixation_filter
    assert settings is not None
    time_s, x_px, y_px, interval_ms = (
        samples[name].to_numpy(float) for name in ("time_s", "x_px", "y_px", "duration_ms")
    )
    size_px = trials[["screen_width_px", "screen_height_px"]].to_numpy(float)
    edges = trial_edges(samples, len(trials))
    counts = np.diff(edges)

    def in_block(start: int, stop: int) -> NDArray[np.intp]:
        rows = slice(edges[start], edges[stop])
        x_share, y_share = (
            px[rows] / np.repeat(size_px[start:stop, axis], counts[start:stop])
            for axis, px in enumerate((x_px, y_px))
        )
        position = to_degrees(x_share, y_share, screen)
        starts = edges[start:stop] - rows.start
        trace = bridge_gaps(starts, time_s[rows], position, interval_ms[0], settings.max_gap_ms)
        return rows.start + _rows_of_fixations(trace, settings)

    found = map_blocks(in_block, counts) if len(samples) else []
    return Spans(*np.hstack([np.empty((2, 0), np.intp), *found]))


def _rows_of_fixations(trace: Trace, settings: Ivt | Idt) -> NDArray[np.intp]:
    if not len(trace):
        return np.empty((2, 0), np.intp)
    if isinstance(settings, Ivt):
        candidates = slow_spans(trace, settings)
    else:
        candidates = compact_spans(trace, settings)
    return trace.rows[np.stack(to_fixations(trace, candidates, settings))]
