"""Tiny networks: maps in known places, and what is refused."""

import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from gaze_platform.errors import GazeError
from gaze_platform.models.attention import on_lattice
from gaze_platform.models.occlusion import Occluded
from tests.support import tiny_hub
from tests.support.asking import FORMS, ask, hub_model, save_picture, share_in

torch = pytest.importorskip("torch")
hf = pytest.importorskip("transformers")
pytestmark = pytest.mark.torch

KINDS = ("blip", "smolvlm", "llava")
TOP_RIGHT = (385, 5, 455, 35)


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    root = tmp_path_factory.mktemp("networks")
    return {kind: getattr(tiny_hub, f"save_{kind}")(root / kind) for kind in KINDS}


@pytest.fixture
def noise(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (6, 6, 3), dtype=np.uint8)
    picture = Image.fromarray(pixels).resize((90, 90))
    picture.save(tmp_path / "wide.png")
    return picture


@pytest.fixture
def copy(folders, tmp_path, noise):
    return lambda kind: shutil.copytree(folders[kind], tmp_path / kind)


def edit_json(path, change):
    content = json.loads(path.read_text(encoding="utf-8"))
    change(content)
    path.write_text(json.dumps(content), encoding="utf-8")


@pytest.mark.parametrize("kind", ["blip", "smolvlm"])
def test_the_map_is_on_an_object_in_the_corner_of_a_wide_picture(folders, tmp_path, kind):
    for form in FORMS:
        save_picture(tmp_path / f"{form}.png", TOP_RIGHT, form=form)
    model = hub_model(folders[kind], tmp_path, layers=[0], tiles=1 if kind == "smolvlm" else None)
    plain, *others = (ask(model, "what is it", image=form)[0].map for form in FORMS)
    assert share_in(plain, 0.75, 0, 1, 0.25) > 0.7
    assert share_in(plain, 0.5, 0, 1, 0.5) > 0.999
    for other in others:
        np.testing.assert_array_equal(other, plain)


@pytest.mark.parametrize("pad", [False, True])
def test_a_picture_is_padded_where_the_processor_would_crop_or_pad_it(tmp_path, pad):
    # Its cells are 120 pixels, and the picture lies in rows 1 and 2.
    save_picture(tmp_path / "wide.png", (400, 30, 440, 50))
    model = hub_model(tiny_hub.save_llava(tmp_path / "llava", pad=pad), tmp_path, layers=[0])
    cells = ask(model, "what")[0].map
    assert share_in(cells, 0.75, 0, 1, 0.5) > 0.7
    assert on_lattice(cells)[0, 255] == on_lattice(cells)[127, 192] > on_lattice(cells)[128, 192]


def test_a_large_picture_is_reduced_only_for_a_network_that_would_take_it_whole(folders, tmp_path):
    save_picture(tmp_path / "wide.png", TOP_RIGHT)
    qwen = tiny_hub.save_qwen(tmp_path / "qwen")
    # 3,072 pixels are 96 × 32, in tokens of 16.
    assert ask(hub_model(qwen, tmp_path, max_pixels=3072), "what")[0].map.shape == (2, 6)
    small, usual = (hub_model(folders["llava"], tmp_path, max_pixels=n) for n in (3072, 10**6))
    np.testing.assert_array_equal(ask(small, "what")[0].map, ask(usual, "what")[0].map)


def test_a_margin_that_no_patch_covers_has_no_attention(tmp_path, noise):
    model = hub_model(tiny_hub.save_smolvlm(tmp_path / "uneven", side=70), tmp_path)
    seen = np.arange(256) % 128 < 117  # 8 patches of 8 pixels cover 64 / 70 of each of two tiles
    np.testing.assert_array_equal(ask(model, "what")[0].map > 0, np.outer(seen, seen))


def test_a_processor_that_zooms_in_leaves_a_border_and_a_note(tmp_path, noise):
    # It keeps 32 of 40 pixels, which are the lattice's points from 25.6 to 230.4.
    model = hub_model(tiny_hub.save_llava(tmp_path / "zooms", shortest_edge=40), tmp_path)
    assert np.flatnonzero(ask(model, "what")[0].map[128])[[0, -1]].tolist() == [26, 229]
    assert "sees only 80% of a picture" in model.notes[-1]


@pytest.mark.parametrize("kind", KINDS)
def test_a_picture_is_encoded_once_and_company_changes_nothing(folders, tmp_path, noise, kind):
    model, passes = hub_model(folders[kind], tmp_path), []

    [alone] = ask(model, "where is red two")

    def count(module, *_):
        passes.extend([1] * isinstance(module, torch.nn.Conv2d))

    with torch.nn.modules.module.register_module_forward_hook(count):
        first, second = ask(model, "what is it", "where is red two")
    assert len(passes) == 1
    np.testing.assert_allclose(alone.map, second.map, rtol=1e-4)
    assert (alone.answer, alone.confidence) == (
        second.answer,
        pytest.approx(second.confidence, 1e-3),
    )
    assert not np.allclose(first.map, second.map)


@pytest.mark.parametrize("kind", KINDS)
def test_bf16_gives_nearly_the_same_map(folders, tmp_path, noise, kind):
    full, half = (
        ask(hub_model(folders[kind], tmp_path, precision), "what is it")[0].map.ravel()
        for precision in ("float32", "bf16")
    )
    assert 0.9 < np.corrcoef(full, half)[0, 1] < 1


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("own", ["float16", "bfloat16"])
def test_only_a_card_gets_a_checkpoints_own_precision(copy, tmp_path, monkeypatch, kind, own):
    saved = getattr(hf, hf.AutoConfig.from_pretrained(folder := copy(kind)).architectures[0])
    saved.from_pretrained(folder, dtype=own).save_pretrained(folder)
    on_the_cpu = hub_model(folder, tmp_path, "auto")
    # The CPU stands in for a card, under another name.
    monkeypatch.setattr("gaze_platform.models.hub.model.choose_device", lambda setting: "cpu:0")
    on_a_card = hub_model(folder, tmp_path, "auto")
    assert (on_the_cpu.described["precision"], on_a_card.described["precision"]) == ("float32", own)
    assert hub_model(folder, tmp_path, "float32").described["precision"] == "float32"
    full, half = (ask(model, "what is it")[0].map.ravel() for model in (on_the_cpu, on_a_card))
    assert 0.9 < np.corrcoef(full, half)[0, 1] < 1


def test_int8_leaves_a_hub_model_in_float32(folders, tmp_path, noise):
    full, asked = (
        ask(hub_model(folders["blip"], tmp_path, precision), "what is it")[0].map
        for precision in ("float32", "int8")
    )
    np.testing.assert_array_equal(full, asked)


@pytest.mark.parametrize(
    ("kind", "written", "spaced"),
    [("blip", "is [SEP] it", "is [ sep ] it"), ("smolvlm", "is <image>", "is < image >")],
)
def test_control_tokens_in_a_question_stay_text(folders, tmp_path, noise, kind, written, spaced):
    first, second, *odd = ask(hub_model(folders[kind], tmp_path), written, spaced, "", "{0} 猫")
    np.testing.assert_allclose(first.map, second.map, rtol=1e-5)
    assert all(prediction.map.any() for prediction in odd)


def test_a_question_that_is_too_long_is_refused_and_not_cut(folders, tmp_path, noise):
    with pytest.raises(GazeError, match=r"Question q0 takes 52 tokens, .* room for 44"):
        ask(hub_model(folders["blip"], tmp_path), "what " * 50)


@pytest.mark.parametrize("layers", [[3], [0, -4]])
def test_layers_that_do_not_exist(folders, tmp_path, layers):
    with pytest.raises(GazeError, match="has layers 0 to 2"):
        hub_model(folders["blip"], tmp_path, layers=layers)


def test_a_corrupt_or_missing_picture_is_named(folders, tmp_path, noise):
    (tmp_path / "cut.png").write_bytes((tmp_path / "wide.png").read_bytes()[:200])
    model = hub_model(folders["blip"], tmp_path)
    assert "cut.png cannot be read as a picture" in ask(model, "what", image="cut")[0].fault
    with pytest.raises(GazeError, match="Image absent has no picture"):
        ask(model, "what", image="absent")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda c: c.update(architectures=["ViltModel"]), "it is a ViltModel, which is no"),
        (lambda c: c.pop("architectures"), "no stated architecture"),
        (
            lambda c: c["text_config"].update(model_type="gpt_oss"),
            "no decoder with plain attention",
        ),
        (lambda c: c["text_config"].update(num_hidden_layers=4), r"no weights for .*layers\.3"),
        (lambda c: c["text_config"].update(intermediate_size=8), "cannot be loaded"),
        (lambda c: c.update(image_token_id=5), "cannot be placed on a picture"),
    ],
)
def test_a_model_that_cannot_be_read_is_refused(copy, tmp_path, change, message):
    folder = copy("smolvlm")
    edit_json(folder / "config.json", change)
    with pytest.raises(GazeError, match=message):
        ask(hub_model(folder, tmp_path), "what")


@pytest.mark.parametrize("kind", ["blip", "smolvlm"])
@pytest.mark.parametrize("damage", ["cut", "deleted"])
@pytest.mark.parametrize(
    "name", ["config.json", "model.safetensors", "processor_config.json", "tokenizer.json"]
)
def test_a_damaged_folder_is_refused(copy, tmp_path, kind, damage, name):
    path = copy(kind) / name
    if damage == "cut":
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    else:
        path.unlink()
    with pytest.raises(GazeError, match=kind):
        ask(hub_model(path.parent, tmp_path), "what")


def test_a_missing_chat_template_is_named(copy, tmp_path):
    folder = copy("smolvlm")
    (folder / "chat_template.jinja").unlink()
    with pytest.raises(GazeError, match="chat template"):
        ask(hub_model(folder, tmp_path), "what")


def test_weights_that_are_not_numbers_give_no_map(copy, tmp_path):
    network = hf.BlipForQuestionAnswering.from_pretrained(copy("blip"))
    network.vision_model.post_layernorm.weight.data[0] = torch.nan
    network.save_pretrained(tmp_path / "blip")
    with pytest.raises(GazeError, match="attention that is not a number"):
        ask(hub_model(tmp_path / "blip", tmp_path), "what")


def test_code_that_comes_with_a_model_is_not_run(copy, tmp_path):
    folder, mark = copy("blip"), tmp_path / "ran"
    (folder / "own.py").write_text(f"open({str(mark)!r}, 'w').close()", encoding="utf-8")
    classes = {"AutoProcessor": "own.Processor", "AutoConfig": "own.Config"}
    for name in ("config.json", "processor_config.json"):
        edit_json(folder / name, lambda content: content.update(auto_map=classes))
    assert ask(hub_model(folder, tmp_path), "what")[0].map.shape == (4, 4)
    assert not mark.exists()


@pytest.mark.parametrize("answer", ["man's hand", "t-shirt", "10:30", "1.5", "1,000", "red, blue"])
def test_blips_answers_come_back_as_they_were_written(answer):
    from gaze_platform.models.hub.blip import Blip
    from gaze_platform.notebook.word_maps import words_of

    pieces = ["[UNK]", *re.findall(r"\w+|\S", answer)]
    tokenizer = hf.BertTokenizer(vocab={piece: n for n, piece in enumerate(pieces)})
    blip = Blip.__new__(Blip)
    blip.tokenizer = tokenizer
    tokens = tokenizer.encode(answer, add_special_tokens=False)
    assert blip.spelled(tokens) == answer
    words, numbers = zip(*words_of(blip, tokens), strict=True)
    assert (list(words), np.concatenate(numbers).tolist()) == (
        answer.split(),
        list(range(len(tokens))),
    )


def test_several_threads_can_load_at_once(folders, tmp_path, noise):
    tied = tiny_hub.save_gemma3(tmp_path / "gemma")  # whose lm_head is its embedding
    with ThreadPoolExecutor(4) as threads:
        models = list(threads.map(lambda _: hub_model(tied, tmp_path), range(8)))
    assert len({ask(model, "what")[0].map.tobytes() for model in models}) == 1


@pytest.mark.parametrize("kind", KINDS)
def test_a_given_answer_is_as_likely_as_when_it_was_written(folders, tmp_path, noise, kind):
    model = hub_model(folders[kind], tmp_path, max_answer_tokens=5)
    rows = [Occluded(text, "wide", text, None) for text in ("what", "where is it red")]
    own, said = model.answers(noise, rows), ask(model, "what", "where is it red")
    expected = pytest.approx(np.log([one.confidence for one in said]), abs=1e-4)
    values = [answer.value for answer in own]
    assert [again.log_probability for again in model.answers(noise, rows, values)] == expected
    others = model.answers(noise, rows, [[6, 7, 8, 9, 10]] * 2)
    assert all(a.log_probability != b.log_probability for a, b in zip(own, others, strict=True))


def test_lack_of_memory_halves_a_batch_and_then_names_the_settings(folders, tmp_path, noise):
    shutil.copy(tmp_path / "wide.png", tmp_path / "other.png")
    model, room = hub_model(folders["llava"], tmp_path), [1]

    def limit(module, inputs):
        if (
            isinstance(module, torch.nn.Conv2d)
            and len(inputs[0]) > room[0]
            and module.weight.is_contiguous()
        ):
            raise RuntimeError("Invalid buffer size: 14.41 GiB")

    asked = pd.DataFrame({"question_id": ["a", "b"], "image_id": ["wide", "other"], "question": ""})
    model.batches.size = 2
    with torch.nn.modules.module.register_module_forward_pre_hook(limit):
        assert [found.question_id for found in model.predict(asked)] == ["a", "b"]
        room[0] = 0
        with pytest.raises(GazeError, match=r"ran out of memory.*Lower max_pixels"):
            ask(model, "what")
