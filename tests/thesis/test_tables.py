"""The thesis's tables and the choice of its figures, from tables that can be checked by hand."""

import numpy as np
import pandas as pd
import pytest

from gaze_platform.analyses.thesis.tables import describe_pooled, examples, thesis_tables
from gaze_platform.report.preview import too_small
from gaze_platform.settings import Settings
from gaze_platform.stimuli.regions import Regions

SCORES = pd.DataFrame(
    {
        "model": "m",
        "question_id": list("abcde"),
        "correct": pd.array([True, True, False, None, True], "boolean"),
        "iou": [0.5, 0.2, 0.8, 1.0, 0.0],
        "top3": True,
    }
)


@pytest.fixture(scope="module")
def tables():
    trials = pd.DataFrame(
        [
            ("s1", 1, True, 10),
            ("s1", 2, False, 999),
            ("s2", 1, True, 30),
            ("tryout", 1, False, 999),
            ("fixed", 1, True, 4),
        ],
        columns=["session", "trial", "used", "kept"],
    )
    steps = {
        "s1": [(1, 1.0, True), (1, 9.0, False), (2, 500.0, True)],
        "s2": [(1, 2.0, True), (1, 4.0, True)],
    }
    given = {
        "trials": trials,
        "questions": pd.DataFrame({"question_id": list("abcde"), "image_id": list("xxyyy")}),
        "ground_truth": pd.DataFrame({"question_id": list("aabbbcde")}),
        "agreement": pd.DataFrame(
            {"subject": ["p"], "questions": 5, "agreement": 0.8, "kappa": 0.6}
        ),
        "question_scores": SCORES,
    }
    return thesis_tables(
        given,
        {"x": range(4), "y": range(10)},
        lambda session: pd.DataFrame(steps[session], columns=["trial", "step_px", "kept"]),
        {"fixed"},
    )


def test_steps_are_pooled_over_the_used_trials_of_all_sessions(tables):
    for number, steps in (("4.1", [1, 9, 2, 4]), ("4.2", [1, 2, 4])):
        assert tables[number].iloc[0].tolist() == pytest.approx(
            pd.Series(steps).describe().tolist()
        )


def test_samples_and_fixations_are_counted_apart(tables):
    rows = tables["4.3"][["unit", "count", "mean"]].to_numpy().tolist()
    assert rows == [["samples", 2, 20], ["fixations", 1, 4]]


def test_precision_stands_beside_that_of_equal_weights(tables):
    def counts(number):
        return tables[number][["hits", "equal_weights_hits", "questions"]].to_numpy().tolist()

    assert counts("4.4") == [[3, 2, 5], [2, 1, 5], [1, 0, 5]]
    assert counts("4.5") == [[1, 2, 3], [0, 1, 3], [0, 0, 3]]
    assert counts("4.6") == [[1, 0, 1], [1, 0, 1], [0, 0, 1]]
    assert tables["4.4"].iloc[0][["precision", "equal_weights_precision"]].tolist() == [0.6, 0.4]
    assert tables["4.7"].cpig.tolist() == pytest.approx([2 / 3, 1, 1])
    assert [tables[n].iloc[0].tolist() for n in ("4.8", "4.9")] == [["p", 5, 0.8], ["p", 5, 0.6]]


@pytest.mark.parametrize("seed", range(6))
def test_pooled_figures_are_those_of_all_values_together(seed):
    random = np.random.default_rng(seed)
    parts = [random.lognormal(0, 2, n).round(seed) for n in random.integers(0, 4**seed + 2, 5)]
    found = describe_pooled(lambda: parts)
    expected = pd.Series(np.concatenate(parts)).describe().tolist()
    assert list(found.values()) == pytest.approx(expected, rel=1e-12, nan_ok=True)


def test_a_figure_shows_the_median_question_of_its_kind():
    assert examples(SCORES) == {"4.2": ("e", 2), "4.3": ("a", 1)}
    wrong = pd.DataFrame({"question_id": ["10", "9", "1", "2"], "iou": [0.2, 0.2, 0.4, 0]})
    assert examples(wrong.assign(correct=False)) == {"4.1": ("9", 4)}


SCREEN = {"width_cm": 53, "height_cm": 30, "distance_cm": 60}


@pytest.mark.parametrize(
    ("more", "least_side"),
    [
        ({}, 69.4),  # 700 px fill 70% of 1,080, and the error is 75 px
        ({"screen": SCREEN}, 52.4),  # they fill 21 cm, and 1.5° are 1.571 cm
        ({"recorder": {"picture_size": "350px"}}, 150),
        ({"screen": SCREEN, "recorder": {"picture_size": "15deg"}}, 69.6),
    ],
)
def test_a_box_is_too_small_if_a_side_is_under_the_error_on_the_screen(more, least_side):
    boxes = np.array([[0, 0, 700, least_side - 0.2], [0, 0, least_side + 0.2, 700]])
    settings = Settings(stimuli={"questions": "q.csv", "regions": "boxes.csv"}, **more)
    assert too_small(Regions(700, 700, boxes), settings).tolist() == [True, False]
