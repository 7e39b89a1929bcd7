"""Our network against the official code's outputs, and against padded arithmetic."""

import numpy as np
import pytest

pytest.importorskip("torch")

import torch

from benchmarks.padded_mcan import padded_forward, padded_inputs
from gaze_platform.models.mcan.checkpoint import read_checkpoint
from gaze_platform.models.mcan.network import Mcan, Sizes, collate
from gaze_platform.settings.mcan import McanSettings
from tests.support.mcan import GOLDEN, assert_golden, golden_model, golden_questions, predicted

pytestmark = pytest.mark.torch


def golden_network(name, heads):
    settings = McanSettings(
        kind="mcan",
        checkpoint=GOLDEN / name,
        vocabulary=GOLDEN / "token_vocab.json",
        answers=GOLDEN / "answer_dict.json",
        heads=heads,
    )
    return read_checkpoint(settings).network.eval()


@pytest.mark.parametrize("regions", ["features", "features.tsv"])
def test_answers_confidence_and_attention_are_the_official_ones(tmp_path, regions):
    assert_golden(predicted(golden_model(tmp_path, GOLDEN / regions)))


def test_a_question_alone_gets_what_it_gets_in_a_batch(tmp_path):
    model, questions = golden_model(tmp_path), golden_questions()
    alone = {}
    for row in range(len(questions)):
        alone |= predicted(model, questions[row : row + 1])
    assert_golden(alone)


@pytest.mark.parametrize(
    ("name", "heads", "outputs"),
    [("checkpoint.pkl", 8, "vectors.npz"), ("two_glimpses.pkl", 2, "two_glimpses.npz")],
)
def test_every_score_is_the_official_one_packed_and_padded(name, heads, outputs):
    inputs, expected = np.load(GOLDEN / "vectors.npz"), np.load(GOLDEN / outputs)
    tokens, features = inputs["tokens"], inputs["features"]
    attention = expected["image_attention"].reshape(len(tokens), 100, -1).mean(axis=2)
    network, real = golden_network(name, heads), features.any(axis=2)
    rows = [image[kept] for image, kept in zip(features, real, strict=True)]
    with torch.no_grad():
        logits, packed = network(collate([row[row > 0] for row in tokens], rows, "cpu"))
        scores, padded = padded_forward(network, *map(torch.from_numpy, (tokens, features)))
    np.testing.assert_allclose(logits.sigmoid(), expected["probs"], 0, 1e-5)
    np.testing.assert_allclose(packed[packed > 0], attention[real], 0, 1e-5)
    np.testing.assert_allclose(scores, expected["probs"], 0, 1e-5)
    np.testing.assert_allclose(padded, attention, 0, 1e-5)


@pytest.mark.parametrize("seed", range(6))
def test_packing_and_sharing_images_change_neither_outputs_nor_gradients(seed):
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    network = Mcan(Sizes(1 + seed % 3, 16, 4, 24, 8, 1 + seed % 2, 12, 6, 5, 30, 7))
    # One image and one length leave nothing to mask, which is a path of its own.
    images = [rng.normal(size=(n, 5)).astype("f4") for n in rng.integers(1, 101, 1 + seed)]
    features = [images[number] for number in rng.integers(len(images), size=9)]
    tokens = [rng.integers(1, 30, n).tolist() for n in rng.integers(1, 15 if seed else 2, 9)]

    logits, attention = network(collate(tokens, features, "cpu"))
    scores, padded = padded_forward(network, *padded_inputs(tokens, features))
    torch.testing.assert_close(logits.sigmoid(), scores, rtol=0, atol=1e-5)
    torch.testing.assert_close(attention, padded[:, : attention.shape[1]], rtol=0, atol=1e-5)
    ours, theirs = (
        torch.autograd.grad(output.sum(), list(network.parameters()))
        for output in (logits.sigmoid(), scores)
    )
    torch.testing.assert_close(ours, theirs, rtol=1e-3, atol=1e-4)


def test_the_default_sizes_have_the_parameters_of_mcan_small():
    with torch.device("meta"):
        assert sum(tensor.numel() for tensor in Mcan(Sizes()).parameters()) == 57_812_491
