"""The study's questions, and those among them that people are shown."""

from pathlib import Path
from typing import TYPE_CHECKING

from gaze_platform.engine.step import step
from gaze_platform.engine.tables import Output, Parts, Tables
from gaze_platform.settings.stimuli import Stimuli

if TYPE_CHECKING:
    from gaze_platform.engine.outputs import OutputStore


@step()
def question_bank(questions: Stimuli) -> Output:
    """All questions. VQA v2's JSON takes many seconds to parse, so it is parsed once."""
    from gaze_platform.stimuli.questions import study_questions

    rows = study_questions(questions).sort_values(["image_id", "question_id"], ignore_index=True)
    images = dict(zip(rows.question_id.tolist(), rows.image_id.tolist(), strict=True))
    return Output({"questions": rows}, {"images": images, "questions": len(rows)})


def _recorded(sessions: Parts) -> list[str]:
    return sorted(
        {key for session in sessions.ok.values() for key in session.metadata["questions"]}
    )


def _recorded_key(store: "OutputStore", _: str) -> list[str]:
    return _recorded(store.split("raw_sessions"))


@step(key={"raw_sessions": _recorded_key})
def shown_questions(question_bank: Tables, selection: Path, raw_sessions: Parts) -> Output:
    """The known questions that are recorded or selected: those on which the models are run."""
    from gaze_platform.schemas.dataframes import among
    from gaze_platform.stimuli.questions import read_selection

    bank, chosen, recorded = (
        question_bank["questions"],
        read_selection(selection),
        _recorded(raw_sessions),
    )
    selected = sorted(set(chosen.question_id))
    rows = bank[among(bank.question_id, [*recorded, *selected])].reset_index(drop=True)
    images = dict(zip(rows.question_id.tolist(), rows.image_id.tolist(), strict=True))
    metadata = {
        "images": images,
        "recorded": recorded,
        "selected": selected,
        "questions": len(rows),
    }
    return Output({"questions": rows, "selection": chosen}, metadata)
