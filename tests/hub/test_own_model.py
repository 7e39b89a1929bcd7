"""A user's own class: what it is given, what it may return, and how its faults are told."""

import sys

import numpy as np
import pytest
from PIL import Image

from gaze_platform.errors import GazeError
from gaze_platform.models.base import load_model
from gaze_platform.settings.compute import Compute
from gaze_platform.settings.hub import PythonSettings
from tests.support import REPOSITORY
from tests.support.asking import ask, save_picture, stimuli

pytestmark = pytest.mark.torch

CLASS = """\
import numpy as np, torch
{top}
class Model:
    def __init__(self, device, **options):
        self.device, self.options = device, options

    def predict(self, image, question, boxes):
        return {result}
"""


@pytest.fixture
def build(tmp_path):
    save_picture(tmp_path / "wide.png", (360, 0, 480, 80), form="rotated")

    def model(result="{}", top="", path=tmp_path / "mine.py", regions="grid:4x2", **settings):
        if result:
            path.write_text(CLASS.format(top=top, result=result), encoding="utf-8")
        chosen = PythonSettings(kind="python", path=path, **{"frame": "stretch"} | settings)
        return load_model(chosen, stimuli(tmp_path, regions), Compute(device="cpu"))

    return model


def test_the_example_finds_the_colour_that_is_asked_for(build, tmp_path):
    picture = Image.new("RGB", (480, 160), "white")
    picture.paste("red", (360, 0, 480, 40))
    picture.paste((25, 75, 230), (0, 120, 120, 160))
    picture.save(tmp_path / "wide.png")
    model = build(None, path=REPOSITORY / "examples" / "own_model.py", options={"cells": 4})
    red, blue, green, other = ask(model, "Is it red?", "Anything Blue?", "Green?", "Who is it?")
    assert [np.argwhere(p.map > 0.5).tolist() for p in (red, blue)] == [[[0, 3]], [[3, 0]]]
    assert (red.answer, green.answer, other.map) == ("yes", "no", None)


def test_it_is_given_the_upright_picture_the_question_the_device_and_its_options(build):
    weights = "[255 - np.mean(image.crop(tuple(box))) for box in boxes]"
    answer = "f'{image.mode} {question} {self.device} {self.options}'"
    [found] = ask(build(f"dict(weights={weights}, answer={answer})", options={"n": 2}), "Why?")
    assert found.weights.tolist() == [0, 0, 0, 255, 0, 0, 0, 0]
    assert found.answer == "RGB Why? cpu {'n': 2}"


def test_boxes_are_scaled_to_a_smaller_copy_of_the_image(build, tmp_path):
    rows = "image_id,x1,y1,x2,y2,image_width,image_height\nwide,720,20,960,160,960,320\n"
    (tmp_path / "boxes.csv").write_text(rows, encoding="utf-8")
    model = build("dict(answer=str(boxes.tolist()))", regions=tmp_path / "boxes.csv")
    assert ask(model, "")[0].answer == "[[360.0, 10.0, 480.0, 80.0]]"


def test_what_it_changes_or_reuses_does_not_reach_another_question(build):
    seen = "np.add(kept, np.mean(image) + boxes.sum(), out=kept)"
    model = build(
        f"[dict(map={seen}), image.paste(0, (0, 0, 9, 9)), boxes.fill(0)][0]",
        "kept = np.zeros((2, 2))",
    )
    first, second = ask(model, "a", "b")
    np.testing.assert_array_equal(second.map, 2 * first.map)


def test_tensors_with_gradients_and_a_batch_of_one_are_read(build):
    cells = "torch.eye(2, dtype=torch.bfloat16, requires_grad=True)[None, None]"
    [found] = ask(build(f"dict(map={cells}, confidence=torch.tensor([0.25]))"), "")
    assert (found.map.tolist(), found.confidence) == ([[1, 0], [0, 1]], 0.25)


def test_a_large_map_is_reduced_at_once(build):
    [found] = ask(build("dict(map=np.tile(np.arange(1024.0), (512, 1)))"), "")
    assert (found.map.shape, found.given_shape) == ((256, 256), (512, 1024))
    assert found.map[0, :3].tolist() == [2, 6, 10]


def test_a_map_of_a_central_crop_is_placed_there(build):
    [found] = ask(build("dict(map=np.ones((2, 2)))", frame="center-crop"), "")
    assert np.flatnonzero(found.map[0])[[0, -1]].tolist() == [85, 170]  # the middle third of 256


@pytest.mark.parametrize(
    ("result", "message"),
    [
        ("np.ones((2, 2))", "returned ndarray. Return a dict"),
        ("dict(attention=[1])", "the key 'attention'"),
        ("dict(map=np.eye(2), weights=[1] * 8)", "both a map and weights"),
        ("dict(map=np.ones((12, 4, 4)))", r"shape \[12, 4, 4\]"),
        ("dict(maps=np.ones((12, 4, 4)))", r"shape \[12, 4, 4\]. Give an array \[layers, heads"),
        ("dict(map=np.ones(16))", r"shape \[16\]"),
        ("dict(map=np.ones((1, 576)))", r"shape \[1, 576\]"),
        ("dict(map=[[1], [1, 2]])", "cannot be read as numbers"),
        ("dict(map=torch.eye(2).to_sparse())", "cannot be read as numbers"),
        ("dict(map=[[1, -1], [1, 1]])", "negative"),
        ("dict(weights=[np.nan] * 8)", "NaN"),
        ("dict(weights=[1] * 7)", "7 weights for 8 boxes"),
        ("dict(confidence=85)", "from 0 to 1"),
        ("dict(answer=3)", "the answer is int"),
    ],
)
def test_a_result_that_cannot_be_scored_is_refused(build, result, message):
    with pytest.raises(GazeError, match=rf"mine\.py, question q0: .*{message}"):
        ask(build(result), "")


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ({"top": "def ("}, r"mine\.py, line 2: SyntaxError"),
        ({"top": "import no_such_library"}, r"mine\.py, line 2: ModuleNotFoundError.*on import"),
        ({"top": "raise SystemExit(3)"}, r"mine\.py, line 2: SystemExit"),
        ({"result": "np.ones(2).reshape(3)"}, r"mine\.py, line 8: ValueError.*question q0"),
        ({"result": "{}\ndel Model"}, "has no class Model"),
        ({"result": "{}\ndel Model.__init__"}, r"TypeError.*in Model\(device"),
        ({"result": None}, r"mine\.py does not exist"),
    ],
)
def test_a_fault_in_the_code_is_told_by_its_line(build, code, message):
    with pytest.raises(GazeError, match=message):
        ask(build(**code), "")


def test_two_models_each_get_the_module_beside_them(build, tmp_path):
    models, path_before = [], list(sys.path)
    for name in ("first", "second"):
        (folder := tmp_path / name).mkdir()
        (folder / "network.py").write_text(f"NAME = '{name}'", encoding="utf-8")
        result = "dict(answer=network.NAME + __import__('network').NAME)"
        models.append(build(result, "import network", folder / "mine.py"))
    assert [ask(model, "")[0].answer for model in models] == ["firstfirst", "secondsecond"]
    assert (sys.path, list(tmp_path.rglob("__pycache__"))) == (path_before, [])
    assert "network" not in sys.modules


def test_a_file_as_windows_editors_save_it(build, tmp_path):
    code = CLASS.format(top="", result="dict(answer='café')").replace("\n", "\r\n")
    (tmp_path / "mine.py").write_bytes(code.encode("utf-8-sig"))
    assert ask(build(None), "")[0].answer == "café"
