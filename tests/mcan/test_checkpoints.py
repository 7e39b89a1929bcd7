"""Whose checkpoints load, with which words and answers, and which are refused."""

import json
import os
import shutil

import pytest

pytest.importorskip("torch")

import torch

from gaze_platform.errors import GazeError
from gaze_platform.models.mcan.checkpoint import _is_published, read_checkpoint_dict
from gaze_platform.models.mcan.network import Sizes
from tests.support.mcan import (
    GOLDEN,
    assert_golden,
    golden_json,
    golden_model,
    golden_questions,
    predicted,
)

pytestmark = pytest.mark.torch
TRAIN, VAL = (f"v2_OpenEnded_mscoco_{split}2014_questions.json" for split in ("train", "val"))


@pytest.fixture
def weights():
    return dict(read_checkpoint_dict(GOLDEN / "checkpoint.pkl")["state_dict"])


def saved(folder, content):
    torch.save(content, folder / "epoch13.pkl")
    return folder / "epoch13.pkl"


def written(path, content):
    path.write_text(json.dumps(content), encoding="utf-8")
    return path


@pytest.fixture
def vqa(tmp_path):
    """The questions from which the golden vocabulary was built, as VQA's two files."""
    questions = golden_json("questions.json")["questions"]
    written(tmp_path / TRAIN, {"questions": questions[:4]})
    written(tmp_path / VAL, {"questions": questions[4:-2]})
    return tmp_path


@pytest.fixture
def openvqa(tmp_path, weights):
    """The golden network as openvqa would have saved it: with a third reserved word."""
    renamed = {k.replace("img_feat_linear", "adapter.frcn_linear"): v for k, v in weights.items()}
    rows = weights["embedding.weight"]
    renamed["embedding.weight"] = torch.cat([rows[:2], torch.ones_like(rows[:1]), rows[2:]])
    return saved(tmp_path, {"state_dict": renamed, "epoch": 13})


def test_the_vocabulary_is_built_from_the_question_files(vqa):
    assert_golden(predicted(golden_model(vqa, vocabulary=vqa)))


def test_val_alone_cannot_give_a_vocabulary(vqa):
    (vqa / TRAIN).unlink()
    with pytest.raises(GazeError, match=r"train2014_questions.json does not exist.*both files"):
        golden_model(vqa, vocabulary=vqa)


def test_the_released_weights_refuse_shortened_question_files(vqa, weights):
    path = saved(vqa, weights | {"embedding.weight": torch.zeros(20_572, 20)})
    with pytest.raises(GazeError, match="has 4 questions, not the 443,757"):
        golden_model(vqa, checkpoint=path, vocabulary=vqa)


def test_openvqa_numbers_its_words_one_higher(vqa, openvqa):
    assert_golden(predicted(golden_model(vqa, checkpoint=openvqa, vocabulary=vqa)))


def test_the_other_code_bases_vocabulary_is_refused(tmp_path, openvqa):
    with pytest.raises(GazeError, match="reserves exactly PAD, UNK, CLS"):
        golden_model(tmp_path, checkpoint=openvqa)


def test_a_foreign_checkpoint_warns_of_val(tmp_path):
    [note] = golden_model(tmp_path).notes
    assert "have seen VQA v2 val" in note


def test_heads_are_assumed_only_for_the_published_sizes():
    large = Sizes(width=1024, feed_forward=4096, pooled=2048)
    assert all(map(_is_published, [Sizes(), Sizes(layers=2, words=9), large]))
    assert not any(map(_is_published, [Sizes(width=1024), Sizes(glimpses=2), Sizes(pooled=512)]))


def test_a_short_vocabulary_serves_only_questions_whose_words_it_has(tmp_path):
    *kept, (last, _) = sorted(golden_json("token_vocab.json").items(), key=lambda pair: pair[1])
    model = golden_model(tmp_path, vocabulary=written(tmp_path / "words.json", dict(kept)))
    first = golden_questions()[:1]
    [(key, found)] = predicted(model, first).items()
    assert found.confidence == pytest.approx(golden_json("expected.json")[key]["confidence"], 1e-4)
    with pytest.raises(GazeError, match=rf"words\.json lacks {last} and is 1 word shorter"):
        predicted(model, first.assign(question=f"What {last}?"))


def test_a_checkpoint_never_runs_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    with pytest.raises(GazeError, match="could run code"):
        golden_model(tmp_path, checkpoint=saved(tmp_path, {"state_dict": Trap()}))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda w: [1, 2], "holds no named tensors"),
        (lambda w: {"fc.weight": torch.ones(2)}, "not an MCAN checkpoint: it holds fc.weight"),
        (lambda w: w | {"extra.weight": torch.ones(2)}, "extra.weight is missing, extra"),
        (lambda w: {k: v for k, v in w.items() if k != "proj.bias"}, "classifier.bias is missing"),
        (lambda w: w | {"proj.bias": w["proj.bias"] / 0}, "NaN or infinite"),
        (lambda w: w | {"adapter.bbox_linear.bias": torch.ones(2)}, "USE_BBOX_FEAT"),
        (lambda w: {"format": 2}, "has format 2.*Upgrade"),
        (lambda w: {"format": 1}, 'not as "gaze train" wrote it'),
    ],
)
def test_other_files_are_refused(tmp_path, weights, change, message):
    with pytest.raises(GazeError, match=f"epoch13.pkl.*{message}"):
        golden_model(tmp_path, checkpoint=saved(tmp_path, change(weights)))


@pytest.mark.parametrize("length", [0, 10, 5000, 300_000])
def test_a_download_cut_short_is_refused(tmp_path, length):
    path = tmp_path / "cut.pkl"
    path.write_bytes((GOLDEN / "checkpoint.pkl").read_bytes()[:length])
    with pytest.raises(GazeError, match=r"not a whole PyTorch file\. Fetch it again"):
        golden_model(tmp_path, checkpoint=path)


def test_an_archive_is_to_be_unpacked(tmp_path):
    archive = shutil.make_archive(str(tmp_path / "ckpt"), "zip", GOLDEN, "checkpoint.pkl")
    with pytest.raises(GazeError, match="unpack it"):
        golden_model(tmp_path, checkpoint=archive)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"checkpoint": GOLDEN / "absent.pkl"}, 'is not a file.*"gaze train"'),
        ({"heads": None}, "does not record its number of attention heads.*Set heads"),
        ({"heads": 5}, "width of 32, which 5 heads cannot share"),
        ({"vocabulary": None}, "neither its words nor its answers"),
        ({"vocabulary": GOLDEN / "questions.json"}, "is not a vocabulary"),
        ({"answers": GOLDEN / "questions.json"}, "is not a list of answers"),
        ({"answers": GOLDEN / "token_vocab.json"}, "has 46 answers, but .* scores 21"),
    ],
)
def test_wrong_settings_name_the_advice(tmp_path, changes, message):
    with pytest.raises(GazeError, match=message):
        golden_model(tmp_path, **changes)


def test_more_words_than_the_checkpoint_has_are_refused(tmp_path):
    path = written(tmp_path / "words.json", golden_json("token_vocab.json") | {"zebra": 46})
    with pytest.raises(GazeError, match="gives 47 words, but the checkpoint has 46"):
        golden_model(tmp_path, vocabulary=path)
