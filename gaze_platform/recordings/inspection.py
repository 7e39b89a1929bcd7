"""How a gaze file was understood, as figures that can be checked against what is known of it."""

from collections import Counter
from typing import Any

import numpy as np

from gaze_platform.recordings.formats.clock import interval
from gaze_platform.recordings.formats.export import Export, Scanpaths


def summarise(content: Export | Scanpaths) -> dict[str, Any]:
    """Plain values for JSON. A fixation is one sample; what the file does not give is ``None``."""
    figures = _of_export(content) if isinstance(content, Export) else _of_scanpaths(content)
    return {"format": content.format, **figures, "cut_rows": content.cut_rows}


def _of_export(export: Export) -> dict[str, Any]:
    recordings = export.recordings
    times = [recording.samples.time_s.to_numpy() for recording in recordings]
    of_fixations = "end_s" in recordings[0].samples
    ends = [r.samples["end_s" if of_fixations else "time_s"].max() for r in recordings]
    interval_s = np.nan if of_fixations else _period(max(times, key=len))
    screens = {size for recording in recordings for _, size in recording.screens}
    screen = screens.pop() if len(screens) == 1 else None
    return {
        "kind": "fixations" if of_fixations else "samples",
        "samples": sum(map(len, times)),
        "lost": sum(int(recording.samples.x.isna().sum()) for recording in recordings),
        "rate_hz": None if np.isnan(interval_s) else round(1 / max(interval_s, 1e-9), 2),
        "duration_s": round(float(sum(ends) - sum(time_s[0] for time_s in times)), 6),
        "clock": export.clock,
        "start_s": round(float(min(time_s[0] for time_s in times)), 6),
        "end_s": round(float(max(ends)), 6),
        "restarts": sum(recording.restarts for recording in recordings),
        "duplicates": sum(int((np.diff(time_s) == 0).sum()) for time_s in times),
        "eyes": export.eyes,
        "position_unit": export.position_unit,
        "screen_px": [round(side) for side in screen] if screen else None,
        "validations": [v.figures for r in recordings for v in r.validations if v.figures],
        "recordings": len(recordings),
        "subjects": list(dict.fromkeys(r.subject for r in recordings if r.subject)),
        "stimuli": dict(Counter(s.names[0] for r in recordings for s in r.showings)),
        "messages": dict(Counter(m.text for r in recordings for m in r.messages)),
        "other_rows": export.other_rows,
    }


def _period(time_s: np.ndarray) -> float:
    """The mean of the intervals near their median: gaps are left out, and jitter cancels."""
    steps, typical = np.diff(time_s), interval(time_s)
    near = steps[np.abs(steps - typical) <= typical / 2]
    return float(near.mean()) if len(near) else typical


def _of_scanpaths(scanpaths: Scanpaths) -> dict[str, Any]:
    fixations = scanpaths.fixations
    return {
        "kind": "fixations",
        "samples": len(fixations),
        "lost": int(fixations.x.isna().sum()),
        "rate_hz": None,
        "duration_s": round(float(fixations.duration_ms.sum()) / 1000, 6),
        "position_unit": scanpaths.position_unit,
        "screen_px": list(scanpaths.screen_px) if scanpaths.screen_px else None,
        "subjects": scanpaths.trials.subject.unique().tolist(),
        "questions": len(scanpaths.questions),
        "trials": len(scanpaths.trials),
        "notes": list(scanpaths.notes),
    }
