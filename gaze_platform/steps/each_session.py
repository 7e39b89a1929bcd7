"""What is done for each session alone: reading it, filtering its gaze, and quantizing that."""

from typing import TYPE_CHECKING, Any

from gaze_platform.engine.step import step
from gaze_platform.engine.tables import Output, Tables
from gaze_platform.networks.study_stimuli import StudyStimuli
from gaze_platform.recordings.files import SessionFiles
from gaze_platform.schemas.session_tables import DWELL, KEPT, SAMPLES
from gaze_platform.settings.method import Idt, Ivt, Method, Quantize, Screen
from gaze_platform.steps.regions import regions_by_image

if TYPE_CHECKING:
    from gaze_platform.engine.outputs import OutputStore
    from gaze_platform.recordings.sessions import Session
    from gaze_platform.stimuli.regions import Regions


@step(per="session", tables=(SAMPLES,), rejects=True)
def raw_sessions(recordings: SessionFiles) -> Output:
    """A session's samples and trials, read and checked. A bad session is rejected alone."""
    from gaze_platform.recordings.sessions import read_session

    return session_output(read_session(recordings))


def session_output(session: "Session") -> Output:
    from gaze_platform.recordings.copies import sampled_positions

    metadata = {
        "questions": sorted(session.trials.question_id.unique()),
        "subject": next(iter(session.trials.subject), ""),
        "source": session.info.source,
        "of_fixations": session.of_fixations,
        "info": session.info.model_dump(mode="json"),
        "rows": len(session.samples) + session.duplicates,
        "duplicates": session.duplicates,
        "cut_rows": session.cut_rows,
        "sampled_positions": sampled_positions(session.samples),
    }
    return Output({"trials": session.trials, "samples": session.samples}, metadata)


def as_session(raw: Tables) -> "Session":
    from gaze_platform.recordings.info import SessionInfo
    from gaze_platform.recordings.sessions import Session

    info = SessionInfo.model_validate(raw.metadata["info"])
    return Session(raw["trials"], raw["samples"], raw.metadata["of_fixations"], info)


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
    metadata = {
        "between_trials": len(session.samples) - len(result.samples),
        "steps": [] if session.of_fixations else signal.step_distances(result),
        "accuracy_deg": calibration and calibration.accuracy_deg,
        **figures,
    }
    tables = {"trials": result.trials.assign(**per_trial), "kept": result.kept}
    tables["points"] = signal.pooled_points(result.kept)
    tables |= {} if session.of_fixations else {"steps": result.steps}
    return Output(
        tables | ({"fixations": result.fixations} if len(result.fixations) else {}), metadata
    )


def _own_images(store: "OutputStore", session: str) -> dict[str, str]:
    image_of = store.metadata("question_bank")["images"]
    asked = store.metadata("raw_sessions", session).get("questions", ())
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
    image_of, regions = shown_questions.metadata["images"], regions_by_image(image_regions)
    images = [image_of.get(question) for question in session["trials"].question_id.tolist()]
    retried = sorted(set(images).intersection(image_regions.metadata["retried"]))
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
