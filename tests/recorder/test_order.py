"""Keeping a picture's questions apart, and giving each subject one of them in balance."""

import random
from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np

from gaze_platform.recorder.agenda import Question
from gaze_platform.recorder.order import questions_for
from gaze_platform.recorder.subjects import Subject, logged_in
from gaze_platform.settings.checks import Checks
from gaze_platform.settings.recorder import Recorder

SPACED, ONE_EACH = Recorder(), Recorder(one_question_per_picture=True)


def agenda(*counts):
    """So many questions for each picture."""
    return [
        Question(f"{picture}-{number}", "", Path(str(picture)))
        for picture, count in enumerate(counts)
        for number in range(count)
    ]


def test_a_picture_follows_itself_only_as_often_as_it_must():
    chance = random.Random(0)
    for number in range(400):
        counts = [chance.randint(1, chance.choice([2, 9])) for _ in range(chance.randint(1, 6))]
        ordered = questions_for(Subject(Path(), f"p{number}"), agenda(*counts), SPACED)
        repeats = sum(one.picture == other.picture for one, other in pairwise(ordered))
        assert sorted(ordered) == sorted(agenda(*counts))
        assert repeats == max(0, 2 * max(counts) - sum(counts) - 1), counts


def test_with_three_questions_each_all_other_pictures_come_between():
    for number in range(20):
        ordered = questions_for(Subject(Path(), f"p{number}"), agenda(*[3] * 24), SPACED)
        pictures = [question.picture for question in ordered]
        assert pictures == pictures[:24] * 3


def test_no_question_tends_to_come_early():
    questions, places = agenda(3, 3, 1, 1, 2), {}
    for number in range(600):
        for place, one in enumerate(questions_for(Subject(Path(), str(number)), questions, SPACED)):
            places.setdefault(one.id, []).append(place)
    assert all(abs(np.mean(own) - 4.5) < 0.5 for own in places.values())  # 4 σ of the mean


def test_one_question_of_each_picture_stays_in_balance_though_some_subjects_stop(tmp_path):
    questions, counts = agenda(3, 3, 2, 1), Counter()
    (tmp_path / "recordings").mkdir()

    def sit(name, stop=None):
        with logged_in(tmp_path, name, "tobii", Checks()) as subject:
            own = questions_for(subject, questions, ONE_EACH)
        new = [one.id for one in own[:stop] if one.id not in subject.answered]
        table = "subject,question_id\n" + "".join(f"{name},{key}\n" for key in new)
        (tmp_path / "recordings" / f"{name}{stop}.trials.csv").write_text(table, encoding="utf-8")
        counts.update(new)
        return own

    begun = sit("p0", stop=2)
    for number in range(1, 6):
        assert len({one.picture for one in sit(f"p{number}")}) == 4
    assert sit("p0")[:2] == begun[:2]
    assert [counts[one.id] for one in questions] == [2] * 6 + [3, 3, 6]
