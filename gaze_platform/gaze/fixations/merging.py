"""From a filter's candidates to fixations: merging those that noise split, dropping short ones."""

import numpy as np

from gaze_platform.gaze.fixations.trace import SLACK_MS, Spans, Trace
from gaze_platform.settings.method import FixationFilter

#: The eye wobbles after a saccade and is briefly slow at each turn. Merging those moments would
#: draw the wobble into the next fixation.
_SHORTEST_REST_MS = 20


def to_fixations(trace: Trace, candidates: Spans, settings: FixationFilter) -> Spans:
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
