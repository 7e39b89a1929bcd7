"""Regions whose order would change a number unnoticed are refused."""

import pandas as pd
import pytest

from gaze_platform import GazeError, evaluate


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
    faults = small.run("image_regions").store.metadata("image_regions")["faults"]
    assert ["not in the order of their column region" in f for f in faults] == [True] * 3 * refused


def test_the_notebook_refuses_such_regions(small):
    boxes = pd.read_csv(small.root / "regions.csv").assign(region=[0, 1, 2, 3] * 3)
    looks = {"question_id": "q", "image_id": "i0", "x_px": 50, "y_px": 50, "duration_ms": 300}
    fixations = pd.DataFrame({"subject": ["a", "b"], **looks})
    with pytest.raises(GazeError, match="not in the order of their column region"):
        evaluate(fixations, boxes[::-1], {})
