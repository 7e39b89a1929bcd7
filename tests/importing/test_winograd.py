"""Winograd Images as published: large photos, practice blocks and people's initials."""

import json

import pandas as pd
import pytest
from PIL import Image

from gaze_platform.errors import GazeError
from gaze_platform.settings import load_settings
from tests.importing.test_data_sets import kept
from tests.support import shared
from tests.support.exports import imported
from tests.support.small_study import run_steps


def write(path, *values):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(map(json.dumps, values)), encoding="utf-8")


@pytest.fixture
def folder(tmp_path):
    """Pair 2, whose photos were drawn 865 x 577 from (208, 124)."""
    root = tmp_path / "data"
    boxes = {
        name: {"ObjectCategories": {f"{left} 300 100 80": ["TargetObject"], "1 1 9 9": ["Person"]}}
        for name, left in (("Baseline", 500), ("ObjectManipulation", 600))
    }
    write(root / "JSONS/WinogradImagesJson.jsonl", {"Baseline": "Set_1\\2_1.JPG", "Results": boxes})
    for number in (1, 2):
        (photos := root / "WinogradImages" / f"Set_{number}").mkdir(parents=True)
        Image.new("RGB", (1800, 1200)).save(photos / f"2_{number}.JPG")
    looks = {"AllFixations": [[208 + 173, 124 + 288.5, 31.5, 31.75], [640.5, 124, 31.8, 32]]}
    data = {"TrialOrder": [13, 1], "EyeTrackData": [looks, looks], "ObjectLocation": [0, 1]}
    for block in ("ZQX/Study3/BL", "ZQX/Study3/Practice", "KWV/Study3/OM"):
        sitting = {"ParticipantID": block[:3], "OtherDetails": "wears lenses", "Data": data}
        write(root / "SubjectData" / block / "data.json", sitting)
    return root


def test_people_are_numbered_and_their_gaze_lands_on_the_full_size_photo(folder, tmp_path):
    outcome, sessions = imported(root := tmp_path / "study", folder)
    assert {key: s.trials.question_id.tolist() for key, s in sessions.items()} == {
        "p001/winograd": ["2_2-search"],
        "p002/winograd": ["2_1-search"],
    }
    assert kept(sessions["p002/winograd"]) == [[1, 0.2, 0.5, 250], [1, 0.5, 0, 200]]
    assert sessions["p002/winograd"].trials.answer.tolist() == ["right"]
    asked = pd.read_csv(root / "questions.csv").query("task == 'search'")
    assert asked.answer.tolist() == ["left", "right"]
    assert asked.question.str.startswith("Is the speaker on the left or the right").all()
    boxes = pd.read_csv(load_settings(root).stimuli.areas).query("label == 'TargetObject'")
    assert boxes[["x1", "y1", "image_width"]].to_numpy().tolist() == [
        [292, 176, 865],
        [392, 176, 865],
    ]
    assert "practice blocks: 1" in outcome.notes[0] and "not published: 2" in outcome.notes[1]
    assert "model-labelled" in load_settings(root).stimuli.citation
    texts = (path for path in root.rglob("*") if path.suffix in (".csv", ".json", ".toml"))
    stored = "".join(f"{path} {path.read_bytes()}" for path in texts)
    assert not any(detail in stored for detail in ("ZQX", "KWV", "lenses"))


def test_a_damaged_block_is_named(folder, tmp_path):
    write(folder / "SubjectData/KWV/Study3/OM/data.json", {"Data": {"TrialOrder": [1]}})
    with pytest.raises(GazeError, match=r"data\.json, Data EyeTrackData: Field required"):
        imported(tmp_path / "study", folder)


@pytest.mark.real_data
@pytest.mark.slow
def test_the_real_gaze_gives_the_known_bits(tmp_path):
    _, sessions = imported(tmp_path / "s", shared("winograd"))
    trials = pd.concat(session.trials for session in sessions.values())
    assert (len(sessions), len(trials)) == (200, 201 * 18)
    truth = pd.read_csv(tmp_path / "s" / "questions.csv").set_index("question_id").answer.dropna()
    searched = trials[trials.question_id.isin(truth.index)]
    assert (searched.answer == searched.question_id.map(truth)).mean() == pytest.approx(0.94, 0.01)
    bits = run_steps(tmp_path / "s", "bits").store.tables("bits")["bits"].query("group == 'all'")
    found = bits.set_index(["model", "beyond"]).loc["people", "position"]
    figures = found[["bits", "bits_low", "bits_high"]].tolist()
    assert figures == pytest.approx([1.635, 1.496, 1.775], abs=0.005)
