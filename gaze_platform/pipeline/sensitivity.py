"""The steps that give the verdict again under the other reasonable choices."""

import io
from functools import cache, partial

import pandas as pd
from scipy import sparse

from gaze_platform.metrics.blind import Sparse
from gaze_platform.metrics.sensitivity import sweep
from gaze_platform.metrics.variants import Tallies, Tally, Variant, tallies
from gaze_platform.pipeline.entries import Built, Entry
from gaze_platform.pipeline.run import Run
from gaze_platform.pipeline.sessions import Job, regions_by_question
from gaze_platform.pipeline.stored import stored_session
from gaze_platform.pipeline.verdict import evidence
from gaze_platform.settings.method import Method, Screen
from gaze_platform.stimuli.regions import Regions

_COLUMNS = ["choice", "value", "kept_ms", "dwell_ms", "cells"]


def variant_gaze(run: Run, key: str) -> Job:
    """Filter and quantize a session under each variant. It is most of the sweep's work."""
    if run.ledger.facts("filtered_gaze", key)["fault"]:
        return Built
    entry, settings = run.ledger.entry("raw_sessions", key), run.settings
    return partial(_tally, entry, regions_by_question(run, key), settings.method, settings.screen)


def _tally(
    entry: Entry, regions: dict[str, Regions | None], method: Method, screen: Screen | None
) -> Built:
    session = stored_session(entry)
    if session.trials.empty:
        return Built()
    shown = [regions.get(question) for question in session.trials.question_id.tolist()]
    rows = [
        (*variant, t.kept_ms, _packed(t.dwell_ms), _packed(t.cells))
        if t
        else (*variant, [], b"", b"")
        for variant, t in tallies(session, shown, method, screen).items()
    ]
    return Built({"tallies": pd.DataFrame(rows, columns=_COLUMNS)})


def _packed(matrix: Sparse) -> bytes:
    content = io.BytesIO()
    sparse.save_npz(content, matrix, compressed=False)
    return content.getvalue()


def _read_tallies(run: Run, key: str) -> Tallies:
    unpacked = cache(lambda content: sparse.load_npz(io.BytesIO(content)))  # variants share cells
    rows = run.stored.table("variant_gaze", "tallies", key).to_numpy().tolist()
    return {
        Variant(choice, value): Tally(kept_ms, unpacked(dwell), unpacked(cells)) if dwell else None
        for choice, value, kept_ms, dwell, cells in rows
    }


def sensitivity(run: Run) -> Built:
    """Judge the study under each variant."""
    stored = run.stored
    keys = stored.trials.session.unique().tolist()

    def read() -> dict[str, Tallies]:
        return {key: _read_tallies(run, key) for key in run.track(keys, "Variants", len(keys))}

    choose = partial(stored.chosen, min_gaze_ms=run.settings.method.min_gaze_ms)
    return Built({"sensitivity": sweep(evidence(run), stored.trials, read, choose, run.track)})
