"""Scoring a model's attention against the ground truth: IoU, precision and CPIG."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gaze_platform.gaze.voting import GroundTruth, why_no_truth
from gaze_platform.metrics.agreement import hit_agreement, overlap
from gaze_platform.metrics.ranking import attended, ranked
from gaze_platform.models.answers import marked
from gaze_platform.schemas.dataframes import among

THRESHOLDS = (0.5, 0.75, 0.95)
_Z_95 = 1.959963984540054


def score_model(
    attention: pd.DataFrame,
    answers: pd.DataFrame,
    ground: GroundTruth,
    questions: pd.DataFrame,
    rule: str,
) -> dict[str, pd.DataFrame]:
    """One model's rows of the result tables, by table name.

    ``questions`` are the known ones with a trial, and ``rule`` is the ``attended`` setting.
    """
    reason = why_no_truth(ground, questions.question_id)
    silent = (reason == "") & ~among(questions.question_id, attention.question_id)
    reason[silent] = "no attention: the model gives none for this question"
    chosen = attended(attention, rule)
    scored = questions[reason == ""].merge(answers, how="left", on="question_id")
    relevant = ranked(ground.truth, "relevance")
    ids = scored[["question_id"]]
    top = overlap(ids, chosen[chosen.place == 0], relevant[relevant.place < 3])
    scores = scored[["question_id", "answer_type", "answer", "confidence"]].assign(
        correct=marked(answers, scored).correct,
        iou=overlap(ids, chosen, ground.truth).iou,
        top3=top.both > top["first"] / 2,
    )
    return {
        "attention": attention,
        "question_scores": scores,
        "unscored": questions[["question_id"]].assign(reason=reason)[reason != ""],
        "precision": precision(scores),
        "cpig": cpig(scores),
        "hit_agreement": hit_agreement(ground, chosen, scores),
    }


def answer_notes(answers: pd.DataFrame, questions: pd.DataFrame) -> list[str]:
    """A sentence that counts the answers that are neither right nor wrong, if some are."""
    marks = marked(answers, questions)
    undecided = int(marks.undecided.sum())
    lacking = int(marks.correct.isna().sum() - undecided - answers.trained_on.sum())
    counts = {
        "undecided, with other words beside the right answer or cut off": undecided,
        "with no answer, or no right one to compare": lacking if marks.correct.notna().any() else 0,
    }
    parts = "; ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    return [f"Neither right nor wrong, of {len(marks):,} questions: {parts}."] if parts else []


def groups(
    answer_type: pd.Series, correct: pd.Series | None
) -> Iterator[tuple[str, str, NDArray[np.intp]]]:
    """Each non-empty group of questions: its ``answers``, its ``answer_type`` and its places."""
    types = answer_type.to_numpy(object)
    parts = {"all": np.ones(len(types), bool)}
    if correct is not None:
        parts["correct"] = correct.to_numpy(bool, na_value=False)
        parts["wrong"] = ~correct.to_numpy(bool, na_value=True)
    for answers, part in parts.items():
        if part.any():
            yield answers, "all", np.flatnonzero(part)
        for name in sorted(set(types[part]) - {"", "all"}):
            yield answers, name, np.flatnonzero(part & (types == name))


def wilson(successes: int, total: int) -> tuple[float, float]:
    """The 95% Wilson score interval of a share."""
    centre = (successes + _Z_95**2 / 2) / (total + _Z_95**2)
    spread = np.sqrt(successes * (total - successes) / total + _Z_95**2 / 4)
    half = _Z_95 * spread / (total + _Z_95**2)
    return (centre - half if successes else 0.0, centre + half if successes < total else 1.0)


def _share(successes: pd.Series | np.ndarray) -> tuple[float, ...]:
    count, total = int(successes.sum()), len(successes)
    return count, total, count / total, *wilson(count, total)


def precision(scores: pd.DataFrame) -> pd.DataFrame:
    """The share of questions that are hits, per group and threshold."""
    rows = [
        (answers, answer_type, threshold, *_share(scores.iou.to_numpy()[group] >= threshold))
        for answers, answer_type, group in groups(scores.answer_type, scores.correct)
        for threshold in THRESHOLDS
    ]
    figures = ["hits", "questions", "precision", "precision_low", "precision_high"]
    return pd.DataFrame(rows, columns=["answers", "answer_type", "iou_threshold", *figures])


def cpig(scores: pd.DataFrame) -> pd.DataFrame:
    """The share of correctly answered questions that are improperly grounded."""
    right = scores[scores.correct.fillna(False).astype(bool)]
    rows = []
    if len(right):
        rows = [("iou", threshold, *_share(right.iou < threshold)) for threshold in THRESHOLDS]
        rows.append(("top3", np.nan, *_share(~right.top3)))
    figures = ["improper", "correct", "cpig", "cpig_low", "cpig_high"]
    return pd.DataFrame(rows, columns=["definition", "iou_threshold", *figures])
