"""Regions from a detector: where its boxes land, and which of them are kept."""

import shutil
from itertools import combinations

import numpy as np
import pytest
from PIL import Image

from gaze_platform.errors import GazeError
from gaze_platform.models.detector import choose_boxes, detect
from gaze_platform.models.hub.source import Source
from gaze_platform.settings.compute import Compute
from gaze_platform.settings.hub import Detector
from tests.support.asking import FORMS, save_picture
from tests.support.tiny_hub import save_detr


@pytest.fixture(scope="module")
def detr(tmp_path_factory):
    pytest.importorskip("torch")
    pytest.importorskip("transformers")
    return save_detr(tmp_path_factory.mktemp("detr"), box=(0.9, 0.25, 0.4, 0.3))


@pytest.fixture
def wide(tmp_path):
    return {"wide": save_picture(tmp_path / "wide.png", (336, 16, 480, 64))}


def found(pictures, precision="float32", **settings):
    return dict(detect(Detector(**settings), pictures, Compute(device="cpu", precision=precision)))


@pytest.mark.torch
def test_bf16_changes_no_box(detr, wide):
    assert found(wide, "bf16", name=detr)["wide"].boxes.tolist() == [[336, 16, 480, 64]]


@pytest.mark.torch
def test_boxes_are_in_pixels_of_the_upright_picture_and_end_at_its_edge(detr, tmp_path):
    box = (336, 16, 480, 64)  # 0.7 to 1.1 of 480, and 0.1 to 0.4 of 160
    pictures = {form: save_picture(tmp_path / f"{form}.png", box, form=form) for form in FORMS}
    regions = found(pictures, name=detr)
    assert tuple(regions) == FORMS
    for one in regions.values():
        assert (one.width, one.height, one.labels) == (480, 160, ("kite",))
        assert one.boxes.tolist() == [list(box)]


@pytest.mark.torch
def test_a_bad_picture_costs_only_itself(detr, tmp_path, wide):
    (tmp_path / "text.jpg").write_text("no picture", encoding="utf-8")
    Image.new("RGB", (3000, 1)).save(tmp_path / "line.png")
    pictures = {"text": tmp_path / "text.jpg", "line": tmp_path / "line.png", **wide}
    text, line, good = found(pictures, name=detr).values()
    assert "text.jpg cannot be read as a picture" in str(text)
    assert "line.png: the detector cannot take a picture of 3000 × 1" in str(line)
    assert len(good) == 1


@pytest.mark.torch
def test_finding_nothing_is_said(detr, wide):
    assert len(found(wide, name=detr, min_score=0.59)["wide"]) == 1
    assert "Lower detector.min_score" in str(found(wide, name=detr, min_score=0.61)["wide"])


@pytest.mark.torch
@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("config.json", "DetrForObjectDetection", "BlipForQuestionAnswering", "is no detector"),
        ("config.json", "DetrForObjectDetection", "Owlv2ForObjectDetection", "is no detector"),
        ("preprocessor_config.json", "{", '{"pad_size": {"height": 99, "width": 99},', "or pads"),
    ],
)
def test_what_cannot_give_boxes_is_refused(detr, tmp_path, wide, file, old, new, message):
    path = shutil.copytree(detr, tmp_path / "other") / file
    path.write_text(path.read_text(encoding="utf-8").replace(old, new, 1), encoding="utf-8")
    with pytest.raises(GazeError, match=message):
        found(wide, name=path.parent)


@pytest.mark.torch
def test_pillow_prepares_the_pictures_even_where_torchvision_is_installed(detr, monkeypatch):
    from transformers.models.auto import image_processing_auto as auto

    asked, load = [], auto._load_backend_class
    monkeypatch.setattr(auto, "is_torchvision_available", lambda: True)
    monkeypatch.setattr(auto, "_load_backend_class", lambda *a: asked.append(a[1]) or load(*a))
    assert (Source(Detector(name=detr)).image_processor().backend, asked) == ("pil", ["pil"])


def test_no_pictures_load_no_detector(tmp_path):
    assert found({}, name=tmp_path / "absent") == {}


def test_the_surest_of_two_boxes_on_one_object_is_kept():
    # Against the second, the first has an IoU of 0.8 and the third of 0.6. The last is a line.
    boxes = np.array([[0, 0, 10, 8], [0, 0, 10, 10], [0, 0, 10, 6], [20, 0, 20.5, 10]])
    scores = np.array([0.8, 0.9, 0.1, 1.0])
    assert choose_boxes(boxes, scores, Detector(), 20) == [1, 2]
    assert choose_boxes(boxes, scores, Detector(max_boxes=1), 20) == [1]
    assert choose_boxes(boxes, scores, Detector(min_score=0.5), 20) == [1]
    # 6% of 110 pixels is more than the third box is high.
    assert choose_boxes(boxes, scores, Detector(), 110) == [1]
    assert choose_boxes(boxes, scores, Detector(min_side=0), 110) == [1, 2]


@pytest.mark.parametrize("seed", range(5))
def test_a_box_is_dropped_only_for_a_surer_one_on_the_same_pixels(seed):
    random = np.random.default_rng(seed)
    boxes = random.integers(0, 5, (30, 4)) + np.array([0, 0, 7, 7])
    scores = random.random(30)
    pixels = [{(x, y) for x in range(a, c) for y in range(b, d)} for a, b, c, d in boxes]

    def same(i, j):
        return len(pixels[i] & pixels[j]) > 0.7 * len(pixels[i] | pixels[j])

    kept = choose_boxes(boxes.astype(float), scores, Detector(max_boxes=30), 12)
    assert 1 < len(kept) < 30
    assert all(scores[i] > scores[j] and not same(i, j) for i, j in combinations(kept, 2))
    for dropped in set(range(30)) - set(kept):
        assert any(same(dropped, i) and scores[i] > scores[dropped] for i in kept)
