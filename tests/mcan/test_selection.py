"""Which questions are chosen from a model's answers."""

import hashlib

import numpy as np
import pandas as pd
import pytest

from gaze_platform.errors import GazeError
from gaze_platform.models.selection import select_questions

TYPES = ("yes/no", "number", "other")


def answers(*rows):
    """From rows of id, the model's answer and its confidence. People always say cat."""
    table = pd.DataFrame(rows, columns=["question_id", "answer", "confidence"])
    return table.assign(trained_on=False, answer_type="other", answers=[["cat"] * 10] * len(rows))


def many(seed, count=600):
    rng = np.random.default_rng(seed)
    said, confidences = rng.choice(["cat", "dog"], count), rng.integers(40, size=count) / 40
    table = answers(*zip(map(str, range(count)), said, confidences, strict=True))
    return table.assign(answer_type=rng.choice(TYPES, count)).sample(frac=1, random_state=seed)


def strata(selection):
    return selection.groupby("stratum").question_id.agg(list).to_dict()


def test_least_confident_correct_and_most_confident_wrong_with_ties_by_id():
    table = answers(
        *[("10", "cat", 0.2), ("9", "The cat.", 0.2), ("1", "cat", 0.9), ("2", "cat", 0.1)],
        *[("30", "dog", 0.8), ("4", "dog", 0.8), ("5", "dog", 0.3), ("6", "", 0.9)],
    )
    selection, notes = select_questions(table, "m", per_group=2)
    assert list(selection) == ["question_id", "model", "answer_type", "stratum", "confidence"]
    assert strata(selection) == {"correct": ["2", "9"], "wrong": ["6", "4"]}
    assert notes == []


@pytest.mark.parametrize("seed", range(3))
def test_against_plain_sorting(seed):
    table = many(seed)
    expected = []
    for kind in sorted(TYPES):
        for said, sign in (("cat", 1), ("dog", -1)):
            rows = [r for r in table.itertuples() if (r.answer_type, r.answer) == (kind, said)]
            ranked = sorted((sign * r.confidence, int(r.question_id)) for r in rows)
            expected += [str(number) for _, number in ranked[:50]]
    assert len(expected) == 300
    assert select_questions(table, "m", 50)[0].question_id.tolist() == expected


def test_the_random_stratum_follows_its_seed_and_leaves_the_others_alone():
    table = many(0)
    plain = strata(select_questions(table, "m", 20)[0])
    first, again, other = (
        strata(select_questions(rows, "m", 20, random=10, seed=seed)[0])
        for rows, seed in ((table, 1), (table[::-1], 1), (table, 2))
    )
    assert first == again
    assert first["random"] != other["random"]
    assert len({*first["random"], *first["correct"], *first["wrong"]}) == 30 + 120
    assert first == plain | {"random": first["random"]}


def test_the_random_draw_is_in_order_of_each_ids_hash():
    table = answers(*((str(number), "cat", 0.5) for number in range(40)))
    lots = {hashlib.sha256(f"(7, '{n}')".encode()).hexdigest(): str(n) for n in range(40)}
    drawn = select_questions(table, "m", 0, random=5, seed=7)[0]
    assert drawn.question_id.tolist() == [lots[lot] for lot in sorted(lots)[:5]]


def test_whatever_falls_short_is_counted():
    table = answers(("1", "cat", 0.5), ("2", None, None), ("3", "dog", None), ("4", "dog", 0.1))
    table.at[3, "answers"] = []
    selection, notes = select_questions(table, "m", 2)
    assert strata(selection) == {"correct": ["1"]}
    assert notes == [
        "Not ranked, with no answer from m: 1 of 4.",
        "Not ranked, with no answer to compare: 1 of 4.",
        "Not ranked, with no confidence: 1 of 4.",
        "Short stratum: other, correct, has 1 of 2.",
        "Short stratum: other, wrong, has 0 of 2.",
    ]


def test_a_random_draw_needs_neither_confidence_nor_human_answers():
    table = answers(("1", "cat", None), ("2", "dog", None)).assign(answers=[[], []])
    selection, notes = select_questions(table, "m", 0, random=2)
    assert (sorted(selection.question_id), notes) == (["1", "2"], [])


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (answers(("1", None, None)), "m answers none of the questions"),
        (answers(("1", "cat", None)), "m gives no confidence"),
        (answers(("1", "cat", 0.5)).assign(answers=[[]]), "Set stimuli.annotations"),
    ],
)
def test_nothing_to_rank_is_an_error(table, message):
    with pytest.raises(GazeError, match=message):
        select_questions(table, "m", 50)


def test_training_questions_are_counted_and_never_selected():
    table = answers(("1", "cat", 0.1), ("2", "dog", 0.9), ("3", "cat", 0.5), ("4", "dog", 0.5))
    table["trained_on"] = [True, True, False, False]
    selection, notes = select_questions(table, "m", per_group=1, random=2)
    assert strata(selection) == {"correct": ["3"], "wrong": ["4"]}
    assert notes[0] == "Left out, because m was trained on them: 2 of 4."
    assert sorted(select_questions(table, "m", 0, random=4)[0].question_id) == ["3", "4"]
    with pytest.raises(GazeError, match="trained on all 4 questions"):
        select_questions(table.assign(trained_on=True), "m", 1)
