"""Rule 5: which regions get a sample's time."""

from collections import Counter
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from gaze_platform.gaze import blocks
from gaze_platform.gaze import quantize as module
from gaze_platform.gaze.quantize import quantize
from gaze_platform.settings.stimuli import Grid
from gaze_platform.stimuli.regions import Regions, grid_cells
from tests.support import plain_rules


def kept_at(places, trial=1, duration_ms=10.0):
    table = pd.DataFrame(np.reshape(places, (-1, 2)), columns=["x_rel", "y_rel"])
    return table.assign(trial=trial, duration_ms=duration_ms)


def holders(point, boxes, rule, size=(640, 480)):
    regions = Regions(*size, np.array(boxes, float))
    return sorted(quantize(kept_at(np.divide(point, size)), [regions], rule).region)


def test_the_plate_in_the_bus_in_the_scene_is_chosen_in_any_row_order():
    scene, bus, plate = (0, 0, 640, 480), (100, 100, 500, 400), (280, 350, 340, 370)
    for boxes in permutations([scene, bus, plate]):
        assert holders((300, 360), boxes, "smallest") == [boxes.index(plate)]
        assert holders((300, 200), boxes, "smallest") == [boxes.index(bus)]
        assert holders((300, 360), boxes, "all") == [0, 1, 2]


@pytest.mark.parametrize(
    "boxes",
    [
        [(0, 0, 40, 40), (0, 0, 40, 40)],
        [(0, 0, 80, 20), (0, 0, 20, 80)],
        [(10.1, 10.1, 20.1, 20.1), (10.4, 10.4, 20.4, 20.4)],
    ],
)
def test_a_tie_goes_to_the_lowest_number(boxes):
    assert holders((15, 15), boxes, "smallest") == [0]
    assert holders((15, 15), boxes[::-1], "smallest") == [0]


@pytest.mark.parametrize(
    ("x", "expected"),
    [
        (99.999999, []),
        (99.9999996, [0]),
        (100, [0]),
        (199.999999, [0]),
        (199.9999996, []),
        (200, []),
    ],
)
def test_a_box_holds_its_first_edge_and_not_its_last_after_rounding(x, expected):
    assert holders((x, 5), [(100, 0, 200, 480)], "all") == expected
    assert holders((5, x), [(0, 100, 640, 200)], "all") == expected


def test_a_box_past_the_image_counts_with_its_whole_area():
    boxes = [(-1e12, -1e12, 20, 20), (0, 0, 100, 100), (630, 470, 1e12, 1e12)]
    assert holders((0, 0), boxes, "smallest") == [1]
    assert holders((0, 0), boxes, "all") == [0, 1]
    assert holders((639.9, 479.9), boxes, "all") == [2]


def test_every_cell_of_the_largest_grid_gets_its_own_sample():
    regions = grid_cells(640, 480, Grid(columns=64, rows=64))
    kept = kept_at(regions.boxes[:, :2] / [640, 480], duration_ms=np.arange(4096.0))
    table = quantize(kept, [regions], "smallest").sort_values("region")
    assert table.region.tolist() == table.dwell_ms.tolist() == list(range(4096))


@pytest.mark.parametrize(
    ("places", "regions"),
    [([], []), ([], [None]), ([0.5, 0.5], [None]), ([0.5, 0.5], [Regions(9, 9, np.eye(1, 4, 2))])],
)
def test_no_time_in_any_region_is_an_empty_table_of_the_same_types(places, regions):
    table = quantize(kept_at(places), regions, "smallest")
    assert table.empty
    assert table.dtypes.to_dict() == {
        **dict.fromkeys(["trial", "patch", "region", "samples"], np.int64),
        "dwell_ms": np.float64,
    }


def awkward_regions(rng):
    """Boxes on a coarse lattice, so that they share edges, tie, are empty or pass the image."""
    size = rng.choice([7, 333, 640, 100_000], 2)
    count = rng.choice([1, 5, 36, 63, 64, 65, 128, 150])
    corners = np.sort(rng.integers(-1, 14, (count, 2, 2)), axis=1) * size / 12
    corners = corners.round(rng.choice([0, 1, 15])).astype(rng.choice(["f4", "f8"]))
    return Regions(*size.tolist(), corners.reshape(-1, 4).astype(float))


@pytest.mark.parametrize("rule", ["smallest", "all"])
@pytest.mark.parametrize("seed", range(12))
def test_any_session_equals_the_plain_rule(seed, rule, monkeypatch):
    rng = np.random.default_rng(seed)
    if seed % 2:  # as a long session is split
        monkeypatch.setattr(blocks, "BLOCK_SIZE", 300)
        monkeypatch.setattr(module, "BLOCK_SIZE", 2)
    regions = [awkward_regions(rng) if rng.random() < 0.85 else None for _ in range(8)]
    trial = np.sort(rng.choice(np.arange(1, 9), 300, p=rng.dirichlet([0.7] * 8))).repeat(2)
    places = np.where(rng.random((300, 2)) < 0.6, rng.integers(0, 12, (300, 2)) / 12, rng.random())
    kept = kept_at(places.repeat(2, axis=0), trial, rng.integers(1, 400, 600) / 3)

    samples, time_ms = Counter(), Counter()
    for x, y, number, duration_ms in kept.itertuples(index=False):
        if shown := regions[number - 1]:
            size = shown.width, shown.height
            if held := plain_rules.holders((x, y), size, shown.boxes.tolist(), rule):
                samples[(number, *held)] += 1
                time_ms[(number, *held)] += duration_ms

    table = quantize(kept, regions, rule)
    patches = {(p.trial.iloc[0], *sorted(p.region)): p for _, p in table.groupby("patch")}
    assert len(patches) == table.patch.nunique() > 0
    assert {key: set(p.samples) for key, p in patches.items()} == {
        k: {n} for k, n in samples.items()
    }
    assert {key: p.dwell_ms.mean() for key, p in patches.items()} == approx(dict(time_ms))


def test_a_position_just_short_of_a_strip_stays_in_the_one_before():
    starts = np.append(-1, np.linspace(0.01, 0.9, 5000).repeat(2))
    positions = np.concatenate([np.nextafter(starts[1:], 0), starts[1:]])
    expected = starts.searchsorted(positions, "right") - 1
    np.testing.assert_array_equal(module._strip_of(positions, starts), expected)
