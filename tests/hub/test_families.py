"""A tiny random network of each family: its geometry, and each reading against transformers."""

from functools import cache, partial

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from gaze_platform.errors import GazeError
from gaze_platform.models.attention import on_lattice
from gaze_platform.settings.hub import HubSettings
from tests.support import tiny_hub
from tests.support.tiny_hub import ask, hub_model

torch = pytest.importorskip("torch")
pytest.importorskip("transformers")
plain = pytest.importorskip("tests.support.plain_transformers")
pytestmark = pytest.mark.torch

TOWERS = (
    "ViTModel",
    "ViTForImageClassification",
    "Dinov2Model",
    "Dinov2WithRegistersModel",
    "SiglipModel",
    "CLIPModel",
)
SAVE = {
    "blip": tiny_hub.save_blip,
    "llava": tiny_hub.save_llava,
    "smolvlm": tiny_hub.save_smolvlm,
    "smolvlm2": tiny_hub.save_smolvlm2,
    "internvl": tiny_hub.save_internvl,
    "onevision": tiny_hub.save_onevision,
    "onevision-shrunk": partial(tiny_hub.save_onevision, most_tiles=1),
    **{q: partial(tiny_hub.save_qwen, family=q) for q in ("Qwen2VL", "Qwen2_5_VL", "Qwen3VL")},
    **{kind: partial(tiny_hub.save_tower, kind=kind) for kind in TOWERS},
}
#: The rows and columns of cells that a picture 300 wide and 200 high gets.
GRIDS = {"blip": (4, 4), "smolvlm": (8, 8), "internvl": (4, 6), "onevision": (8, 12)}
GRIDS |= dict.fromkeys(("Qwen2VL", "Qwen2_5_VL", "Qwen3VL"), (4, 7))
GRIDS |= dict.fromkeys(TOWERS, (4, 4)) | {"onevision-shrunk": (3, 4)}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return cache(lambda family: SAVE[family](tmp_path_factory.mktemp(family)))


def noise(size):
    pixels = np.random.default_rng(0).integers(0, 256, (6, 6, 3), dtype=np.uint8)
    return Image.fromarray(pixels).resize(size)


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


@pytest.mark.parametrize("family", GRIDS)
@pytest.mark.parametrize("shape", ["wide", pytest.param("tall", marks=pytest.mark.slow)])
def test_one_changed_patch_moves_its_own_cell(folder, tmp_path, family, shape):
    size, grid = (300, 200), GRIDS[family]
    cell = np.array([grid[1] - 1, 1])  # at the right edge, which a crop would lose
    if shape == "tall":
        size, grid, cell = size[::-1], grid[::-1], np.array([1, grid[1] - 2])
    centre = (cell + 0.5) / grid[::-1]
    if family == "onevision":  # its cells are 8 pixels, in tiles of 36
        centre = (cell // 4 * 36 + cell % 4 * 8 + 4) / grid[::-1] / 9
    found = changed_most(folder(family), tmp_path, size, centre, grid)
    assert np.abs((found - centre) * grid[::-1]).max() < 0.4


def test_onevision_trims_the_rows_that_only_pad_a_picture(folder, tmp_path):
    # 400 × 100 becomes 108 × 27, from y = 22.5. A patch lies around (84, 28), and since the next
    # tile begins only at y = 36, its cell reaches from y = 24 to 34.
    centre = np.array([84 / 108, 5.5 / 27])
    found = changed_most(folder("onevision"), tmp_path, (400, 100), centre, (27 / 8, 108 / 8))
    assert found == pytest.approx([84 / 108, 6.5 / 27], abs=0.01)


def _tiles(rows, columns, side):
    """Tile by tile, and within each row by row."""
    return [
        [
            ((y // side * columns + x // side) * side + y % side) * side + x % side
            for x in range(columns * side)
        ]
        for y in range(rows * side)
    ]


#: The picture's size, and for each cell of the map its number among the picture's tokens.
CASES = {
    "blip": ((90, 60), _tiles(1, 1, 4)),
    "llava": ((90, 90), _tiles(1, 1, 4)),
    "smolvlm": ((128, 128), _tiles(2, 2, 4)),
    "smolvlm2": ((90, 60), _tiles(1, 1, 4)),
    "internvl": ((90, 60), _tiles(2, 3, 2)),
    "onevision": ((108, 72), 16 + np.arange(8 * 13).reshape(8, 13)[:, :12]),
    **{q: ((96, 64), np.arange(24).reshape(4, 6)) for q in ("Qwen2VL", "Qwen2_5_VL", "Qwen3VL")},
    **dict.fromkeys(TOWERS, ((32, 32), _tiles(1, 1, 4))),
}


@pytest.mark.parametrize("family", CASES)
def test_one_pass_gives_every_reading_that_transformers_gives(folder, tmp_path, family):
    size, order = CASES[family]
    (picture := noise(size)).save(tmp_path / "wide.png")
    run = partial(plain.blip if family == "blip" else plain.language_model, folder(family), picture)
    settings = {"prompt": "{question}"}
    if family == "smolvlm":
        run = partial(run, size={"longest_edge": 128})
    elif family == "smolvlm2":
        run, settings["tiles"] = partial(run, do_image_splitting=False), 1
    elif family in TOWERS:
        run, settings = lambda _: plain.tower(folder(family), picture, family), {}
    whole = run("what is it")

    readings = [({"attention": r}, whole.heads(r)) for r in ("value-weighted", "raw")]
    readings.append(({"layers": [-1, 0]}, whole.heads("value-weighted")[[0, -1]]))
    if whole.slopes is not None:
        readings.append(({"attention": "gradient"}, whole.heads("gradient")))
    if family != "blip":
        readings.append(({"attention": "rollout"}, whole.rollout()[None, None]))
    if family not in TOWERS:
        neutral = run("Write a general description of the image.").heads("raw").mean(1, True)
        readings.append(({"attention": "relative"}, whole.heads("raw") / neutral))
    model = hub_model(folder(family), tmp_path, scan=True, **settings)
    for reading, _ in readings[1:]:
        assert model.also_read(HubSettings(kind="hub", name=folder(family), **settings, **reading))
    asked = {"question_id": ["a", "b"], "image_id": "wide", "question": ["red", "what is it"]}
    _, found = model.predict_each(pd.DataFrame(asked))

    for own, (reading, heads) in zip(found, readings, strict=True):
        expected, cells = heads.mean(dim=(0, 1)).numpy()[order], own.map
        if family == "onevision":
            centres = ((np.arange(n) // 4 * 36 + np.arange(n) % 4 * 8 + 4) / n / 9 for n in (8, 12))
            cells = cells[np.ix_(*((along * 256).astype(int) for along in centres))]
        close = {"rtol": 2e-3, "atol": 1e-5 * expected.max(), "err_msg": str(reading)}
        np.testing.assert_allclose(cells, expected, **close)
        assert (own.question_id, own.answer) == ("b", whole.answer)
        if whole.answer is not None:
            assert np.log(own.confidence) == pytest.approx(whole.log_confidence, abs=1e-3)
    if family != "onevision":
        np.testing.assert_allclose(found[0].heads, readings[0][1].numpy()[..., order], 2e-3, 1e-6)


def test_the_pictures_tokens_run_once_and_no_square_of_the_prompt_is_kept(folder, tmp_path):
    noise((128, 128)).save(tmp_path / "wide.png")
    model, lengths, squares = hub_model(folder("smolvlm"), tmp_path, scan=True), [], []

    def watch(module, inputs, output):
        if type(module).__name__ == "LlamaAttention":
            lengths.append(output[0].shape[1])
            squares.append(output[1])

    with torch.nn.modules.module.register_module_forward_hook(watch):
        ask(model, "what", "where", "is it red")
    assert sum(length > 80 for length in lengths) == 3  # once in each layer
    assert set(squares) == {None}


@pytest.mark.parametrize(
    ("family", "settings", "message"),
    [
        ("Dinov2Model", {"attention": "gradient"}, "gives no answer.*value-weighted, raw, rollout"),
        ("ViTForImageClassification", {"attention": "relative"}, "gets no question"),
        ("Dinov2Model", {"prompt": "{question}"}, "Take its prompt out"),
        ("blip", {"attention": "rollout"}, "value-weighted, raw, relative, gradient"),
        ("Qwen2VL", {"tiles": 2}, "chooses its own resolution"),
    ],
)
def test_a_reading_that_it_lacks_is_refused_with_no_weights(
    folder, tmp_path, family, settings, message
):
    (tmp_path / "config.json").write_bytes((folder(family) / "config.json").read_bytes())
    with pytest.raises(GazeError, match=message):
        hub_model(tmp_path, tmp_path, **settings)
