"""Running MCAN over many questions, and over odd ones."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

pytest.importorskip("torch")

import torch

from gaze_platform.errors import GazeError
from gaze_platform.models.mcan.model import prefetched
from gaze_platform.models.mcan.network import Mcan
from gaze_platform.settings.compute import Compute
from gaze_platform.stimuli.features import _NpzFolder
from tests.support.mcan import (
    assert_golden,
    golden_json,
    golden_model,
    golden_questions,
    predicted,
    save_image,
)

pytestmark = pytest.mark.torch
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA card")


def asking(*texts, image_id="42"):
    ids = [str(number) for number in range(len(texts))]
    return pd.DataFrame({"question_id": ids, "image_id": image_id, "question": texts})


def test_each_image_is_read_once_and_only_a_few_ahead(tmp_path, monkeypatch):
    save_image(tmp_path, "any", np.ones((3, 64)))
    reads = Counter()

    def features(self, image_id):
        reads.update([image_id])
        return np.ones((3, 64), np.float32)

    monkeypatch.setattr(_NpzFolder, "features", features)
    questions = asking(*["what"] * 800, image_id=[str(number % 400) for number in range(800)])
    predictions = golden_model(tmp_path, tmp_path).predict(questions)
    next(predictions)
    assert len(reads) <= 130
    assert len(list(predictions)) == 799
    assert list(reads.values()) == [1] * 400


def test_prefetching_keeps_the_order_and_passes_errors_on():
    results = prefetched(lambda number: 6 // number, [1, 2, 3, 0, 6], ahead=2)
    assert [next(results) for _ in range(3)] == [6, 3, 2]
    with pytest.raises(ZeroDivisionError):
        next(results)


def test_unseen_words_are_one_word_and_are_noted_once(tmp_path):
    model = golden_model(tmp_path)
    for _ in range(2):
        found = predicted(model, asking("What is the quokka?", "What is the axolotl?"))
    np.testing.assert_allclose(found["0"].weights, found["1"].weights, atol=1e-6)
    assert sum("outside its vocabulary" in note for note in model.notes) == 1


def test_a_question_without_words_gets_no_made_up_answer(tmp_path):
    model = golden_model(tmp_path)
    found = predicted(model, asking("?", "what"))
    assert (found["0"].weights, found["0"].answer) == (None, None)
    assert found["1"].weights.sum() == pytest.approx(1)
    assert any("no words" in note for note in model.notes)


def test_very_confident_answers_do_not_tie(tmp_path, monkeypatch):
    logits = torch.tensor([[20.0, 0], [21.0, 0]])
    monkeypatch.setattr(Mcan, "forward", lambda *_: (logits, torch.ones(2, 10)))
    found = predicted(golden_model(tmp_path), asking("what", "what"))
    assert found["0"].confidence < found["1"].confidence < 1


@pytest.mark.parametrize(
    ("features", "message"),
    [
        (np.ones((5, 2048)), "Image 42 has features of width 2,048, but the network takes 64"),
        (np.zeros((5, 64)), "Image 42 has no features but zeros"),
        (np.full((5, 64), 3e38), "output for question 0 is not a number"),
    ],
)
def test_features_that_mean_nothing_to_the_network_are_refused(tmp_path, features, message):
    save_image(tmp_path, 42, features)
    with pytest.raises(GazeError, match=message):
        predicted(golden_model(tmp_path, tmp_path), asking("what"))


def test_a_grid_has_no_features(tmp_path):
    with pytest.raises(GazeError, match="MCAN needs features"):
        golden_model(tmp_path, "grid:8x6")


def test_running_out_of_memory_changes_no_output(tmp_path, monkeypatch):
    forward, tried = Mcan.forward, []

    def cramped(network, batch):
        tried.append(len(batch.words.lengths))
        if tried[-1] > 3:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return forward(network, batch)

    monkeypatch.setattr(Mcan, "forward", cramped)
    assert_golden(predicted(golden_model(tmp_path)))
    assert tried == [12, 6, 3, 3, 3, 3]


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_cuda)])
def test_bf16_is_close_but_not_float32(tmp_path, device):
    found = predicted(golden_model(tmp_path, compute=Compute(device=device, precision="bf16")))
    expected = golden_json("expected.json")
    apart = max(np.abs(p.weights - expected[key]["attention"]).max() for key, p in found.items())
    assert 1e-4 < apart < 0.1


@needs_cuda
def test_a_card_gives_the_official_outputs_and_is_empty_until_asked(tmp_path):
    before = torch.cuda.memory_allocated()
    model = golden_model(tmp_path, compute=Compute(device="auto"))
    assert model.device == "cuda:0"
    assert torch.cuda.memory_allocated() <= before
    assert_golden(predicted(model, golden_questions()))
