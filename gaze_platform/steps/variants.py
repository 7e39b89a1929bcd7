"""Each session's gaze under the other reasonable choices of method."""

from typing import TYPE_CHECKING, Any

from gaze_platform.engine.step import step
from gaze_platform.engine.tables import Output, Parts, Tables
from gaze_platform.progress import Track
from gaze_platform.settings.method import Idt, Ivt, Method, Quantize, Screen
from gaze_platform.steps.quantizing import OWN_STIMULI, regions_of_trials
from gaze_platform.steps.reading import as_session

if TYPE_CHECKING:
    from gaze_platform.metrics.variants import VariantGaze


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
    """Each session's time on regions and on a lattice, in the study and under each variant."""
    from gaze_platform.metrics.variants import tallies, tally_table

    shown, retried = regions_of_trials(raw_sessions, shown_questions, image_regions)
    if not shown:
        return Output()
    method = Method(filter=filter, drift=drift, ivt=ivt, idt=idt, quantize=quantize)
    found = tallies(as_session(raw_sessions), shown, method, screen)
    return Output({"tallies": tally_table(found)}, transient_error=retried)


def as_variant_gaze(
    variant_gaze: Parts, session_quality: Tables, min_gaze_ms: float, progress: Track
) -> "VariantGaze":
    from gaze_platform.metrics.variants import VariantGaze, read_tallies

    trials = session_quality["trials"]
    keys = progress(trials.session.unique(), "Pooling gaze", trials.session.nunique())
    sessions = {key: read_tallies(variant_gaze.parts[key]["tallies"]) for key in keys}
    return VariantGaze(trials, session_quality["questions"], sessions, min_gaze_ms)
