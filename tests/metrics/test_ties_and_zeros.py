"""Regions that tie share their fate, and attention that is all zeros is a miss."""

import numpy as np
import pandas as pd
import pytest

from gaze_platform.errors import GazeError
from gaze_platform.gaze.voting import GroundTruth
from gaze_platform.metrics.scores import score_model
from gaze_platform.models.attention import check_shapes
from gaze_platform.stimuli.regions import Regions
from tests.support.judged_study import (
    PlainVerdict,
    assert_same_verdict,
    evaluate,
    overall,
    random_study,
)


def tied_study(seed):
    """Weights of 0, 1 or 2, and maps of 0 or 1. Both models are all zeros on question i0a."""
    study = random_study(seed, images=5)
    table, maps = study["models"].values()
    weight = np.floor(table.weight * 4).clip(0, 2).where(table.question_id != "i0a", 0)
    maps = {key: (cells > 0.7) * float(key != "i0a") for key, cells in maps.items()}
    return study | {"models": {"boxes": table.assign(weight=weight), "maps": maps}}


def shuffled(study, rng):
    """The same study, with each image's regions listed in another order."""
    regions = study["regions"].assign(old=study["regions"].groupby("image_id").cumcount())
    regions = regions.sample(frac=1, random_state=rng)
    numbers = regions.assign(new=regions.groupby("image_id").cumcount())[["image_id", "old", "new"]]
    table = study["models"]["boxes"].merge(study["questions"][["question_id", "image_id"]])
    table = table.rename(columns={"region": "old"}).merge(numbers).rename(columns={"new": "region"})
    models = study["models"] | {"boxes": table[["question_id", "region", "weight", "answer"]]}
    return study | {"regions": regions.drop(columns="old"), "models": models}


@pytest.fixture(scope="module")
def study():
    return tied_study(0)


@pytest.fixture(scope="module")
def tables(study):
    return evaluate(study, method={"attended": "top:2"})


def assert_same_scores(found, expected):
    for name, table in expected.items():
        if "region" not in table:
            pd.testing.assert_frame_equal(found[name], table, atol=1e-7, obj=name)


def test_shuffling_the_regions_changes_no_score(study, tables):
    other = evaluate(shuffled(study, np.random.default_rng(0)), method={"attended": "top:2"})
    assert not other["attention"].equals(tables["attention"])
    assert_same_scores(other, tables)


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "rule"), [(1, "above-uniform"), (2, "mass:0.5"), (3, "top:1")])
def test_nor_does_it_under_other_rules(seed, rule):
    study, method = tied_study(seed), {"attended": rule, "quantize": "all"}
    other = shuffled(study, np.random.default_rng(seed))
    assert_same_scores(evaluate(other, method=method), evaluate(study, method=method))


def test_the_verdict_is_the_mean_over_every_order_of_the_ties(study, tables):
    assert_same_verdict(overall(tables["verdict"]), PlainVerdict(study).rows())


def test_all_zeros_are_scored_as_a_miss_in_every_table(tables):
    def zeros(name, *columns):
        rows = tables[name].query("question_id == 'i0a' and model != 'people'")
        return rows[list(columns)].to_numpy().tolist()

    assert zeros("question_scores", "iou", "top3") == [[0, False]] * 2
    assert zeros("region_scores", "rank_correlation", "mass_on_truth") == [[0, 0]] * 2
    assert zeros("map_scores", "nss", "auc", "cc") == [[0, 0.5, 0]]
    assert zeros("unscored", "reason") == []


def scores_of(weights, trained_on=False):
    """Regions 0 to 4 are the ground truth, and 2 and 3 tie as its third most relevant."""
    truth = pd.DataFrame(
        {"question_id": "q", "region": range(5), "relevance": [0.4, 0.3, 0.1, 0.1, 0.05]}
    )
    viewers = pd.DataFrame({"question_id": "q", "subject": ["a", "b"]})
    ground = GroundTruth(viewers, viewers.merge(truth).assign(looked=True), truth)
    shares = np.divide(weights, sum(weights))
    output = (
        pd.DataFrame({"question_id": "q", "region": range(6), "weight": shares}),
        pd.DataFrame(
            {"question_id": ["q"], "answer": "yes", "confidence": 1.0, "trained_on": trained_on}
        ),
    )
    questions = pd.DataFrame({"question_id": ["q"], "answer_type": "", "answers": [["yes"]]})
    return score_model(*output, ground, questions, "above-uniform")


@pytest.mark.parametrize(
    ("weights", "expected"),
    [
        ([0, 0, 0, 1, 0, 0], True),
        ([0, 0, 0, 0, 1, 0], False),
        ([1, 0, 0, 0, 0, 1], False),
        ([1, 0, 0, 1, 0, 1], True),
    ],
)
def test_more_than_half_of_the_top_regions_must_be_among_the_three(weights, expected):
    assert scores_of(weights)["question_scores"].top3.item() is expected


def test_a_question_that_the_model_was_trained_on_is_neither_right_nor_wrong():
    assert scores_of([1] * 6)["question_scores"].correct.tolist() == [True]
    tables = scores_of([1] * 6, trained_on=True)
    assert tables["question_scores"].correct.isna().tolist() == [True]
    assert set(tables["precision"].answers) == {"all"}
    assert tables["cpig"].empty


WIDE, TALL = (480, 640), (640, 480)


@pytest.mark.parametrize(
    ("maps", "images", "refused"),
    [
        pytest.param([TALL] * 3, [WIDE] * 3, True, id="all turned"),
        pytest.param([TALL, WIDE], [WIDE, TALL], True, id="turned, mixed images"),
        pytest.param([WIDE] * 5 + [TALL], [WIDE] * 6, True, id="one turned"),
        pytest.param([(5, 4)], [WIDE], True, id="coarse and turned"),
        pytest.param([(500, 480)], [(480, 500)], True, id="nearly square and turned"),
        pytest.param([WIDE, TALL], [WIDE, TALL], False, id="upright"),
        pytest.param([(14, 14), (1, 1), (2, 2)], [WIDE, TALL, (9, 10)], False, id="square"),
        pytest.param([(24, 32)] * 3, [WIDE, (360, 640), TALL], False, id="one shape for all"),
        pytest.param([(4, 5), (13, 12)], [WIDE, (500, 510)], False, id="coarse"),
        pytest.param([], [], False, id="no maps"),
    ],
)
def test_transposed_maps_are_refused_and_honest_ones_are_not(maps, images, refused):
    shapes = [(m, Regions(w, h, np.empty((0, 4)))) for m, (h, w) in zip(maps, images, strict=True)]
    if refused:
        with pytest.raises(GazeError, match=r"transposed.*\[y, x\]"):
            check_shapes(shapes)
    else:
        check_shapes(shapes)
