"""The verdict again, under the other reasonable choices."""

import io
from collections.abc import Mapping
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from gaze_platform.progress import Track
from gaze_platform.schemas.verdict_tables import SENSITIVITY_TABLES
from gaze_platform.settings.filters import Idt, Ivt
from gaze_platform.settings.method import Method, Quantize, Screen
from gaze_platform.steps.quantizing import OWN_STIMULI, regions_of_trials
from gaze_platform.steps.reading import as_session
from gaze_platform.steps.verdict import scoring_inputs
from gaze_platform.store.model_files import ModelFiles
from gaze_platform.store.step import step
from gaze_platform.store.tables import Output, Parts, Tables

if TYPE_CHECKING:
    from gaze_platform.metrics.variants import Tallies

_COLUMNS = ["choice", "value", "kept_ms", "dwell_ms", "cells"]


@step(per="session", key=OWN_STIMULI)
def variant_gaze(
    raw_sessions: Tables,
    filtered_gaze: Tables,  # a session that the filter rejected is passed over
    shown_questions: Tables,
    image_regions: Tables,
    *,
    filter: Any,
    drift: Any,
    ivt: Ivt,
    idt: Idt,
    quantize: Quantize,
    screen: Screen | None,
) -> Output:
    """Each session, filtered and quantized under each variant. It is most of the sweep's work."""
    import pandas as pd

    from gaze_platform.metrics.variants import tallies

    shown, retried = regions_of_trials(raw_sessions, shown_questions, image_regions)
    if not shown:
        return Output()
    method = Method(filter=filter, drift=drift, ivt=ivt, idt=idt, quantize=quantize)
    rows = [
        (*variant, t.kept_ms, _packed(t.dwell_ms), _packed(t.cells))
        if t
        else (*variant, [], b"", b"")
        for variant, t in tallies(as_session(raw_sessions), shown, method, screen).items()
    ]
    return Output({"tallies": pd.DataFrame(rows, columns=_COLUMNS)}, transient_error=retried)


def _packed(matrix: Any) -> bytes:
    from scipy import sparse

    content = io.BytesIO()
    sparse.save_npz(content, matrix, compressed=False)
    return content.getvalue()


def _as_tallies(variant_gaze: Tables) -> "Tallies":
    from scipy import sparse

    from gaze_platform.metrics.variants import Tally, Variant

    unpacked = cache(lambda content: sparse.load_npz(io.BytesIO(content)))  # variants share cells
    return {
        Variant(choice, value): Tally(kept_ms, unpacked(dwell), unpacked(cells)) if dwell else None
        for choice, value, kept_ms, dwell, cells in variant_gaze["tallies"].to_numpy().tolist()
    }


@step(tables=SENSITIVITY_TABLES)
def sensitivity(
    verdict: Tables,
    variant_gaze: Parts,
    session_quality: Tables,
    image_regions: Tables,
    attention: Parts,
    model_files: Mapping[str, ModelFiles],
    *,
    method: Method,
    progress: Track,
) -> Output:
    """The verdict again, under each other reasonable choice of method."""
    from gaze_platform.gaze.trials import choose_trials
    from gaze_platform.metrics.sensitivity import sweep

    trials = session_quality["trials"]
    keys = trials.session.unique().tolist()

    def read() -> dict[str, "Tallies"]:
        return {
            key: _as_tallies(variant_gaze.parts[key])
            for key in progress(keys, "Variants", len(keys))
        }

    inputs = scoring_inputs(session_quality, image_regions, attention, model_files, method)
    choose = partial(choose_trials, min_gaze_ms=method.min_gaze_ms)
    return Output({"sensitivity": sweep(inputs, trials, read, choose, progress)})
