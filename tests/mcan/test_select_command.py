"""``gaze select`` on the example study, whose model is the golden one."""

import shutil
import subprocess
import sys

import pandas as pd
import pytest
from click.testing import CliRunner

pytest.importorskip("torch")

from gaze_platform.cli import main
from gaze_platform.models.mcan.model import McanModel
from gaze_platform.stimuli.questions import read_questions
from tests.support.mcan import golden_json
from tests.support.small_study import run_steps

pytestmark = pytest.mark.torch

#: Stores each image's questions as a shard, and dies without warning at the third.
KILLED = """
import itertools, os
from gaze_platform.cli import main
from gaze_platform.models.mcan.model import McanModel
from gaze_platform.settings.mcan import McanSettings

McanSettings.shard_size, predict, calls = 1, McanModel.predict, itertools.count(1)
McanModel.predict = lambda *given: os._exit(9) if next(calls) == 3 else predict(*given)
main()
"""


def select(root, *options, model="mcan"):
    arguments = ["select", str(root), "--model", model, *options]
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def selection(root):
    return pd.read_csv(root / "selection.csv", dtype={"question_id": str})


def run_mcan(root):
    """The step of ``gaze run`` that runs MCAN."""
    run_steps(root, "attention")


@pytest.fixture
def asked(monkeypatch):
    """The questions that the network is given."""
    ids, predict = [], McanModel.predict

    def noting(model, questions):
        ids.extend(questions.question_id)
        return predict(model, questions)

    monkeypatch.setattr(McanModel, "predict", noting)
    return ids


def test_before_any_gaze_it_selects_by_the_official_outputs(example):
    shutil.rmtree(example / "recordings")
    done = select(example, "--per-group", "1")
    assert done.exit_code == 0, done.output
    assert "have seen VQA v2 val" in done.stdout
    assert "Short stratum: yes/no, wrong, has 0 of 1." in done.stdout

    official, groups = golden_json("expected.json"), {}
    questions = read_questions(example / "questions.json", example / "annotations.json")
    for row in questions.itertuples():
        output = official[row.question_id]
        right = row.answers.count(output["answer"]) >= 3
        rank = output["confidence"] * (1 if right else -1)
        group = (row.answer_type, "correct" if right else "wrong")
        groups.setdefault(group, []).append((rank, row.question_id))
    chosen = selection(example).set_index(["answer_type", "stratum"])
    assert chosen.question_id.to_dict() == {group: min(rows)[1] for group, rows in groups.items()}
    confidences = [official[key]["confidence"] for key in chosen.question_id]
    assert chosen.confidence.tolist() == pytest.approx(confidences, abs=1e-5)


def test_only_replace_changes_a_selection(example, asked):
    (example / "selection.csv").write_bytes(b"question_id\n42000\n")
    refused = select(example)
    assert (refused.exit_code, asked) == (2, [])
    assert "add --replace" in refused.stderr
    assert select(example, "--replace", model="absent").exit_code == 2
    run_mcan(example)
    assert (example / "selection.csv").read_bytes() == b"question_id\n42000\n"
    assert select(example, "--replace", "--per-group", "0", "--random", "2").exit_code == 0
    assert selection(example).stratum.tolist() == ["random"] * 6


def test_a_killed_selection_goes_on_where_it_was(example, asked):
    command = [sys.executable, "-c", KILLED, "select", example, "--model", "mcan"]
    assert subprocess.run(command, capture_output=True, timeout=600).returncode == 9
    assert not (example / "selection.csv").exists()
    assert select(example).exit_code == 0
    assert len(asked) == 8  # two questions on each of the four images left
    expected = {key: output["confidence"] for key, output in golden_json("expected.json").items()}
    found = selection(example).set_index("question_id").confidence.to_dict()
    assert found == pytest.approx(expected, abs=1e-5)


def test_a_run_and_a_selection_use_each_others_outputs(example, asked):
    later = shutil.move(example / "recordings", example / "later")
    (example / "selection.csv").write_bytes(b"question_id\n42000\n785001\n")
    run_mcan(example)
    assert sorted(asked) == ["42000", "785001"]
    assert select(example, "--replace").exit_code == 0
    shutil.move(later, example / "recordings")
    run_mcan(example)
    assert sorted(asked) == sorted(golden_json("expected.json"))


def test_any_model_that_gives_answers_will_do(example):
    rows = "question_id,region,weight,answer,confidence\n42000,0,1,?,0.3\n42001,0,1,?,0.6\n"
    (example / "planted.csv").write_text(rows, encoding="utf-8")
    done = select(example, model="planted")
    assert "Not ranked, with no answer from planted: 10 of 12." in done.stdout
    assert selection(example)[["question_id", "model", "stratum"]].to_numpy().tolist() == [
        ["42001", "planted", "wrong"],
        ["42000", "planted", "wrong"],
    ]
