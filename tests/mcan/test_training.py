"""``gaze train``: the recipe, what it writes, and going on after a kill."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from filelock import FileLock

pytest.importorskip("torch")

import torch

from benchmarks.padded_mcan import padded_forward, padded_inputs
from gaze_platform.errors import GazeError
from gaze_platform.models.base import answer_table, load_model, training_notes
from gaze_platform.models.mcan import training
from gaze_platform.models.mcan.checkpoint import read_checkpoint_dict
from gaze_platform.models.mcan.examples import Example, Examples, soft_targets
from gaze_platform.models.mcan.network import Mcan, Sizes
from gaze_platform.models.mcan.recipe import Learner, proportioned, rate_at
from gaze_platform.progress import silent
from gaze_platform.settings import load_settings
from gaze_platform.settings.mcan import Training
from gaze_platform.stimuli.features import open_features
from gaze_platform.stimuli.questions import read_questions
from gaze_platform.stimuli.regions import StimulusFiles
from tests.support import gaze
from tests.support.mcan import GOLDEN, colour_study, predicted, save_image

pytestmark = pytest.mark.torch
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA card")
PUBLISHED = Training(questions="train.json")


def train(root, track=silent):
    said = []
    training.train(root, "mcan", track, said.append)
    return "\n".join(said)


def content(root):
    return read_checkpoint_dict(root / "mcan" / "checkpoint.pkl")


def trained_model(root):
    settings = load_settings(root)
    stimuli = StimulusFiles(settings.stimuli, root)
    return load_model(settings.models["mcan"], stimuli, settings.compute)


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")


def stopping_after(steps):
    done = iter(range(steps))

    def track(items, label, total):
        for item in items:
            if label.startswith("Epoch") and next(done, None) is None:
                raise KeyboardInterrupt
            yield item

    return track


def test_the_published_schedule():
    rates = [rate_at(step, 640, PUBLISHED) / 1e-4 for step in range(1, 131)]
    by_epoch = [0.25, 0.5, 0.75, *[1] * 7, 0.2, 0.2, 0.04]
    assert rates == pytest.approx(np.repeat(by_epoch, 10))
    # 672 samples are 10.5 batches, so the stages of the warm-up end at steps 10, 21 and 31.
    edges = [rate_at(step, 672, PUBLISHED) / 1e-4 for step in (10, 11, 21, 22, 31, 32)]
    assert edges == pytest.approx([0.25, 0.5, 0.5, 0.75, 0.75, 1])


def test_the_published_sizes():
    assert proportioned(PUBLISHED) == Sizes()
    with torch.device("meta"):
        large = Mcan(proportioned(Training(questions="train.json", width=1024)))
    assert sum(tensor.numel() for tensor in large.parameters()) == 201_722_891


def test_soft_targets():
    numbers = {answer: number for number, answer in enumerate("abcdef")}
    assert soft_targets(list("abbcccdddd"), numbers) == pytest.approx([0.3, 0.6, 0.9, 1, 0, 0])
    assert soft_targets(list("eeeeeeezzz"), numbers).tolist() == [0, 0, 0, 0, 1, 0]


def test_vqa_files_become_tokens_and_normalised_targets(tmp_path):
    given = ["Two"] * 2 + ["2."] + ["3"] * 6 + ["many"]
    question = {"question_id": 1, "image_id": 42, "question": "How many?"}
    annotation = {"question_id": 1, "answers": [{"answer": answer} for answer in given]}
    for name, entry in (("questions", question), ("annotations", annotation)):
        (tmp_path / f"{name}.json").write_text(json.dumps({name: [entry]}), encoding="utf-8")
    recipe = Training(
        questions=[tmp_path / "questions.json"] * 2, annotations=[tmp_path / "annotations.json"] * 2
    )
    examples = Examples(recipe, lambda _: open_features(GOLDEN / "features", tmp_path))
    first, second = examples.reader(["PAD", "UNK", "many", "how"], ["3", "2", "1"])([0, 1])
    assert (first.tokens, first.features.shape) == ([3, 2], (10, 64))
    assert first.targets == pytest.approx([1, 0.9, 0])
    assert second.features is first.features


@pytest.mark.parametrize("fitting", [8, 3])
def test_a_step_has_the_summed_loss_and_its_gradient_whatever_fits(monkeypatch, fitting):
    torch.manual_seed(0)
    rng, forward = np.random.default_rng(0), Mcan.forward
    network = Mcan(Sizes(1, 8, 2, 8, 8, 1, 8, 4, 5, 10, 3))
    batch = [
        Example([2] * n, rng.normal(size=(n, 5)).astype("f4"), rng.random(3, "f"))
        for n in range(1, 9)
    ]
    tokens, features, targets = zip(*batch, strict=True)
    scores, _ = padded_forward(network, *padded_inputs(tokens, features))
    wanted = torch.tensor(np.stack(targets))
    loss = -(wanted * scores.log() + (1 - wanted) * (1 - scores).log()).sum()
    gradients = torch.autograd.grad(loss, list(network.parameters()))
    calls = []

    def cramped(self, part):
        calls.append(len(part.words.lengths))
        # The second part of 4 fails too, after the first has left its gradients behind.
        if calls[-1] > fitting and len(calls) != 2:
            raise torch.OutOfMemoryError
        return forward(self, part)

    monkeypatch.setattr(Mcan, "forward", cramped)
    learner = Learner(network, PUBLISHED, "cpu", "float32")
    assert learner.step(batch, 1e-4) == pytest.approx(loss.item())
    assert calls == {8: [8], 3: [8, 4, 4, 2, 2, 2, 2]}[fitting]
    torch.testing.assert_close([p.grad for p in network.parameters()], list(gradients))


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_cuda)])
def test_the_command_learns_and_its_checkpoint_stands_alone(tmp_path, device):
    root = colour_study(tmp_path, device, epochs=13, learning_rate=0.01)
    done = gaze("train", root, "--model", "mcan")
    assert done.returncode == 0, done.stderr
    assert "24 of the study's 24 questions are held out" in done.stdout
    table = pd.read_csv(root / "mcan" / "training.csv")
    assert list(table)[:3] == ["epoch", "loss", "accuracy"]
    assert table.epoch.tolist() == list(range(1, 14))
    assert table.loss.iloc[-1] < table.loss[0] / 5
    assert table[["accuracy", "accuracy_yes_no", "accuracy_other"]].iloc[-1].tolist() == [1, 1, 1]
    assert table.accuracy_number.isna().all()

    model, held_out = trained_model(root), read_questions(root / "questions.csv")
    found = predicted(model, held_out)
    assert [[found[key].answer] for key in held_out.question_id] == held_out.answers.tolist()
    assert (model.notes, model.held_out) == ([], (1, 24))
    renumbered = read_questions(root / "train.csv")[:3].assign(question_id=["a", "b", "c"])
    answers = answer_table(model.predict(pd.concat([renumbered, held_out], ignore_index=True)))
    assert sorted(answers.question_id[answers.trained_on]) == ["a", "b", "c"]
    assert training_notes(answers)[0].startswith("It was trained on 3 of these 27 questions.")
    assert training_notes(answer_table(found.values())) == []


def test_training_in_bf16_follows_float32_closely(tmp_path):
    losses = []
    for precision in ("float32", "bf16"):
        root = colour_study(tmp_path / precision, learning_rate=0.01, dropout=0)
        edit(root / "study.toml", "compute.", f'compute.precision = "{precision}"\ncompute.')
        train(root)
        losses.append(pd.read_csv(root / "mcan" / "training.csv").loss.tolist())
    assert losses[1] != losses[0]
    assert losses[1] == pytest.approx(losses[0], rel=0.05)


@pytest.mark.parametrize(("steps", "save_every_s", "kept"), [(9, 0, 9), (9, 300, 6), (2, 300, 0)])
def test_a_stopped_training_ends_as_an_unbroken_one(
    tmp_path, monkeypatch, steps, save_every_s, kept
):
    whole, broken = colour_study(tmp_path / "whole"), colour_study(tmp_path / "broken")
    train(whole)
    monkeypatch.setattr(training, "SAVE_EVERY_S", save_every_s)
    with pytest.raises(KeyboardInterrupt):
        train(broken, stopping_after(steps))
    assert not (broken / "mcan" / "checkpoint.pkl").exists()
    assert (f"Resuming after step {kept}." in train(broken)) == bool(kept)
    torch.testing.assert_close(
        content(broken)["weights"], content(whole)["weights"], rtol=0, atol=0
    )
    assert len({(root / "mcan/training.csv").read_bytes() for root in (whole, broken)}) == 1
    assert not list(broken.glob("mcan/*.resume"))


def test_a_checkpoint_is_rejected_on_other_features_of_the_same_width(tmp_path):
    root = colour_study(tmp_path, epochs=1)
    train(root)
    files = open_features(root / "regions", root)
    own = {image: files.features(str(image)) for image in range(48, 60)}
    for image, rows in own.items():
        save_image(root / "regions", image, rows.astype(np.float16))
    trained_model(root)
    for image, rows in own.items():
        save_image(root / "regions", image, rows[:, ::-1])
    with pytest.raises(GazeError, match=r"features of image 48, .* are not those that"):
        trained_model(root)


def test_the_seed_matters(tmp_path):
    roots = [colour_study(tmp_path / str(seed), seed=seed, epochs=1) for seed in (0, 1)]
    for root in roots:
        train(root)
    assert not torch.equal(*(content(root)["weights"]["classifier.bias"] for root in roots))


def test_training_is_never_overwritten_or_continued_with_another_recipe(tmp_path):
    root = colour_study(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        train(root, stopping_after(7))
    edit(root / "study.toml", "epochs = 2", "epochs = 3")
    with pytest.raises(GazeError, match=r"\.resume was trained with other settings \(epochs\)"):
        train(root)
    edit(root / "study.toml", "epochs = 3", "epochs = 2")
    train(root)
    before = (root / "mcan" / "checkpoint.pkl").read_bytes()
    assert "already trained" in train(root)
    edit(root / "train.csv", "green", "blue")
    with pytest.raises(GazeError, match=r"other settings \(questions or annotations\)"):
        train(root)
    assert (root / "mcan" / "checkpoint.pkl").read_bytes() == before

    shutil.copyfile(GOLDEN / "checkpoint.pkl", root / "mcan" / "checkpoint.pkl")
    with pytest.raises(GazeError, match="exists already, and is never overwritten"):
        train(root)


def test_trained_questions_are_not_counted_as_held_out(tmp_path):
    root = colour_study(tmp_path, epochs=1)
    edit(root / "study.toml", '"questions.csv"', '"train.csv"')
    assert "No accuracy" in train(root)
    table = pd.read_csv(root / "mcan" / "training.csv")
    assert table.held_out.tolist() == [0]
    assert table.accuracy.isna().all()


def test_glove_starts_the_embedding_and_sets_its_width(tmp_path):
    root = colour_study(tmp_path, glove="glove.txt", learning_rate=1e-9, epochs=1)
    (root / "glove.txt").write_text("color 1 2 3\nzebra 4 5 6\n", encoding="utf-8")
    assert "GloVe has 1 of the 7 words" in train(root)
    rows = dict(
        zip(content(root)["words"], content(root)["weights"]["embedding.weight"], strict=True)
    )
    assert rows["color"].tolist() == pytest.approx([1, 2, 3])
    assert rows["red"].tolist() == pytest.approx([0, 0, 0], abs=1e-6)


def test_a_given_answer_list_is_used(tmp_path):
    root = colour_study(tmp_path, epochs=1)
    (root / "answers.json").write_text('{"no": 1, "red": 2, "yes": 0}', encoding="utf-8")
    edit(root / "study.toml", "heads = 2", 'heads = 2\nanswers = "answers.json"')
    train(root)
    assert content(root)["answers"] == ["yes", "no", "red"]


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        ({"batch_size": 97}, "96 training questions, too few for one batch of 97"),
        ({"min_answer_count": 20}, "Lower train.min_answer_count"),
        ({"learning_rate": 1e30}, "Lower train.learning_rate"),
        ({"width": 15}, "multiple of its 2 heads"),
        ({"annotations": ["a.json", "b.json"]}, "one file of annotations per file of questions"),
        ({"questions": str(GOLDEN / "questions.json")}, "Set train.annotations"),
        ({"regions": str(GOLDEN / "features")}, "train.regions has no features for image 0, 1"),
        ({"glove": "absent.txt"}, "absent.txt cannot be read"),
    ],
)
def test_a_bad_recipe_names_its_setting(tmp_path, recipe, message):
    with pytest.raises(GazeError, match=message):
        train(colour_study(tmp_path, **recipe))
    assert not (tmp_path / "mcan" / "checkpoint.pkl").exists()


def test_unusable_held_out_features_stop_it_before_the_first_step(tmp_path):
    root = colour_study(tmp_path)
    save_image(root / "regions", 48, np.ones((3, 9)))
    with pytest.raises(GazeError, match="Image 48 has features of width 9"):
        train(root, stopping_after(0))
    (root / "regions" / "59.npz").unlink()
    with pytest.raises(GazeError, match=r"stimuli\.regions has no features for image 59"):
        train(root, stopping_after(0))


def test_only_a_trainable_model_is_trained_and_by_one_process(tmp_path, example):
    for name, message in (("planted", "Name one of: mcan"), ("mcan", r"no table \[models.mcan")):
        with pytest.raises(GazeError, match=message):
            training.train(example, name, silent, print)
    root = colour_study(tmp_path / "colours")
    lock = FileLock(root / "mcan" / ".checkpoint.pkl.lock")
    with lock, pytest.raises(GazeError, match="Another process is training"):
        train(root)
