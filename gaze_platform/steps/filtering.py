"""Cutting a session into trials, and filtering its samples."""

from typing import Any

from gaze_platform.engine.step import step
from gaze_platform.engine.tables import Output, Tables
from gaze_platform.schemas.session_tables import KEPT
from gaze_platform.settings.method import Idt, Ivt, Method, Screen
from gaze_platform.steps.reading import as_session


@step(per="session", tables=(KEPT,), rejects=True)
def filtered_gaze(
    raw_sessions: Tables,
    *,
    filter: Any,
    drift: Any,
    ivt: Ivt,
    idt: Idt,
    screen: Screen | None,
    max_frozen_ms: float,
) -> Output:
    """A session's samples within trials, less the lost, the off-image and the saccades."""
    from gaze_platform.gaze import signal
    from gaze_platform.gaze.filtering import filter_session

    session = as_session(raw_sessions)
    result = filter_session(session, Method(filter=filter, drift=drift, ivt=ivt, idt=idt), screen)
    per_trial, figures = signal.measure(session, result.samples, max_frozen_ms)
    calibration = session.info.calibration
    facts = {
        "between_trials": len(session.samples) - len(result.samples),
        "steps": [] if session.of_fixations else signal.step_distances(result),
        "accuracy_deg": calibration and calibration.accuracy_deg,
        **figures,
    }
    tables = {"trials": result.trials.assign(**per_trial), "kept": result.kept}
    tables["points"] = signal.pooled_points(result.kept)
    tables |= {} if session.of_fixations else {"steps": result.steps}
    return Output(
        tables | ({"fixations": result.fixations} if len(result.fixations) else {}), facts
    )
