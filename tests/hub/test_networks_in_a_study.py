"""What makes a run use, renew or refuse a network's outputs."""

import json
import os
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from gaze_platform.engine.fingerprints import InputChanged
from gaze_platform.engine.outputs import OutputStore
from gaze_platform.engine.study import open_study
from gaze_platform.networks.cache import Shard
from gaze_platform.settings.hub import PythonSettings
from gaze_platform.steps import STEPS
from tests.support import gaze
from tests.support.small_study import SmallStudy, contents, gaze_here

pytestmark = pytest.mark.torch

MODEL = """\
from pathlib import Path
import numpy as np, pyarrow.parquet as pq
import network

HERE = Path(__file__).parent
(HERE / "ran.txt").touch()


class Model:
    def __init__(self, device, **options):
        self.first = np.load(max(HERE.glob("epoch*.npy")))

    def predict(self, image, question, boxes):
        late = pq.ParquetFile(HERE / "late.parquet").read()["w"] if "q5" in question else 0
        return {"weights": self.first + np.asarray(late) + network.MORE, "answer": "yes"}
"""


@pytest.fixture
def study(tmp_path):
    """One subject, and a model of the user's own that attends to the first of four boxes."""
    small = SmallStudy.make(tmp_path / "study", subjects="a")
    root = small.root
    (root / "images").mkdir()
    for number in range(3):
        Image.new("RGB", (400, 300)).save(root / "images" / f"i{number}.png")
    small.configure('[models.mine]\nkind = "python"\npath = "mine.py"\n')
    edit(root / "study.toml", "[screen]", 'images = "images"\n[screen]')
    (root / "mine.py").write_text(MODEL, encoding="utf-8")
    (root / "network.py").write_text("MORE = 0", encoding="utf-8")
    np.save(root / "epoch1.npy", [1, 0, 0, 0])
    pd.DataFrame({"w": [0, 0, 0, 0]}).to_parquet(root / "late.parquet")
    return small


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")


def weights(study, question="q5"):
    rows = study.run("attention").store.tables("attention", "mine")["attention"]
    return rows.weight[rows.question_id == question].tolist()


def is_current(study):
    """As the sensor asks."""
    with open_study(study.root) as opened:
        return OutputStore(opened).is_built("attention", "mine", eager=False)


def test_its_python_runs_only_once_trusted_and_the_rest_is_scored(study):
    store = study.run("attention").store
    assert "mine.py is Python code" in store.metadata("attention", "mine")["fault"]
    assert len(store.tables("attention", "planted")["attention"]) == 24
    refused = gaze_here("select", study.root, "--model", "mine")
    assert (refused.exit_code, '"gaze trust"' in refused.stderr) == (2, True)
    assert not (study.root / "ran.txt").exists()
    assert is_current(study)
    gaze_here("trust", study.root)
    assert not is_current(study)
    assert weights(study) == [1, 0, 0, 0]
    copy = SmallStudy(shutil.copytree(study.root, study.root.with_name("from a stranger")))
    assert "trusted" in copy.run("attention").store.metadata("attention", "mine")["fault"]


def test_each_file_that_it_reads_renews_its_outputs_and_no_other_does(study):
    root = study.root
    gaze_here("trust", root)
    assert weights(study) == [1, 0, 0, 0]
    (root / "notes.txt").write_text("", encoding="utf-8")
    assert is_current(study)
    for change, expected in (
        (lambda: np.save(root / "epoch1.npy", [0, 1, 0, 0]), [0, 1, 0, 0]),
        (lambda: np.save(root / "epoch2.npy", [0, 0, 1, 0]), [0, 0, 1, 0]),
        (lambda: pd.DataFrame({"w": [3, 0, 0, 0]}).to_parquet(root / "late.parquet"), [3, 0, 1, 0]),
        (lambda: edit(root / "network.py", "0", "1"), [4, 1, 2, 1]),
    ):
        change()
        assert not is_current(study)
        assert weights(study) == pytest.approx(np.divide(expected, sum(expected)))
        assert is_current(study)
    with open_study(root) as opened:
        named = OutputStore(opened).input("study_files").value()["inputs"]
    assert {"mine.py", "network.py", "epoch2.npy", "late.parquet"} <= named.keys()

    copy = SmallStudy(shutil.copytree(root, root.with_name("copy")))
    gaze_here("trust", copy.root)
    assert is_current(copy)
    np.save(copy.root / "epoch2.npy", [1, 1, 1, 1])
    assert (is_current(copy), is_current(study)) == (False, True)


def test_weights_that_change_during_a_run_are_never_mixed(study, monkeypatch):
    gaze_here("trust", study.root)
    write = Shard.store

    def then_replaced(*given, **about):
        write(*given, **about)
        np.save(study.root / "epoch1.npy", [0, 0, 0, 2.0])

    with monkeypatch.context() as patch, pytest.raises(InputChanged, match=r"epoch1\.npy"):
        patch.setattr(PythonSettings, "shard_size", 2)
        patch.setattr(Shard, "store", then_replaced)
        study.run("attention")
    assert weights(study, "q0") == weights(study, "q5") == [0, 0, 0, 1]


@pytest.mark.parametrize("weights_file", ["epoch1.npy", "network.py", "mine.py"])
def test_outputs_are_kept_while_their_weights_are_away(study, weights_file):
    def run():
        return study.run("attention").store.metadata("attention", "mine")

    gaze_here("trust", study.root)
    assert run()["computed"] == 6
    away = (study.root / weights_file).rename(study.root.parent / "away")
    assert run()["fault"]
    away.rename(study.root / weights_file)
    assert run()["computed"] == 0


def test_only_a_declared_version_renews_outputs_and_then_the_old_ones_go(study, monkeypatch):
    def computed():
        return study.run("attention").store.metadata("attention", "mine")["computed"]

    gaze_here("trust", study.root)
    assert computed() == 6
    for step in STEPS.values():
        monkeypatch.setitem(vars(step), "code_version", "the next release")
    assert computed() == 0
    monkeypatch.setattr(PythonSettings, "version", PythonSettings.version + 1)
    assert computed() == 6
    assert len(list(study.root.glob("derived/networks/*/*"))) == 1


def test_no_fingerprint_depends_on_the_order_of_a_set(study):
    gaze_here("trust", study.root)
    study.run()
    for seed in "123":  # these order {"picture", "regions"} both ways
        done = gaze("run", study.root, env=os.environ | {"PYTHONHASHSEED": seed})
        assert "Nothing has changed" in done.stderr


def test_large_maps_on_their_side_are_refused(study):
    edit(
        study.root / "mine.py", '{"weights": self.first', '{"map": np.ones(image.size)} or {"w": 0'
    )
    gaze_here("trust", study.root)
    assert "on their side" in study.run("attention").store.metadata("attention", "mine")["fault"]


@pytest.mark.slow
def test_through_the_command_no_option_reaches_the_results(study):
    secret = "sk-0123456789abcdef"
    edit(study.root / "study.toml", '"mine.py"', f'"mine.py"\noptions.key = "{secret}"')
    assert gaze_here("run", study.root).exit_code == 1
    gaze_here("trust", study.root)
    assert gaze_here("run", study.root).exit_code == 0
    assert "Nothing has changed" in gaze_here("run", study.root).stderr
    assert (
        "epoch1.npy" in json.loads((study.root / "results/provenance.json").read_bytes())["inputs"]
    )
    edit(study.root / "mine.py", "self.first =", "self.first = int(options['key']) or")
    assert gaze_here("run", study.root).exit_code == 1
    found = contents(study.root / "results")
    assert b"[an option]" in found["models.csv"]
    assert [name for name, content in found.items() if secret.encode() in content] == []


def test_answers_to_training_questions_are_counted_and_never_selected(tmp_path):
    from tests.support.mcan import colour_study

    root = colour_study(tmp_path, epochs=1)
    assert gaze_here("train", root, "--model", "mcan").exit_code == 0
    seen, unseen = (pd.read_csv(root / name) for name in ("train.csv", "questions.csv"))
    pd.concat([seen[:6], unseen]).to_csv(root / "questions.csv", index=False)
    done = gaze_here("select", root, "--model", "mcan", "--random", "30")
    assert "Left out, because mcan was trained on them: 6 of 30." in done.stdout
    assert set(pd.read_csv(root / "selection.csv").question_id) == set(unseen.question_id)

    small = SmallStudy(root)
    small.record("a", {"0": (0,), "1": (0,), "480": (0,)})
    store = small.run("metric_tables").store
    assert store.tables("attention", "mcan")["answers"].trained_on.tolist() == [True, True, False]
    assert "It was trained on 2 of these 3 questions." in small.result("models").message[0]
