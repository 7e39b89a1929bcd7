"""``look`` and ``gaze look``, on tiny networks."""

import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from gaze_platform import GazeError, look
from tests.support import tiny_hub
from tests.support.small_study import gaze_here

torch = pytest.importorskip("torch")
hf = pytest.importorskip("transformers")
plain = pytest.importorskip("tests.support.plain_transformers")
pytestmark = pytest.mark.torch

ASKED = {"question": "what is it", "prompt": "{question} no", "device": "cpu"}


@pytest.fixture(scope="module")
def qwen(tmp_path_factory):
    return tiny_hub.save_qwen(tmp_path_factory.mktemp("qwen"))


@pytest.fixture
def picture(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (6, 6, 3), dtype=np.uint8)
    (made := Image.fromarray(pixels).resize((96, 64))).save(tmp_path / "wide.png")
    return made


@pytest.mark.parametrize("method", ["raw", "gradient"])
def test_a_words_map_is_that_of_the_position_that_chose_it(qwen, picture, method):
    whole = plain.language_model(qwen, picture, "what is it")

    def expected(queries):
        heads = whole._replace(queries={"": queries}).heads(method, "")
        return pytest.approx(heads.mean(dim=(0, 1)).reshape(4, 6).numpy(), rel=2e-3, abs=1e-7)

    found = look(qwen, picture, attention=method, **ASKED)
    assert found.words == whole.answer.split() and len(set(found.words)) > 1
    assert list(found.maps) == [expected([own]) for own in whole.queries["answer"]]
    assert found.map == expected(whole.queries["answer"])
    found = look(qwen, picture, attention=method, tokens="question", **ASKED)
    assert (found.words, found.answer) == (["what", "is", "it"], whole.answer)
    assert list(found.maps) == [expected([own]) for own in whole.queries["question"]]


def test_an_answer_that_is_cut_off_says_so(qwen, picture):
    found = look(qwen, picture, max_answer_tokens=2, **ASKED)
    assert (found.cut_off, found.maps.shape) == (True, (2, 4, 6))
    np.testing.assert_allclose(found.maps.mean(axis=0), found.map, rtol=1e-5)


def test_a_loaded_model_gives_the_same_and_is_left_as_it_was(qwen, picture, tmp_path):
    network = hf.AutoModelForImageTextToText.from_pretrained(qwen, attn_implementation="eager")
    processor, expected = plain.processor_of(qwen), look(qwen, picture, **ASKED)
    network.train()
    for found in (
        look(network, tmp_path / "wide.png", processor=processor, **ASKED),
        look((network, processor), np.asarray(picture), **ASKED),
    ):
        np.testing.assert_allclose(found.maps, expected.maps, rtol=1e-4)
    assert network.training and all(weights.requires_grad for weights in network.parameters())
    output = network(input_ids=torch.tensor([[4, 5]]), output_attentions=True)
    assert output.attentions[0].shape == (1, 4, 2, 2)


@pytest.mark.parametrize("kind", ["CLIPModel", "ResNetForImageClassification"])
def test_a_network_without_a_question(tmp_path, picture, kind):
    folder = tiny_hub.save_tower(tmp_path / "network", kind)
    found = look(folder, picture)
    loaded = (
        getattr(hf, kind).from_pretrained(folder),
        hf.AutoImageProcessor.from_pretrained(folder),
    )
    np.testing.assert_allclose(look(loaded, picture).map, found.map, atol=1e-4)
    assert found.words == ([] if kind == "CLIPModel" else [found.answer])
    assert len(found.plot().axes) == 2


def test_blips_words_are_the_questions(tmp_path, picture):
    found = look(tiny_hub.save_blip(tmp_path / "blip"), picture, "Is it red")
    assert (found.words, found.maps.shape) == (["is", "it", "red"], (3, 4, 4))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"token": "last"}, "token: Extra"),
        ({"device": "gpu"}, 'should be "auto"'),
        ({"processor": object()}, "name or folder alone"),
    ],
)
def test_wrong_settings(qwen, picture, settings, message):
    with pytest.raises(GazeError, match=message):
        look(qwen, picture, **settings)


def test_the_command_draws_and_never_over_its_picture(qwen, picture, tmp_path):
    path, out = tmp_path / "wide.png", tmp_path / "new" / "look.svg"
    done = gaze_here("look", qwen, path, r"what $\x$", "--out", out, "--max-answer-tokens", "3")
    assert done.exit_code == 0 and "cut off" in done.stderr
    assert done.stdout.strip() in out.read_text(encoding="utf-8").replace("&lt;", "<")
    assert "is the picture itself" in gaze_here("look", qwen, path, "--out", path).stderr


@pytest.mark.slow
def test_it_imports_no_dagster(qwen, picture, tmp_path):
    code = "import sys, gaze_platform as g; g.look(*sys.argv[1:]).plot(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code, qwen, tmp_path / "wide.png"])
    assert not {b"dagster", b"great_expectations"} & set(loaded.split())
