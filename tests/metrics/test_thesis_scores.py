"""From a model's output to precision, CPIG and agreement of hits."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import cohen_kappa_score, jaccard_score

from gaze_platform.errors import GazeError
from gaze_platform.gaze.voting import vote
from gaze_platform.metrics.agreement import cohen_kappa, overlap
from gaze_platform.metrics.ranking import attended, spearman
from gaze_platform.metrics.scores import score_model
from gaze_platform.models.answers import normalise
from gaze_platform.models.attention import region_weights
from gaze_platform.models.base import Prediction
from gaze_platform.models.map_geometry import to_image_frame
from gaze_platform.settings.method import Method
from gaze_platform.settings.stimuli import Grid
from gaze_platform.stimuli.regions import Regions, grid_cells
from tests.support.judged_study import read_map

QUARTERS = grid_cells(400, 200, Grid(4, 1))


@pytest.mark.parametrize(
    ("weights", "rule", "expected"),
    [
        ([0.1, 0.25, 0.4, 0.25], "above-uniform", {1, 2, 3}),
        ([0.25 - 1e-12, 0.25, 0.25 - 1e-7, 0.25 + 1e-7], "above-uniform", {0, 1, 3}),
        ([0.1, 0.25, 0.4, 0.25], "top:2", {1, 2, 3}),
        ([0.3, 0.3 + 5e-10, 0.4], "top:2", {0, 1, 2}),
        ([0.3, 0.3 + 5e-9, 0.4], "top:2", {1, 2}),
        ([0.4, 0.6, 0], "top:5", {0, 1}),
        ([0.05, 0.7, 0.1, 0.15], "mass:0.85", {1, 3}),
        ([0.05, 0.7, 0.1, 0.15], "mass:0.86", {1, 2, 3}),
        ([0.1, 0.7, 0.1, 0.1], "mass:0.8", {0, 1, 2, 3}),
        ([0.5, 0, 0.5], "mass:1", {0, 2}),
        *(([0.0, 0.0], rule, set()) for rule in ("above-uniform", "top:1", "mass:0.5")),
    ],
)
def test_the_attended_regions(weights, rule, expected):
    rows = pd.DataFrame({"question_id": "q", "region": range(len(weights)), "weight": weights})
    assert set(attended(rows[::-1], rule).region) == expected


def test_overlap_and_kappa_equal_scikit_learn():
    marks = np.random.default_rng(0).random((2, 12, 9)) < 0.4
    sets = (pd.DataFrame(np.argwhere(side), columns=["question_id", "region"]) for side in marks)
    found = overlap(pd.DataFrame({"question_id": range(12)}), *sets).assign(total=9)
    np.testing.assert_allclose(found.iou, list(map(jaccard_score, *marks)))
    np.testing.assert_allclose(cohen_kappa(found), list(map(cohen_kappa_score, *marks)), atol=1e-12)
    all_yes = pd.DataFrame({"total": [4], "first": 4, "second": 4, "both": 4})
    assert cohen_kappa(all_yes).isna().all()


def test_spearman_with_ties_equals_scipy():
    for a, b in np.random.default_rng(0).integers(0, 5, (20, 2, 15)):
        assert spearman(a, b) == pytest.approx(stats.spearmanr(a, b).statistic)
    assert spearman(np.ones(4), np.arange(4)) == 0
    assert np.isnan(spearman(np.arange(4), np.ones(4)))


@pytest.fixture(scope="module")
def scored():
    """Of eight regions, subjects a and b look at 0 to 3, the longer the lower; c at 0 and 7."""
    chosen = {"same": [0, 1, 2, 3], "three": [3, 0, 1], "half": [1, 2], "miss": [4, 0]}
    answers = {"same": "yes", "three": "Yes.", "half": "no", "miss": "yes"}
    usual = {"a": [0, 1, 2, 3], "b": [0, 1, 2, 3], "c": [0, 7]}
    looks = dict.fromkeys([*chosen, "silent"], usual)
    looks |= {"apart": {"a": [0], "b": [1]}, "alone": {"a": [0]}, "unseen": {}}
    views = [(q, subject) for q, sets in looks.items() for subject in sets]
    trials = pd.DataFrame(views, columns=["question_id", "subject"]).reset_index(names="trial")
    dwell = [(n, r, 200.0 - 10 * r) for n, (q, s) in enumerate(views) for r in looks[q][s]]
    dwell = pd.DataFrame(dwell, columns=["trial", "region", "dwell_ms"]).assign(session="s")
    ground = vote(trials.assign(session="s", used=True, kept_ms=1000.0), dwell, Method())
    rows = [
        (q, r, (r in own) * 0.9 / len(own) + (r == own[0]) * 0.1)
        for q, own in chosen.items()
        for r in range(8)
    ]
    output = (
        pd.DataFrame(rows, columns=["question_id", "region", "weight"]),
        pd.DataFrame(
            {
                "question_id": list(answers),
                "answer": answers.values(),
                "confidence": 1.0,
                "trained_on": False,
            }
        ),
    )
    questions = pd.DataFrame({"question_id": list(looks), "answers": [["yes"]] * len(looks)})
    questions["answer_type"] = np.where(questions.question_id == "miss", "other", "yes/no")
    return score_model(*output, ground, questions, "above-uniform")


def test_iou_correctness_and_top3_by_hand(scored):
    rows = scored["question_scores"]
    assert rows.iou.tolist() == [1, 3 / 4, 1 / 2, 1 / 5]
    assert rows.correct.tolist() == [True, True, False, True]
    assert rows.top3.tolist() == [True, False, True, False]


def test_each_unscored_question_has_its_own_reason(scored):
    reasons = scored["unscored"].set_index("question_id").reason
    assert list(reasons.index) == ["silent", "apart", "alone", "unseen"]
    assert reasons.nunique() == 4


def test_precision_and_cpig_by_hand(scored):
    rows = scored["precision"].groupby(["answers", "answer_type"])
    assert {name: (g.hits.tolist(), g.questions.iloc[0]) for name, g in rows} == {
        ("all", "all"): ([3, 2, 1], 4),
        ("all", "other"): ([0, 0, 0], 1),
        ("all", "yes/no"): ([3, 2, 1], 3),
        ("correct", "all"): ([2, 2, 1], 3),
        ("correct", "other"): ([0, 0, 0], 1),
        ("correct", "yes/no"): ([2, 2, 1], 2),
        ("wrong", "all"): ([1, 0, 0], 1),
        ("wrong", "yes/no"): ([1, 0, 0], 1),
    }
    first = scored["precision"].iloc[0]
    interval = stats.binomtest(3, 4).proportion_ci(method="wilson")
    assert first.iloc[-3:].tolist() == pytest.approx([3 / 4, *interval])
    assert scored["cpig"].definition.tolist() == ["iou", "iou", "iou", "top3"]
    assert scored["cpig"].cpig.tolist() == [1 / 3, 1 / 3, 2 / 3, 2 / 3]


def test_agreement_of_hits_by_hand(scored):
    # Against c, who looked at 0 and 7, the model never hits; against the vote, three times in four.
    rows = scored["hit_agreement"].set_index("subject")
    assert rows.to_numpy().tolist() == [[4, 1, 1], [4, 1, 1], [4, 1 / 4, 0]]


@pytest.mark.parametrize("rule", ["smallest", "all"])
@pytest.mark.parametrize("shape", [(1, 1), (14, 14), (37, 300)])
def test_a_map_is_read_point_by_point(rule, shape):
    rng = np.random.default_rng(shape)
    boxes = np.sort(rng.integers(0, 512, (12, 2, 2)), axis=1).reshape(12, 4).astype(float)
    cells, boxes[5] = rng.random(shape), boxes[2]
    expected = read_map(cells, boxes, rule, 512, 512)
    found = region_weights(Prediction("q", map=cells), Regions(512, 512, boxes), rule)
    np.testing.assert_allclose(found, expected / expected.sum())


def test_weights_are_scaled_padded_and_trimmed():
    def read(*weights):
        return region_weights(Prediction("q7", np.array(weights, float)), QUARTERS, "all")

    assert read(1, 3).tolist() == read(1, 3, 0, 0, 0, 0).tolist() == [0.25, 0.75, 0, 0]
    assert read(0, 0).tolist() == [0] * 4
    for weights in ([1, 0, 0, 0, 1], [1, -1], [1, np.nan]):
        with pytest.raises(GazeError, match="question q7"):
            read(*weights)


@pytest.mark.parametrize(
    ("frame", "expected"),
    [
        ("stretch", [1, 0, 0, 2]),  # the whole map: its first and its last column
        ("pad", [1, 0, 0, 0]),  # the middle rows only
        ("center-crop", [0, 1, 2, 0]),  # on the middle half of the image
    ],
)
def test_a_map_moves_from_the_models_frame_to_the_image(frame, expected):
    cells = np.zeros((4, 4))
    cells[1, 0], cells[0, 3] = 1, 2
    wide = to_image_frame(cells, frame, 400, 200)
    tall = to_image_frame(cells.T, frame, 200, 400)
    for moved, regions in ((wide, QUARTERS), (tall, grid_cells(200, 400, Grid(1, 4)))):
        found = region_weights(Prediction("q", map=moved), regions, "smallest")
        np.testing.assert_allclose(found, np.divide(expected, sum(expected)))


@pytest.mark.parametrize(
    ("given", "expected"),
    {
        "The Two dogs.": "2 dogs",
        "3.5": "3.5",
        "1,000 ft-lbs": "1000 ftlbs",
        "red, white-blue": "red white blue",
        "St. Louis": "st louis",
        "t-shirt": "t shirt",
        "dont know": "don't know",
        "couldntve": "couldntve",
        "None": "0",
        "10:30": "10:30",
        "a": "",
    }.items(),
)
def test_answers_are_normalised_as_in_vqa(given, expected):
    assert normalise(given) == expected
