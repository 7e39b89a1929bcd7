"""A tiny random network of each family: its geometry, and each method against transformers."""

from functools import cache, partial
from itertools import product

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from gaze_platform.errors import GazeError
from gaze_platform.models.attention import on_lattice
from gaze_platform.settings.hub import HubSettings
from tests.support import families, tiny_hub
from tests.support.asking import ask, hub_model
from tests.support.families import ALONE, CONVOLVED, FAMILIES, PADDED, SET_TILES

torch = pytest.importorskip("torch")
hf = pytest.importorskip("transformers")
plain = pytest.importorskip("tests.support.plain_transformers")
pytestmark = pytest.mark.torch

NEUTRAL = "Write a general description of the image."
#: One of each way to run: the others take a minute more.
QUICK = ("Qwen2.5-VL", "Qwen3.5", "Idefics3", "PaliGemma 2", "BLIP for VQA", "ViT", "ResNet")
EACH = [pytest.param(name, marks=[] if name in QUICK else pytest.mark.slow) for name in FAMILIES]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    @cache
    def saved(name):
        if FAMILIES[name].torchvision:
            pytest.importorskip("torchvision")
        if name.endswith("1.5") and not hasattr(hf, "LlavaOnevision15ForConditionalGeneration"):
            pytest.skip("needs a later transformers")
        return FAMILIES[name].save(tmp_path_factory.mktemp("network"))

    return saved


def noise(size, seed=0):
    pixels = np.random.default_rng(seed).integers(0, 256, (6, 6, 3), dtype=np.uint8)
    return Image.fromarray(pixels).resize(size)


def centres(name, count):
    """Of the cells along one side. OneVision's are 8 pixels, in tiles of 36."""
    cells = np.arange(count)
    own = (cells // 4 * 36 + cells % 4 * 8 + 4) / 9 if name == "LLaVA-OneVision" else cells + 0.5
    return own / count


def expected_maps(name, folder, picture):
    """Settings, each with the heads' maps that transformers gives; and its own answer."""
    family = FAMILIES[name]
    if family.sees == CONVOLVED:
        return [({}, torch.tensor(plain.grad_cam(folder, picture)[0]).reshape(1, 1, -1))], None
    methods, shared = ["value-weighted", "raw", "rollout", "gradient"], {}
    if family.sees == ALONE:
        whole = plain.tower(folder, picture)
        methods = methods[: 3 + (whole.queries[None][0][1] is not None)]
    else:
        run = partial(plain.blip if "BLIP" in name else plain.language_model, folder, picture)
        run = partial(run, size={"longest_edge": 128}) if family.sees == SET_TILES else run
        whole, neutral, shared = run("what is it"), run(NEUTRAL), {"prompt": "{question} no"}
        methods = [own for own in [*methods, "relative"] if own != "rollout" or "BLIP" not in name]
    found = []
    for tokens, method in product(whole.queries, methods):
        heads = whole.heads(method, tokens)
        if method == "relative":
            usual = neutral.heads("raw", tokens.replace("answer", "last"))
            heads = heads / usual.mean(dim=1, keepdim=True).clamp(min=1e-12)
        found.append((shared | {"attention": method, "tokens": tokens}, heads))
    found[0][0]["scan"] = True
    found.append((shared | {"layers": [-1]}, found[0][1][-1:]))  # and the default tokens
    return found, whole


@pytest.mark.parametrize("name", EACH)
def test_one_pass_gives_what_transformers_gives_alone_and_in_a_batch(folder, tmp_path, name):
    family = FAMILIES[name]
    (picture := noise(family.size)).save(tmp_path / "wide.png")
    noise((150, 200), seed=1).save(tmp_path / "tall.png")
    noise((40, 40), seed=2).save(tmp_path / "small.png")
    expected, whole = expected_maps(name, folder(name), picture)
    model = hub_model(folder(name), tmp_path, device="auto", **expected[0][0])
    for settings, _ in expected[1:]:
        assert model.also_read(HubSettings(kind="hub", name=folder(name), **settings))
    rows = [("small", "red"), ("wide", "where"), ("wide", "what is it"), ("tall", "is it red " * 3)]
    asked = pd.DataFrame(rows, columns=["image_id", "question"]).assign(question_id=list("abcd"))
    [alone] = model.predict_each(asked[2:3])
    model.batches.size = 3  # as on a card
    _, _, together, _ = model.predict_each(asked)

    at = np.ix_(*((centres(name, count) * 256).astype(int) for count in family.order.shape))
    for found in (alone, together):
        for own, (settings, heads) in zip(found, expected, strict=True):
            cells = heads.mean(dim=(0, 1)).numpy()[family.order]
            close = {"rtol": 2e-3, "atol": 1e-4 * cells.max(), "err_msg": str(settings)}
            np.testing.assert_allclose(on_lattice(own.map)[at], cells, **close)
            assert (own.question_id, own.answer) == ("c", whole and whole.answer)
            if own.answer is not None:
                assert np.log(own.confidence) == pytest.approx(whole.log_confidence, abs=1e-3)
        if whole and name != "LLaVA-OneVision":
            heads = expected[0][1].numpy()[..., family.order]
            np.testing.assert_allclose(found[0].heads, heads, 2e-3, 1e-6)


def changed_most(network, images, size, centre, grid):
    """Where the map changes most, from 0 to 1, when the middle of one cell is painted."""
    picture, half = Image.new("RGB", size, (250, 250, 245)), 0.3 / np.array(grid[::-1])
    picture.save(images / "before.png")
    corners = np.concatenate([(centre - half) * size, (centre + half) * size])
    picture.paste((200, 0, 40), tuple(corners.round().astype(int)))
    picture.save(images / "after.png")
    model = hub_model(network, images, layers=[0])
    maps = [on_lattice(ask(model, "what", image=name)[0].map) for name in ("before", "after")]
    with np.errstate(invalid="ignore"):
        change = np.log(maps[1] / maps[0])
    change = np.abs(change - np.nanmedian(change))  # the softmax moves all the others alike
    return (np.argwhere(change == np.nanmax(change)).mean(axis=0)[::-1] + 0.5) / 256


@pytest.mark.parametrize("name", [own for own in EACH if FAMILIES[own.values[0]].sees != CONVOLVED])
@pytest.mark.parametrize("shape", ["wide", "tall"])
def test_one_changed_patch_moves_its_own_cell(folder, tmp_path, name, shape):
    family = FAMILIES[name]
    size, (rows, columns) = family.size, family.order.shape
    if size[0] == size[1]:  # a padded picture of 2:1 fills two of the four rows
        size, rows = (200, 100), rows // (1 + (family.sees == PADDED))
    # At the far edge, which a crop would lose.
    centre, grid = np.array([centres(name, columns)[-1], centres(name, rows)[1]]), (rows, columns)
    if shape == "tall":
        size, centre, grid = size[::-1], centre[::-1], grid[::-1]
    found = changed_most(folder(name), tmp_path, size, centre, grid)
    assert np.abs((found - centre) * grid[::-1]).max() < 0.1


@pytest.mark.parametrize(
    ("most_tiles", "size", "centre", "grid"),
    [
        # 400 × 100 becomes 108 × 27, from y = 22, and a patch of 8 lies around (84, 40).
        (9, (400, 100), (84 / 108, 18 / 27), (27 / 8, 108 / 8)),
        # 12 × 12 patches are too many, and shrink to 5 × 5, of which this is the middle one.
        (2, (300, 300), (52 / 108, 52 / 108), (5, 5)),
    ],
)
def test_onevision_trims_and_shrinks_its_tiles(tmp_path, most_tiles, size, centre, grid):
    network = tiny_hub.save_onevision(tmp_path / "network", most_tiles)
    found = changed_most(network, tmp_path, size, np.array(centre), grid)
    assert found == pytest.approx(centre, abs=0.015)


@pytest.mark.parametrize("name", ["Idefics3", "Qwen3.5"])
def test_the_pictures_tokens_run_once_and_no_square_of_the_prompt_is_kept(folder, tmp_path, name):
    noise((128, 128)).save(tmp_path / "wide.png")
    model, lengths, squares = hub_model(folder(name), tmp_path, scan=True), [], []

    def watch(module, inputs, output):
        if getattr(module, "layer_idx", None) == 0 and hasattr(module, "q_proj"):
            lengths.append(output[0].shape[1])
            squares.append(output[1])

    with torch.nn.modules.module.register_module_forward_hook(watch):
        found = ask(model, "what", "where", "is it red", "no", "two", "what")
    assert sum(length > 25 for length in lengths) == 1
    assert set(squares) == {None}
    np.testing.assert_allclose(found[0].map, found[-1].map, rtol=1e-4)


def without_weights(folder):
    (folder / "model.safetensors").unlink()
    return folder


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("DINOv2", {"attention": "gradient"}, "gives no answer.*value-weighted, raw, rollout\\."),
        ("ViT", {"attention": "relative"}, "gets no question"),
        ("ViT", {"attention": "grad-cam"}, "is no convolutional classifier"),
        ("ResNet", {"attention": "value-weighted"}, "has no attention. Choose among: grad-cam"),
        ("ResNet", {"scan": True}, "only at its last stage"),
        ("DINOv2", {"prompt": "{question}"}, "Take its prompt out"),
        ("DINOv2", {"tokens": "answer"}, "Take its tokens out"),
        ("BLIP for VQA", {"attention": "rollout"}, "value-weighted, raw, gradient, relative"),
        ("BLIP for VQA", {"tokens": "answer"}, "only the question attends"),
        ("Qwen2-VL", {"tiles": 2}, "chooses its own resolution"),
    ],
)
def test_what_it_lacks_is_refused_with_no_weights(folder, tmp_path, name, settings, message):
    (tmp_path / "config.json").write_bytes((folder(name) / "config.json").read_bytes())
    with pytest.raises(GazeError, match=message):
        hub_model(tmp_path, tmp_path, **settings)


def test_a_resampler_is_refused_with_no_weights(tmp_path):
    with pytest.raises(GazeError, match=r"cannot be placed on a picture: its .* tokens"):
        hub_model(without_weights(tiny_hub.save_idefics2(tmp_path)), tmp_path)


def test_a_processor_that_needs_torchvision_says_so_with_no_weights(tmp_path):
    if hf.utils.is_torchvision_available():
        pytest.skip("torchvision is installed")
    settings = without_weights(tiny_hub.save_llava(tmp_path)) / "processor_config.json"
    text = settings.read_text(encoding="utf-8")
    for old, new in (("LlavaProcessor", "PixtralProcessor"), ("LlavaImage", "Lfm2VlImage")):
        settings.write_text(text.replace(old, new), encoding="utf-8")
        with pytest.raises(GazeError, match="pip install torchvision"):
            hub_model(tmp_path, tmp_path)


def test_the_manual_lists_these_families():
    assert families.MANUAL.read_text(encoding="utf-8") == families.manual()
