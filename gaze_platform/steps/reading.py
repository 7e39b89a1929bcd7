"""Reading a session's files."""

from typing import TYPE_CHECKING

from gaze_platform.engine.step import step
from gaze_platform.engine.tables import Output, Tables
from gaze_platform.recordings.files import SessionFiles
from gaze_platform.schemas.session_tables import SAMPLES

if TYPE_CHECKING:
    from gaze_platform.recordings.sessions import Session


@step(per="session", tables=(SAMPLES,), rejects=True)
def raw_sessions(recordings: SessionFiles) -> Output:
    """A session's samples and trials, read and checked. A bad session is rejected alone."""
    from gaze_platform.recordings.sessions import read_session

    return session_output(read_session(recordings))


def session_output(session: "Session") -> Output:
    from gaze_platform.recordings.copies import sampled_positions

    facts = {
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
    return Output({"trials": session.trials, "samples": session.samples}, facts)


def as_session(raw: Tables) -> "Session":
    from gaze_platform.recordings.info import SessionInfo
    from gaze_platform.recordings.sessions import Session

    info = SessionInfo.model_validate(raw.facts["info"])
    return Session(raw["trials"], raw["samples"], raw.facts["of_fixations"], info)
