"""What a subject is asked: the questions with their pictures, the instructions, and practice."""

from pathlib import Path
from typing import NamedTuple

import pandas as pd

from gaze_platform.errors import GazeError, list_first
from gaze_platform.models.answers import is_correct
from gaze_platform.settings import Settings
from gaze_platform.settings.recorder import Recorder
from gaze_platform.stimuli.features import index_folder
from gaze_platform.stimuli.questions import read_selection, study_questions
from gaze_platform.stimuli.regions import StimulusFiles

_LAYOUTS = {
    "together": "You will see a picture with a question under it. Look at the picture as you "
    "naturally would to find the answer.",
    "sequential": "Read the question, then press Space to see its picture. Look as you naturally "
    "would to find the answer.",
    "picture-first": "You will see a picture, and afterwards a question about it. Look as you "
    "naturally would.",
    "picture-only": "You will see pictures, one at a time. Look at them as you naturally would.",
}
_TYPE = "Type a short answer, a word or a number, and press Enter."
_CHOOSE = "Where answers are listed, press the key beside yours."


class Question(NamedTuple):
    """With no ``choices`` the answer is typed. Only practice needs the right ``answers``."""

    id: str
    text: str
    picture: Path
    choices: tuple[str, ...] = ()
    answers: tuple[str, ...] = ()


class Agenda(NamedTuple):
    """The questions that are scored, and those that a newcomer practises on."""

    questions: list[Question]
    practice: list[Question]


def read_agenda(root: Path, settings: Settings) -> Agenda:
    """The selected questions, or all of them. Raises unless each can be asked."""
    recorder = settings.recorder
    known = study_questions(settings.stimuli, annotated=bool(recorder.practice))
    practice = list(dict.fromkeys(recorder.practice))
    _require(pd.Series(practice, dtype=str), known, f"{root / 'study.toml'}, recorder.practice")
    asked = known[known.question_id.isin([*_scored(root, known, practice), *practice])]
    pictures = _pictures(StimulusFiles(settings.stimuli, index_folder(root)), asked)
    rows = zip(asked.itertuples(), _choices(root, asked, recorder), strict=True)
    questions = {
        row.question_id: Question(
            row.question_id, row.question, pictures[row.image_id], choices, tuple(row.answers)
        )
        for row, choices in rows
    }
    rehearsed = [questions.pop(key) for key in practice]
    agenda = Agenda(list(questions.values()), rehearsed)
    if fault := _protocol_fault(agenda, recorder):
        raise GazeError(f"{root / 'study.toml'}: {fault}")
    return agenda


def _require(ids: pd.Series, known: pd.DataFrame, place: object) -> None:
    if len(unknown := ids[~ids.isin(known.question_id)]):
        raise GazeError(
            f"{place}: question {list_first(unknown)} is not in the study's questions. "
            "Correct the id, or take it out."
        )


def _scored(root: Path, known: pd.DataFrame, practice: list[str]) -> pd.Series:
    source, ids = root / "selection.csv", known.question_id
    if not source.exists():
        source, ids = root, ids[~ids.isin(practice)]
    else:
        _require(ids := read_selection(source).question_id, known, source)
    if len(both := ids[ids.isin(practice)]):
        raise GazeError(
            f"{source}: question {list_first(both)} is in recorder.practice too, and practice is "
            "not scored. Practise on other questions."
        )
    if ids.empty:
        raise GazeError(f"{source} lists no question to ask. Add some.")
    return ids


def _pictures(files: StimulusFiles, questions: pd.DataFrame) -> dict[str, Path]:
    pictures, faults = {}, {}
    for image_id in questions.image_id.unique():
        try:
            pictures[image_id] = files.required_picture(image_id)
        except GazeError as error:
            faults[image_id] = error
    if faults:
        first, *others = faults
        more = f" Check image {list_first(others)} too." if others else ""
        raise GazeError(f"{faults[first]}{more}")
    return pictures


def _choices(root: Path, questions: pd.DataFrame, recorder: Recorder) -> list[tuple[str, ...]]:
    if (name := recorder.choices_column) is None:
        return [tuple(recorder.choices)] * len(questions)
    columns = {column.casefold(): column for column in questions}
    if name.casefold() not in columns.keys() - {"answers"}:
        raise GazeError(
            f'{root / "study.toml"}: recorder.choices_column = "{name}", but the questions have no '
            "such column. Add it to their table, with | between a question's choices."
        )
    cells = questions[columns[name.casefold()]]
    return [tuple(filter(None, map(str.strip, cell.split("|")))) for cell in cells]


def _protocol_fault(agenda: Agenda, recorder: Recorder) -> str:
    questions, keys = [*agenda.questions, *agenda.practice], recorder.choice_keys
    if lone := [one.id for one in questions if len(one.choices) == 1]:
        return (
            f"question {list_first(lone)} has only one choice. List two or more; in a column, "
            "put | between them."
        )
    if crowded := [one.id for one in questions if len(one.choices) > len(keys)]:
        return (
            f"question {list_first(crowded)} has more choices than recorder.choice_keys has keys "
            f'("{keys}"). Add keys.'
        )
    can_score = recorder.layout != "picture-only" and any(one.answers for one in agenda.practice)
    if recorder.min_practice_score and not can_score:
        return (
            "recorder.min_practice_score needs questions in recorder.practice that are asked, and "
            "whose right answers the study knows. Give those, or take the setting out."
        )
    scored = {one.picture for one in agenda.questions}
    shown_twice = [one.id for one in agenda.practice if one.picture in scored]
    if recorder.one_question_per_picture and shown_twice:
        return (
            f"practice question {list_first(shown_twice)} shows a picture that is scored, but "
            "recorder.one_question_per_picture shows each only once. Practise on other pictures."
        )
    return ""


def instructions(recorder: Recorder, agenda: Agenda) -> str:
    """The study's own, or else the ones that its protocol calls for."""
    viewing = [_LAYOUTS[recorder.layout]]
    if recorder.view_s:
        viewing.append(f"Each picture stays for {recorder.view_s:g} s.")
    elif recorder.layout != "together":
        viewing.append("Press Space when you have seen enough.")
    ways = sorted({_CHOOSE if one.choices else _TYPE for one in agenda.questions})
    paragraphs = (
        "Before each picture comes a dot. Look at its centre until it goes." * recorder.dot,
        " ".join(viewing),
        " ".join([*ways, "If you are unsure, guess."]) * (recorder.layout != "picture-only"),
        "The first few are for practice. " * bool(agenda.practice) + "Esc pauses.",
    )
    return recorder.instructions or "\n\n".join(filter(None, paragraphs))


class Score(NamedTuple):
    """Counts only the practice questions that were answered and whose right answer is known."""

    correct: int
    total: int

    def reaches(self, share: float) -> bool:
        return self.correct >= share * self.total - 1e-9


def practice_score(practice: list[Question], given: dict[str, str]) -> Score:
    """Answers are marked as a model's are. ``given`` has the subject's, by question."""
    marks = [is_correct(given.get(one.id) or None, one.answers) for one in practice]
    return Score(marks.count(True), len(marks) - marks.count(None))
