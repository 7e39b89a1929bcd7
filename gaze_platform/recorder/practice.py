"""The score on the practice questions, by which a study may screen its subjects."""

from typing import NamedTuple

from gaze_platform.models.answers import is_correct
from gaze_platform.recorder.agenda import Question


class Score(NamedTuple):
    """Counts only the practice questions that were answered and whose right answer is known."""

    correct: int
    total: int

    def reaches(self, share: float) -> bool:
        return self.correct >= share * self.total - 1e-9


def practice_score(practice: list[Question], given: dict[str, str]) -> Score:
    """Answers are judged as a model's are. ``given`` has the subject's, by question."""
    marks = [is_correct(given.get(one.id) or None, one.answers) for one in practice]
    return Score(marks.count(True), len(marks) - marks.count(None))
