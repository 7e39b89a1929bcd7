"""Which questions a subject is asked, and in what order.

The order is computed from hashes, so it is the same at every login, on every machine and Python.
"""

import hashlib
import json
from collections import Counter, defaultdict, deque
from collections.abc import Iterable
from pathlib import Path

from gaze_platform.recorder.agenda import Question
from gaze_platform.recorder.subjects import Subject
from gaze_platform.settings.recorder import Recorder


def questions_for(
    subject: Subject, questions: list[Question], recorder: Recorder
) -> list[Question]:
    """All of the subject's questions in their order, answered or not."""

    def draw(question: Question) -> float:
        salted = json.dumps([recorder.seed, subject.shuffled_as, question.id]).encode()
        return int.from_bytes(hashlib.sha256(salted).digest(), "big") / 2**256

    shuffled = sorted(questions, key=draw)
    groups = _by_picture(shuffled)
    if recorder.one_question_per_picture:
        ordered = sorted(groups, key=lambda group: _first_place(draw(group[0]), len(group)))
        return [_most_needed(group, subject) for group in ordered]
    if subject.is_from_first_release:
        return shuffled
    # A picture's n questions stand 1/n of the list apart.
    places = {
        question.id: (_first_place(draw(group[0]), len(group)) + turn) / len(group)
        for group in groups
        for turn, question in enumerate(group)
    }
    return _none_twice_in_a_row(sorted(questions, key=lambda question: places[question.id]))


def _by_picture(questions: Iterable[Question]) -> list[list[Question]]:
    groups: defaultdict[Path, list[Question]] = defaultdict(list)
    for question in questions:
        groups[question.picture].append(question)
    return list(groups.values())


def _first_place(least_draw: float, count: int) -> float:
    """The least of ``count`` uniform draws, made uniform on 0 to 1 again."""
    return 1 - (1 - least_draw) ** count


def _most_needed(group: list[Question], subject: Subject) -> Question:
    """A picture's question that the subject has already seen, or else the least answered one."""
    return min(
        group,
        key=lambda one: (
            one.id not in subject.answered,
            one.id not in subject.seen,
            subject.answers_of_others[one.id],
        ),
    )


def _none_twice_in_a_row(questions: list[Question]) -> list[Question]:
    """Reorder as little as possible, so that no picture comes twice in a row.

    That cannot be avoided if one picture has more than half of the questions.
    """
    waiting, left = deque(questions), Counter(question.picture for question in questions)
    most, ordered, last = max(left.values(), default=0), [], None
    while waiting:
        candidates = (one for one in waiting if one.picture != last)
        if 2 * most > len(waiting):
            commonest, most = left.most_common(1)[0]
            if 2 * most > len(waiting) and commonest != last:  # it needs every other place
                candidates = (one for one in waiting if one.picture == commonest)
        question = next(candidates, waiting[0])
        waiting.remove(question)
        ordered.append(question)
        left[last := question.picture] -= 1
    return ordered
