"""Which answers are right, wrong or undecided."""

import numpy as np
import pandas as pd
import pytest

from gaze_platform.models.answers import is_correct, marked
from gaze_platform.models.base import Prediction, answer_table
from tests.support.small_study import LOOKS, QUESTIONS, SmallStudy

#: An answer, and the right one.
RIGHT = """
    Twelve|12; 9|9.0; The answer is Russia.|Russia; **Answer:** russia|Russia; A|a; It's a dog!|dog
    The answer is A.|A; (B)|B; −5|-5; minus five|-5; +5|5; less than 10|< 10; 50 percent|50%
    5 dollars|$5.00; -$5|$-5; 1,200|1200; twenty-one|21; one hundred and five|105; .5|1/2
    1.5 million|1,500,000; two thousand three hundred|2300; There are 3.|three; t-shirt|T shirt
    2010–2015|2010 - 2015; none|0; ?|?; Vitamin A|vitamin a; Straße|STRASSE; \uff15|5; the US|US
"""
WRONG = """
    5|-5; -5|5; <10|>10; <10|10; 10|≤10; 5%|$5; A|B; the|a; a|the; |dog; .|dog; 15|5; 1.5|15; 0.5|5
    C++|C#; Russian|Russia; twenty one|20; 1 2|12; one two|3; <-5|5; no|0
"""
UNDECIDED = "not red|red; Russia or China|Russia; Yes, it is.|yes; A, B|B; A and B|A; 5|5%; $5|5"


def pairs(text):
    return [pair.strip().split("|") for pair in text.strip().replace("\n", ";").split(";")]


@pytest.mark.parametrize(("text", "mark"), [(RIGHT, True), (WRONG, False), (UNDECIDED, None)])
def test_among_few_answers_the_meaning_counts(text, mark):
    assert [pair for pair in pairs(text) if is_correct(pair[0], pair[1:]) is not mark] == []


@pytest.mark.parametrize(
    ("answer", "humans", "expected"),
    [
        ("two", ["2"] * 3 + ["3"] * 7, True),
        ("two", ["2"] * 2 + ["3"] * 3, False),
        ("red car", ["red"] * 10, False),
        ("", ["a"] * 10, False),
        ("dog", ["cat", "cat", "cat", "dog"], True),
        (None, ["dog"], None),
        (np.nan, ["dog"], None),
        ("dog", [], None),
    ],
)
def test_of_five_or_more_answers_three_must_match_and_of_fewer_any(answer, humans, expected):
    assert is_correct(answer, humans) is expected


def test_no_text_breaks_the_comparison_and_each_equals_itself():
    rng = np.random.default_rng(0)
    pieces = [*"0159./-<$%, a²٣", "9" * 5000, " hundred ", " one ", " twenty ", "the ", "/0"]
    for _ in range(500):
        text = "x " + "".join(rng.choice(pieces, 6))
        assert is_correct(text, [text])


def test_a_models_own_mark_decides_and_a_cut_off_answer_is_undecided():
    said = [
        Prediction("own", answer="no", correct=True),
        Prediction("cut", answer="yes", cut_off=True),
        Prediction("seen", answer="yes", trained_on=True),
        Prediction("plain", answer="no"),
    ]
    asked = pd.DataFrame({"question_id": ["own", "cut", "seen", "plain", "silent"]})
    found = marked(answer_table(said), asked.assign(answers=[("yes",)] * 5))
    assert found.correct.tolist() == [True, pd.NA, pd.NA, False, pd.NA]
    assert found.undecided.tolist() == [False, True, False, False, False]


def test_a_study_takes_the_column_correct_and_counts_what_is_neither(tmp_path):
    study = SmallStudy.make(tmp_path)
    said = [("yes", 0.0), ("no", 1.0), ("Yes.", None), ("yes or no", None), ("", None), ("", 1.0)]
    rows = [(q, LOOKS[q][0], 1, *own) for q, own in zip(QUESTIONS, said, strict=True)]
    study.write("planted.csv", rows, "question_id region weight answer correct")
    study.run("thesis")
    marks = study.result("question_scores").correct.fillna("").tolist()
    assert marks == [False, True, True, "", "", True]
    message = study.result("models").message[0]
    assert "of 6 questions: 1 undecided" in message and "; 1 with no answer" in message
