"""Choosing, from a model's answers, the questions that people are shown."""

import hashlib
import heapq
from collections.abc import Iterable
from typing import Any

import pandas as pd

from gaze_platform.errors import GazeError
from gaze_platform.models.answers import marked
from gaze_platform.recordings.files import natural_order


def select_questions(
    answers: pd.DataFrame, model: str, per_group: int, random: int = 0, seed: int = 0
) -> tuple[pd.DataFrame, list[str]]:
    """The rows of ``selection.csv``, and a sentence for each thing that fell short.

    Per answer type, as in the thesis: the ``per_group`` least confident correct answers, and as
    many of the most confident wrong ones. Then ``random`` of the other answered questions. Ties go
    by question id, 9 before 10. The order of the rows of ``answers`` does not matter. A question
    that the model was trained on is never chosen.
    """
    rows = answers[["question_id", "answer_type", "answer", "confidence", "trained_on"]]
    rows = rows.join(marked(answers, answers))
    trained_on = rows.trained_on.eq(True)
    if len(rows) and trained_on.all():
        raise GazeError(
            f"{model} was trained on all {len(rows):,} questions, so its answers say nothing of "
            "it. Give stimuli.questions that are not among its training questions."
        )
    has_answer = rows.answer.notna() | rows.correct.notna()
    answered = rows[has_answer & ~trained_on].reset_index(drop=True)
    if answered.empty:
        raise GazeError(f"{model} answers none of the questions. Name a model that gives answers.")
    correct, confidence = answered.correct, answered.confidence.astype(float)
    ranked = correct.notna() & confidence.notna()
    if per_group and not ranked.any():
        raise GazeError(
            "No question has both a model's and a human answer that can be compared, so none is "
            "right or wrong. Set stimuli.annotations, or give the questions an answer column."
            if correct.isna().all()
            else f"{model} gives no confidence to rank its answers by. Add one, or draw at random: "
            "--per-group 0 --random N."
        )
    lacking = {
        f"no answer from {model}": (~trained_on).sum() - len(answered),
        "no answer to compare": (correct.isna() & ~answered.undecided).sum() if per_group else 0,
        "an undecided answer": answered.undecided.sum() if per_group else 0,
        "no confidence": (correct.notna() & ~ranked).sum() if per_group else 0,
    }
    notes = [
        f"Not ranked, with {what}: {n:,} of {len(rows):,}." for what, n in lacking.items() if n
    ]
    if count := trained_on.sum():
        notes.insert(
            0, f"Left out, because {model} was trained on them: {count:,} of {len(rows):,}."
        )

    strata = []
    for answer_type, group in answered.assign(confidence=confidence).groupby("answer_type"):
        right = group[(ranked & correct).loc[group.index]]
        wrong = group[(ranked & ~correct).loc[group.index]]
        chosen = {
            "correct": _lowest(right, right.confidence, per_group),
            "wrong": _lowest(wrong, -wrong.confidence, per_group),
        }
        rest = group.drop([*chosen["correct"].index, *chosen["wrong"].index])
        chosen["random"] = _lowest(rest, (_lot(key, seed) for key in rest.question_id), random)
        for stratum, taken in chosen.items():
            wanted = random if stratum == "random" else per_group
            if len(taken) < wanted:
                kind = answer_type or "no answer type"
                notes.append(f"Short stratum: {kind}, {stratum}, has {len(taken)} of {wanted}.")
            strata.append(taken.assign(model=model, stratum=stratum))
    columns = ["question_id", "model", "answer_type", "stratum", "confidence"]
    return pd.concat(strata, ignore_index=True)[columns], notes


def _lowest(rows: pd.DataFrame, values: Iterable[Any], count: int) -> pd.DataFrame:
    """The ``count`` rows with the lowest values, in order. It holds no more than those at once."""
    ranks = zip(values, map(natural_order, rows.question_id), range(len(rows)), strict=True)
    return rows.iloc[[place for _, _, place in heapq.nsmallest(count, ranks)]]


def _lot(question_id: str, seed: int) -> bytes:
    """A hash, so that a seed means the same draw under every version of NumPy."""
    return hashlib.sha256(ascii((seed, question_id)).encode()).digest()
