"""The gaze that the analyses share: that of the used trials, and that under other choices."""

from typing import TYPE_CHECKING, Any

from gaze_platform.engine.step import step
from gaze_platform.engine.tables import Output, Parts, Tables
from gaze_platform.schemas.session_tables import MATRICES, VARIANT_DWELL
from gaze_platform.settings.method import Idt, Ivt, Method, Quantize, Screen, Time, time_windows
from gaze_platform.steps.each_session import OWN_STIMULI, as_session, regions_of_trials

if TYPE_CHECKING:
    from gaze_platform.metrics.study_gaze import StudyGaze
    from gaze_platform.metrics.variants import VariantGaze

_KEPT = "filtered_gaze.x_rel filtered_gaze.y_rel filtered_gaze.duration_ms session_quality.used"


@step(stored=(MATRICES,), lineage=dict.fromkeys(MATRICES.names, _KEPT))
def trial_maps(
    filtered_gaze: Parts, session_quality: Tables, image_regions: Tables, *, time: Time
) -> Output:
    """The used trials' gaze on a lattice, with their questions and regions."""
    from gaze_platform.metrics.study_gaze import gaze_matrices

    trials, pooled = session_quality["trials"], is_pooled(session_quality)
    tables = {"matrices": gaze_matrices(trials, filtered_gaze.parts, None if pooled else time)}
    tables |= {"questions": session_quality["questions"], "regions": image_regions["regions"]}
    tables["used"] = trials[trials.used].reset_index(drop=True)
    return Output(tables, {"pooled": pooled, "windows": [] if pooled else [*time_windows(time)]})


def is_pooled(session_quality: Tables) -> bool:
    """Whether the used gaze is pooled maps, which are never used beside single people's."""
    from gaze_platform.recordings.info import POOLED

    trials, sessions = session_quality["trials"], session_quality["sessions"]
    return bool(trials.session[trials.used].isin(sessions.session[sessions.source == POOLED]).any())


def as_study_gaze(trial_maps: Tables) -> "StudyGaze":
    from gaze_platform.metrics.study_gaze import StudyGaze

    return trial_maps.converted(StudyGaze)


@step(per="session", tables=(VARIANT_DWELL,), key=OWN_STIMULI, asset="sensitivity", background=True)
def variant_gaze(
    raw_sessions: Tables,
    filtered_gaze: Tables,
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
    """Each session's time on regions and on a lattice, in the study and under each variant."""
    from gaze_platform.metrics.variants import dwell_table

    shown, retried = regions_of_trials(raw_sessions, shown_questions, image_regions)
    if not shown:
        return Output()
    method = Method(filter=filter, drift=drift, ivt=ivt, idt=idt, quantize=quantize)
    found = dwell_table(as_session(raw_sessions), filtered_gaze, shown, method, screen)
    return Output({"dwell": found}, transient_error=retried)


def as_variant_gaze(
    variant_gaze: Parts, session_quality: Tables, min_gaze_ms: float
) -> "VariantGaze":
    from gaze_platform.metrics.variants import VariantGaze, read_dwell

    trials = session_quality["trials"]
    sessions = {
        key: read_dwell(variant_gaze.parts[key]["dwell"]) for key in trials.session.unique()
    }
    return VariantGaze(trials, session_quality["questions"], sessions, min_gaze_ms)
