"""The comparison of attention between an image's questions."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.stats import pearsonr

from gaze_platform.models.base import Prediction
from gaze_platform.models.question_following import question_similarity


def compare(attention, wordings=None, images=None):
    """The table's rows for one question per entry: a map if it is nested, else weights."""
    ids = [f"q{n}" for n in range(len(attention))]
    questions = pd.DataFrame(
        {"question_id": ids, "image_id": images or "007", "question": wordings or ids}
    )
    predictions = (
        Prediction(key, **{"map" if np.ndim(values) == 2 else "weights": np.array(values)})
        if values is not None
        else Prediction(key)
        for key, values in zip(ids, attention, strict=True)
    )
    table = question_similarity(predictions, questions)
    assert list(table) == ["image_id", "pairs", "similarity"]
    return list(table.itertuples(index=False, name=None))


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        pytest.param([1, 2, 4], [10, 20, 40], 1, id="the same on another scale"),
        pytest.param([1e-30, 2e-30], [2e-30, 1e-30], -1, id="tiny weights"),
        pytest.param([0.1, 0.1, 0.1], [7, 7, 7], 1, id="both flat"),
        pytest.param([0.1, 0.1, 0.1], [1, 2, 3], 0, id="one flat"),
        pytest.param([1], [0, 1, 0], -0.5, id="weights that stop short"),
        pytest.param([[1, 0], [0, 0]], [[0, 0], [0, 1]], -1 / 3, id="opposite corners"),
        pytest.param([[1, 3]], [[1, 1, 3, 3], [1, 1, 3, 3]], 1, id="one map at two sizes"),
    ],
)
def test_two_questions(first, second, expected):
    assert compare([first, second]) == [("007", 1, pytest.approx(expected))]


def test_it_is_the_mean_of_scipys_correlations_in_any_order():
    maps = np.random.default_rng(0).random((7, 5, 9))
    images = list("abababa")
    expected = [
        [pearsonr(x.ravel(), y.ravel())[0] for x, y in combinations(maps[start::2], 2)]
        for start in (0, 1)
    ]
    assert compare(list(maps), images=images) == [
        ("a", 6, pytest.approx(np.mean(expected[0]))),
        ("b", 3, pytest.approx(np.mean(expected[1]))),
    ]


def test_a_question_asked_twice_is_no_pair():
    rows = compare([[1, 0], [1, 0], [0, 1]], wordings=["What is it?", " what is  it?", "Who?"])
    assert rows == [("007", 2, pytest.approx(-1))]


@pytest.mark.parametrize("second", [None, [0, 0], [np.nan, 1], [[1, 2]]])
def test_an_image_with_nothing_to_compare_has_no_row(second):
    assert compare([[1, 2], second]) == []


def test_no_questions_and_lone_questions_give_no_rows():
    assert compare([]) == []
    assert compare([[1, 2], [1, 2]], images=["7", "007"]) == []


def test_questions_without_a_prediction_and_unknown_predictions_are_passed_over():
    questions = pd.DataFrame({"question_id": list("abc"), "image_id": "1", "question": list("xyz")})
    predictions = [Prediction(key, weights=np.array([1.0, 2.0])) for key in ("a", "b", "other")]
    assert question_similarity(predictions, questions).pairs.tolist() == [1]
