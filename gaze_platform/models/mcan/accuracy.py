"""VQA accuracy (Antol et al. 2015), by the rules of the 2021 evaluation code."""

from collections.abc import Mapping, Sequence

import pandas as pd

from gaze_platform.models.answers import normalise


def vqa_accuracy(answer: str, human_answers: Sequence[str]) -> float:
    """From 0 to 1: min(1, matches / 3), averaged over each way to leave one human answer out.

    Three human answers or fewer could never give 1 that way, so there it is the share that match.
    """
    count = len(human_answers)
    answer, *given = (
        text.replace("\n", " ").replace("\t", " ").strip() for text in (answer, *human_answers)
    )
    if len(set(given)) > 1 or count <= 3:
        answer, given = normalise(answer), [normalise(text) for text in given]
    matches = given.count(answer)
    if count <= 3:
        return matches / count
    return (matches * min(3, matches - 1) + (count - matches) * min(3, matches)) / (3 * count)


def accuracy_by_type(questions: pd.DataFrame, answers: Mapping[str, str]) -> dict[str, float]:
    """The mean accuracy of ``answers`` (by question id) for each answer type, and for ``all``."""
    pairs = zip(questions.question_id, questions.answers, strict=True)
    scores = pd.Series([vqa_accuracy(answers[key], given) for key, given in pairs], dtype=float)
    by_type = scores.groupby(questions.answer_type.to_numpy()).mean()
    return {**by_type.to_dict(), "all": float(scores.mean())}
