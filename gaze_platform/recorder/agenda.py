"""The questions that a study asks, their pictures, and each subject's order."""

import hashlib
import json
from pathlib import Path
from typing import NamedTuple

from gaze_platform.errors import GazeError, list_first
from gaze_platform.recorder.subjects import Subject
from gaze_platform.settings.stimuli import Stimuli
from gaze_platform.stimuli.features import index_folder
from gaze_platform.stimuli.questions import read_questions
from gaze_platform.stimuli.regions import StimulusFiles
from gaze_platform.stimuli.selection import read_selection


class Question(NamedTuple):
    id: str
    text: str
    picture: Path


def read_agenda(root: Path, stimuli: Stimuli) -> list[Question]:
    """The selected questions, or all of them. Raises unless each has its picture."""
    questions = read_questions(stimuli.questions, None)
    source = stimuli.questions
    if (root / "selection.csv").exists():
        source = root / "selection.csv"
        selected = read_selection(source).question_id
        unknown = selected[~selected.isin(questions.question_id)]
        if len(unknown):
            raise GazeError(
                f"{source}: question {list_first(unknown)} is not in {stimuli.questions}. "
                "Correct the id, or select again."
            )
        questions = questions[questions.question_id.isin(selected)]
    if questions.empty:
        raise GazeError(f"{source} lists no question to ask. Add some.")
    files = StimulusFiles(stimuli, index_folder(root))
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
    rows = zip(questions.question_id, questions.question, questions.image_id, strict=True)
    return [Question(key, text, pictures[image_id]) for key, text, image_id in rows]


def still_to_ask(agenda: list[Question], subject: Subject, seed: int) -> list[Question]:
    """The subject's unanswered questions, shuffled by a hash.

    The order is the same on every machine and Python, and a question that is added to the study
    or taken from it does not reorder the rest.
    """

    def rank(question: Question) -> bytes:
        salted = json.dumps([seed, subject.shuffled_as, question.id])
        return hashlib.sha256(salted.encode()).digest()

    return sorted((one for one in agenda if one.id not in subject.answered), key=rank)
