"""From pictures, boxes and questions to a trained MCAN, through a backbone."""

from importlib import import_module

import pandas as pd
import pytest
from PIL import Image

from gaze_platform.stimuli import images
from tests.support.mcan import save_image
from tests.support.small_study import gaze_here, run_steps
from tests.support.tiny_hub import save_backbone

pytestmark = pytest.mark.torch

SETTINGS = """\
stimuli = {questions = "questions.csv", images = "images", regions = "grid:2x1"}
features = {name = "backbone", size = 32}
[models.mcan]
kind = "mcan"
checkpoint = "mcan/checkpoint.pkl"
[models.mcan.train]
questions = "train.csv"
images = "training"
layers = 1
width = 16
batch_size = 4
epochs = 8
learning_rate = 0.01
min_answer_count = 1
"""


@pytest.fixture
def root(tmp_path):
    """Pictures of one colour each: twelve for training, and four held out."""
    pytest.importorskip("transformers")
    save_backbone(tmp_path / "backbone")
    for name, folder, numbers in (
        ("train", "training", range(12)),
        ("questions", "images", range(12, 16)),
    ):
        (tmp_path / folder).mkdir()
        rows = [(f"q{n}", n, "What color?", "red" if n % 2 else "blue") for n in numbers]
        for _, number, _, colour in rows:
            Image.new("RGB", (60 + number, 30), colour).save(tmp_path / folder / f"{number}.png")
        columns = ["question_id", "image_id", "question", "answer"]
        pd.DataFrame(rows, columns=columns).to_csv(tmp_path / f"{name}.csv", index=False)
    (tmp_path / "study.toml").write_text(SETTINGS, encoding="utf-8")
    return tmp_path


def test_training_selecting_and_running_read_each_picture_once(root, monkeypatch):
    # A module that is first imported during the patch would keep it for later tests.
    for name in (
        "stimuli.contrast",
        "report.heat_figure",
        "report.pictures",
        "analyses.bits.predictors",
    ):
        import_module(f"gaze_platform.{name}")
    read, open_image = [], images.open_image

    def noted(path, *reduced):
        if reduced:  # for the contrast, and not for the backbone
            return open_image(path, *reduced)
        if len(read) == 5 and "stop" not in read:
            read.append("stop")
            raise KeyboardInterrupt
        read.append(path.stem)
        return open_image(path)

    monkeypatch.setattr(images, "open_image", noted)
    assert gaze_here("train", root, "--model", "mcan").exit_code == 130
    assert "held-out accuracy 100.0%" in gaze_here("train", root, "--model", "mcan").stdout
    assert gaze_here("select", root, "--model", "mcan").exit_code == 0
    assert pd.read_csv(root / "selection.csv").stratum.tolist() == ["correct"] * 4
    store = run_steps(root, "attention").store
    assert store.metadata("attention", "mcan")["held_out"] == [1, 4]
    assert store.metadata("region_features") == {"images": 4}
    assert sorted(read) == sorted(["stop", *map(str, range(16))])

    for features, given in (("size = 40", "at size 40"), ("size = 32", "that came with")):
        text = SETTINGS.replace("size = 32", features)
        if given == "that came with":
            save_image(root / "regions", 12, [[1.0] * 20])
            text = text.replace("features =", "# ").replace('"grid:2x1"', '"regions"')
        (root / "study.toml").write_text(text, encoding="utf-8")
        fault = run_steps(root, "attention").store.metadata("attention", "mcan")["fault"]
        assert "at size 32, but this study gives it" in fault
        assert given in fault


def test_a_training_picture_that_cannot_be_used_is_named(root):
    (root / "training" / "3.png").write_bytes((root / "training" / "3.png").read_bytes()[:70])
    (root / "training" / "4.png").unlink()
    done = gaze_here("train", root, "--model", "mcan")
    assert done.exit_code == 2
    assert "In all, 2 images cannot be used" in " ".join(done.stderr.split())
