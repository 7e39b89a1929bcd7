"""The fixation filters, ``ivt`` and ``idt``: in degrees and milliseconds, at any sampling rate."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gaze_platform.gaze.blocks import map_blocks
from gaze_platform.gaze.fixations.idt import compact_spans
from gaze_platform.gaze.fixations.ivt import slow_spans
from gaze_platform.gaze.fixations.trace import SLACK_MS, Spans, Trace, bridge_gaps, to_degrees
from gaze_platform.gaze.trials import TrialRows
from gaze_platform.settings.method import FixationFilter, Idt, Ivt, Method, Screen

#: The eye wobbles after a saccade and is briefly slow at each turn. Merging those moments would
#: draw the wobble into the next fixation.
_SHORTEST_REST_MS = 20


def find_fixations(
    samples: pd.DataFrame, trials: pd.DataFrame, rows: TrialRows, screen: Screen, method: Method
) -> Spans:
    """The first and last row of ``samples`` in each fixation.

    ``samples`` is as in a ``Session``. A fixation lies within one trial, and starts and ends on a
    sample with a position; there may be lost samples between those.
    """
    settings = method.fixation_filter
    assert settings is not None
    time_s, x_px, y_px, interval_ms = (
        samples[name].to_numpy(float) for name in ("time_s", "x_px", "y_px", "duration_ms")
    )
    width_px, height_px = (trials[f"screen_{s}_px"].to_numpy(float) for s in ("width", "height"))

    def in_block(block: slice) -> NDArray[np.intp]:
        own = rows.part(block)
        span = own.span
        # The samples between trials become NaN here, and are then passed over like lost ones.
        x_share = x_px[span] / own.per_sample(width_px[block])
        y_share = y_px[span] / own.per_sample(height_px[block])
        position, starts = to_degrees(x_share, y_share, screen), own.first - span.start
        trace = bridge_gaps(starts, time_s[span], position, interval_ms[0], settings.max_gap_ms)
        return span.start + _rows_of_fixations(trace, settings)

    found = map_blocks(in_block, rows.sizes) if len(samples) else []
    return Spans(*np.hstack([np.empty((2, 0), np.intp), *found]))


def _rows_of_fixations(trace: Trace, settings: Ivt | Idt) -> NDArray[np.intp]:
    if not len(trace):
        return np.empty((2, 0), np.intp)
    if isinstance(settings, Ivt):
        candidates = slow_spans(trace, settings)
    else:
        candidates = compact_spans(trace, settings)
    return trace.rows[np.stack(_merged(trace, candidates, settings))]


def _merged(trace: Trace, candidates: Spans, settings: FixationFilter) -> Spans:
    """Merge neighbours that are close in time and place, and keep what then lasts long enough."""
    rests = _lasting(trace, candidates, min(_SHORTEST_REST_MS, settings.min_duration_ms))
    first, last = rests
    pause_ms = (trace.time_s[first[1:]] - trace.time_s[last[:-1]]) * 1000 - trace.interval_ms
    apart = np.ones(len(first) + 1, bool)
    apart[1:-1] = (
        (pause_ms > settings.merge_within_ms + SLACK_MS)
        | (np.abs(np.diff(trace.centres(rests))) >= settings.merge_within_deg)
        | (np.diff(trace.segment_of(first)) != 0)
    )
    return _lasting(trace, Spans(first[apart[:-1]], last[apart[1:]]), settings.min_duration_ms)


def _lasting(trace: Trace, spans: Spans, duration_ms: float) -> Spans:
    return spans.where(trace.durations_ms(spans) >= duration_ms - SLACK_MS)
