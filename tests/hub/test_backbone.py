"""A backbone's features, pooled over regions."""

import numpy as np
import pytest
from PIL import Image

from gaze_platform.errors import GazeError
from gaze_platform.models.backbone import Backbone, pooled
from gaze_platform.settings.hub import Features
from gaze_platform.settings.stimuli import Grid
from gaze_platform.stimuli.regions import Regions, grid_cells
from tests.support.tiny_hub import save_backbone


@pytest.mark.parametrize("seed", range(5))
def test_pooling_is_the_mean_over_a_boxs_pixels_and_then_its_place(seed):
    random = np.random.default_rng(seed)
    cells = random.normal(size=(3, 5, 4))
    pixels = cells.repeat(10, axis=0).repeat(20, axis=1)  # of an image of 100 × 30
    corners = random.integers(0, [50, 15], (6, 2))
    boxes = np.hstack([corners, corners + random.integers(1, [50, 15], (6, 2))])
    found = pooled(cells, Regions(100, 30, boxes.astype(float)))
    for row, (x1, y1, x2, y2) in zip(found, boxes, strict=True):
        mean = pixels[y1:y2, x1:x2].mean(axis=(0, 1))
        assert row[:4] == pytest.approx(2 * mean / np.linalg.norm(mean), abs=1e-5)
        assert row[4:] == pytest.approx(
            np.array([x1 / 25, y1 / 7.5, x2 / 25, y2 / 7.5]) - 2, abs=1e-6
        )


def test_a_box_without_area_or_past_the_edge_has_the_cell_that_it_is_in():
    boxes = np.array([[2.0, 2, 2, 2], [20, 0, 22, 10]])
    assert pooled(np.array([[[3.0], [-5.0]]]), Regions(20, 10, boxes))[:, 0].tolist() == [1, -1]


@pytest.mark.torch
@pytest.mark.parametrize(
    "name",
    [
        "dinov2",
        "resnet",
        "vit",
        pytest.param("facebook/dinov2-small", marks=pytest.mark.download),
        pytest.param("microsoft/resnet-50", marks=pytest.mark.download),
    ],
)
def test_the_region_that_changes_in_an_oblong_picture_changes_most(tmp_path, name):
    pytest.importorskip("transformers")
    settings = Features(name=name if "/" in name else save_backbone(tmp_path, name), size=256)
    backbone = Backbone(settings, "cpu")
    for size, grid, changed in (((800, 400), Grid(4, 2), 3), ((400, 800), Grid(2, 4), 6)):
        regions = grid_cells(*size, grid)
        picture = Image.new("RGB", size, "grey")
        before = backbone.features(picture, regions)
        picture.paste("red", tuple(regions.boxes[changed].astype(int)))
        apart = np.linalg.norm(backbone.features(picture, regions) - before, axis=1)
        assert apart.argmax() == changed


@pytest.mark.torch
def test_another_kind_of_network_is_refused(tmp_path):
    pytest.importorskip("transformers")
    (tmp_path / "config.json").write_text('{"model_type": "swin"}', encoding="utf-8")
    with pytest.raises(GazeError, match="is of the type swin"):
        Backbone(Features(name=tmp_path), "cpu")
