"""Giving a session's time to regions."""

from typing import TYPE_CHECKING, Any

from gaze_platform.engine.step import step
from gaze_platform.engine.tables import Output, Tables
from gaze_platform.networks.study_stimuli import StudyStimuli
from gaze_platform.schemas.session_tables import DWELL
from gaze_platform.settings.method import Quantize
from gaze_platform.steps.regions import regions_by_image

if TYPE_CHECKING:
    from gaze_platform.engine.outputs import OutputStore
    from gaze_platform.stimuli.regions import Regions


def _own_images(store: "OutputStore", session: str) -> dict[str, str]:
    image_of = store.facts("question_bank")["images"]
    asked = store.facts("raw_sessions", session).get("questions", ())
    return {question: image_of[question] for question in asked if question in image_of}


def _own_regions(store: "OutputStore", session: str) -> object:
    study, shown = store.study, sorted(set(_own_images(store, session).values()))
    files = [study.image_key(what, image) for image in shown for what in ("regions", "picture")]
    return StudyStimuli(study).regions_key, files


#: For a session's step: only its own images count, so that a new image redoes no old session.
OWN_STIMULI: dict[str, Any] = {"shown_questions": _own_images, "image_regions": _own_regions}


def regions_of_trials(
    session: Tables, shown_questions: Tables, image_regions: Tables
) -> tuple[list["Regions | None"], str]:
    """Each trial's regions, if it has any; and the images that the next run will try again."""
    image_of, regions = shown_questions.facts["images"], regions_by_image(image_regions)
    images = [image_of.get(question) for question in session["trials"].question_id.tolist()]
    retried = sorted(set(images).intersection(image_regions.facts["retried"]))
    return [regions.get(image) for image in images], ", ".join(retried)


@step(per="session", tables=(DWELL,), key=OWN_STIMULI)
def quantized_gaze(
    filtered_gaze: Tables, shown_questions: Tables, image_regions: Tables, *, quantize: Quantize
) -> Output:
    """The time that each trial's kept samples gave to each region."""
    from gaze_platform.gaze import quantize as quantizing

    shown, retried = regions_of_trials(filtered_gaze, shown_questions, image_regions)
    dwell = quantizing.quantize(filtered_gaze["kept"], shown, quantize)
    return Output({"dwell": dwell}, transient_error=retried)
