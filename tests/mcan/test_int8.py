"""``compute.precision = "int8"``. tests/hub/test_processors.py runs these without VNNI too."""

import numpy as np
import pandas as pd
import pytest

pytest.importorskip("torch")

import torch

from gaze_platform.models.mcan import int8
from gaze_platform.models.mcan.training import train
from gaze_platform.settings.compute import Compute
from tests.support.mcan import colour_study, golden_json, golden_model, predicted, save_image

pytestmark = [pytest.mark.torch, pytest.mark.filterwarnings("error")]
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA card")
INT8 = Compute(device="cpu", precision="int8")


@pytest.mark.parametrize("rows", [1, 40])
def test_whole_numbers_are_multiplied_exactly(rows):
    rng = np.random.default_rng(0)
    x, weight = rng.choice([-127, -3, 0, 90, 127], (2, 64, 64))
    x[:, 0] = weight[:, 0] = 127  # so that every scale is 1
    layer = torch.nn.Linear(64, 64)
    layer.load_state_dict({"weight": torch.tensor(weight), "bias": torch.arange(64)})
    dtype = torch.int8 if int8._has_int8_kernel() else torch.float32
    with torch.inference_mode():
        found = int8.Int8Linear(layer, dtype)(torch.tensor(x[:rows]).float())
    np.testing.assert_array_equal(found, x[:rows] @ weight.T + np.arange(64))


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_cuda)])
def test_it_is_close_to_the_official_outputs_and_is_noted(tmp_path, device):
    model = golden_model(tmp_path, compute=Compute(device=device, precision="int8"))
    found, expected = predicted(model), golden_json("expected.json")
    apart = max(np.abs(p.weights - expected[key]["attention"]).max() for key, p in found.items())
    assert 1e-5 < apart < 0.05
    assert any("int8" in note for note in model.notes)


def test_a_processor_without_the_kernel_gives_the_same_outputs(tmp_path, monkeypatch):
    here = predicted(golden_model(tmp_path, compute=INT8))
    monkeypatch.setattr(int8, "_has_int8_kernel", lambda: False)
    monkeypatch.delattr(torch, "_int_mm")
    for key, elsewhere in predicted(golden_model(tmp_path, compute=INT8)).items():
        assert elsewhere.confidence == here[key].confidence
        np.testing.assert_array_equal(elsewhere.weights, here[key].weights)


def test_an_image_with_huge_features_does_not_disturb_the_rest_of_its_batch(tmp_path):
    features = np.random.default_rng(0).normal(size=(5, 64))
    save_image(tmp_path, 1, features)
    save_image(tmp_path, 2, 1000 * features)
    asked = pd.DataFrame({"question_id": ["a", "b"], "image_id": ["1", "2"], "question": "what is"})
    model = golden_model(tmp_path, tmp_path, INT8)
    alone, together = (predicted(model, rows)["a"] for rows in (asked[:1], asked))
    np.testing.assert_allclose(alone.weights, together.weights, atol=1e-5)


def test_training_stays_in_float32(tmp_path):
    for precision in ("float32", "int8"):
        settings = colour_study(tmp_path / precision) / "study.toml"
        text = settings.read_text(encoding="utf-8")
        settings.write_text(f'compute.precision = "{precision}"\n{text}', encoding="utf-8")
        train(settings.parent, "mcan", lambda items, *_: items, print)
    plain, asked = (path.read_bytes() for path in tmp_path.glob("*/mcan/training.csv"))
    assert plain == asked
