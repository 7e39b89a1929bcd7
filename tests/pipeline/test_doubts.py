"""Slips that would change a number unnoticed are refused, or pointed out."""

import numpy as np
import pandas as pd
import pytest

from gaze_platform import GazeError, evaluate
from gaze_platform.pipeline.report import results
from gaze_platform.report.caveats import caveats


def doubts(study):
    facts = study.run("session_quality").ledger.facts("session_quality")
    assert set(facts["doubts"]) <= set(facts["warnings"])
    return " ".join(facts["doubts"])


def test_one_person_under_two_names(small):
    assert not doubts(small)
    small.record("A/again", seed=7)
    small.record("d", seed=1)
    assert "Subjects A and a differ only in case" in doubts(small)
    assert "Sessions b and d have the very same gaze" in doubts(small)
    small.write("exclusions.csv", ["d", "A/again"], "session")
    assert not doubts(small)


def test_exclusions_that_may_miss_their_aim_reach_the_report(small):
    rows = [("a", "", 3), ("b", "q0", 1), ("C", "", None)]
    small.write("exclusions.csv", rows, "session question_id trial")
    said = dict(caveats(results(small.run()), []))["Check the input"]
    assert "line 4: no trial matches" in said
    assert ": line 2 is question q2. " in said


@pytest.mark.parametrize(
    ("numbers", "refused"),
    [
        ([0, 1, 2, 3], False),
        ([0, 2, 3, 7], False),  # some were deleted
        ([905, 17, 44, 12], False),  # a data set's own ids
        (["sky", "", "cat", "0"], False),
        ([1, 0, 2, 3], True),
    ],
)
def test_regions_that_were_sorted_after_they_were_numbered(small, numbers, refused):
    boxes = pd.read_csv(small.root / "regions.csv").assign(region=numbers * 3)
    boxes.to_csv(small.root / "regions.csv", index=False)
    faults = small.run("image_regions").ledger.facts("image_regions")["faults"]
    assert ["not in the order of their column region" in f for f in faults] == [True] * 3 * refused


def test_the_notebook_refuses_such_regions_and_warns_of_turned_maps(small):
    boxes = pd.read_csv(small.root / "regions.csv").assign(region=[0, 1, 2, 3] * 3)
    looks = {"question_id": "q", "image_id": "i0", "x_px": 50, "y_px": 50, "duration_ms": 300}
    fixations = pd.DataFrame({"subject": ["a", "b"], **looks})
    with pytest.raises(GazeError, match="not in the order of their column region"):
        evaluate(fixations, boxes[::-1], {})
    with pytest.warns(UserWarning, match="on their side"):
        evaluate(fixations, boxes, {"m": {"q": np.ones((40, 30))}})


@pytest.mark.parametrize(
    ("shapes", "noted"),
    [([(40, 30), (8, 6)], True), ([(30, 40)], False), ([(7, 7)], False), ([(4, 3), (3, 4)], False)],
)
def test_maps_that_look_transposed(small, shapes, noted):
    small.configure('[models.maps]\nkind = "maps"\npath = "maps"')
    (small.root / "maps").mkdir()
    for number, shape in enumerate(shapes):
        np.save(small.root / "maps" / f"i{number}.npy", np.ones(shape))
    warnings = small.run("metric_tables").ledger.facts("metric_tables")["warnings"]
    assert ["on their side" in warning for warning in warnings] == [True] * noted
