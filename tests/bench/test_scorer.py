"""``Scorer``: the bits of ``evaluate``, for a training loop."""

import re
import runpy

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.io import loadmat

import gaze_platform as gp
from tests.support import REPOSITORY, frozen
from tests.support.frozen import NAME, PHOTOS
from tests.support.small_study import gaze_here

FIGURES = ["bits", "bits_low", "bits_high", "questions", "images", "subjects"]


@pytest.fixture
def scorer(repository):
    return gp.Scorer(NAME, data=repository)


@pytest.fixture
def fixations(repository):
    photos = loadmat(repository / "data/eye/fixations.mat", simplify_cells=True)["fixations"]
    return pd.DataFrame(
        {"subject": f"s{place}", "question_id": key, "image_id": key, "duration_ms": 200}
        | {"x_px": x - 1, "y_px": y - 1}
        for photo in photos
        for key in [photo["img"][:4]]
        for place, own in enumerate(photo["subjects"])
        for x, y in zip(own["fix_x"], own["fix_y"], strict=True)
    )


def brightness(scorer):
    rows = scorer.questions.itertuples()
    return {row.question_id: np.asarray(Image.open(row.picture)) for row in rows}


def test_it_hands_out_the_gaze_and_the_folds(scorer, fixations):
    assert scorer.folds.tolist() == [0, 1, 2, 3, 4] * (PHOTOS // 5)
    for key, gaze in zip(scorer.questions.question_id, scorer.gaze, strict=True):
        own = fixations[fixations.question_id == key]
        counts = np.histogram2d(own.y_px, own.x_px, 32, [(0, 120), (0, 160)])[0]
        assert gaze == pytest.approx(counts / counts.sum())


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("count", [PHOTOS, 6])
def test_its_bits_are_those_of_evaluate(scorer, fixations, repository, count):
    maps = dict(list(brightness(scorer).items())[:count])
    regions = gp.grid_regions(fixations.assign(image_width=160, image_height=120), 8, 6)
    tables = gp.evaluate(fixations, regions, {"mine": maps}, images=repository / "data/stimuli")
    expected = tables["bits"].query("model == 'mine' and group == 'all'").set_index("beyond")
    found = scorer(maps)
    assert found.index.tolist() == ["position", "edges"] and found.bits["position"] > 2
    assert found[FIGURES].to_numpy(float) == pytest.approx(expected[FIGURES].to_numpy(float))


def test_a_study_is_read_as_it_is_now_and_not_scored(scorer, repository, tmp_path):
    assert gaze_here("import", "study", repository / "data").exit_code == 0
    maps = brightness(scorer)
    pd.testing.assert_frame_equal(gp.Scorer("study")(maps), scorer(maps))
    (tmp_path / "study/exclusions.csv").write_bytes(b"session,question_id,reason\ns01/osie,,tired")
    assert gp.Scorer("study")(maps).subjects.tolist() == [3, 3]
    assert not list(tmp_path.glob("study/results/*"))


@pytest.mark.torch
def test_it_takes_tensors_as_a_network_gives_them(scorer):
    import torch

    maps = brightness(scorer)
    given = {k: torch.tensor(v).bfloat16().requires_grad_()[None] for k, v in maps.items()}
    pd.testing.assert_frame_equal(scorer(given), scorer(maps))


def test_what_it_cannot_score_is_refused(scorer, repository):
    maps = brightness(scorer)
    for given, message in (
        (scorer.gaze, "Give a dict"),
        (dict(list(maps.items())[:4]), "fewer than 5 images"),
        (dict(zip(maps, scorer.gaze, strict=True)), "frame"),
        (maps | {"1001": maps["1001"] * np.nan}, "1001"),
    ):
        with pytest.raises(gp.GazeError, match=message):
            scorer(given)
    with pytest.raises(gp.GazeError, match="name one: osie-100"):
        gp.Scorer("osie", data=repository)


@pytest.mark.torch
def test_the_example_learns_the_spots_of_photos_that_it_never_saw(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(frozen, "PHOTOS", 25)
    data = frozen.write_repository(tmp_path / "more") / "data"
    assert gaze_here("import", tmp_path / "study", data).exit_code == 0
    example = runpy.run_path(str(REPOSITORY / "examples/train_on_gaze.py"))
    example["main"](tmp_path / "study", epochs=5)
    assert float(re.search(r"position +(\S+)", capsys.readouterr().out)[1]) > 1
