"""``gaze bench``, on a small simulated set whose known models are made as the real ones are."""

import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import gaze_platform as gp
from benchmarks.known_models import scores_of, write_table
from gaze_platform.bench import known, leaderboard, studies
from gaze_platform.bench.sets import SETS
from gaze_platform.progress import silent
from gaze_platform.report.wording import listed
from tests.support import frozen
from tests.support.frozen import NAME
from tests.support.small_study import gaze_here

MODEL = """import numpy as np

class Model:
    def __init__(self, device):
        pass

    def predict(self, image, question, regions):
        return {"map": np.asarray(image.convert("L").resize((80, 80)), float)}
"""


def models_file(path, **folders):
    tables = (f'[models.{n}]\nkind = "maps"\npath = "{own}"\n' for n, own in folders.items())
    path.write_text("".join(tables), encoding="utf-8")
    return path


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    """The known models are ``bright``, which sees both spots of a photo, and ``noise``."""
    root, rng = tmp_path_factory.mktemp("bench"), np.random.default_rng(0)
    repository = frozen.write_repository(root / "repository")
    for name in ("bright", "noise", "left", "few", "shipped"):
        (root / name).mkdir()
    for number, path in enumerate(sorted(repository.glob("data/stimuli/*"))):
        pixels = np.asarray(Image.open(path), float)
        maps = {"bright": pixels, "noise": rng.random(pixels.shape)}
        maps["left"] = pixels * (np.arange(160) < pixels.any(axis=0).argmax() + 12)
        for name, own in (maps | ({"few": pixels} if number else {})).items():
            np.save(root / name / f"{path.stem}.npy", own)
    with pytest.MonkeyPatch.context() as patch:
        frozen.freeze(repository, patch, root / "cache")
        patch.setattr(known, "FOLDER", root / "shipped")
        SETS[NAME].make_study(study := root / "known" / NAME, repository, silent)
        given = models_file(root / "known.toml", bright="bright", noise="noise")
        studies.add_models(study, studies.named_models([str(given)]), ())
        patch.setattr("benchmarks.known_models.version", lambda _: "1.0")  # torch may be absent
        write_table({NAME: scores_of(study)}, {}, {})
        yield root


def bench(out, *models):
    return gaze_here("bench", *models, "--sets", NAME, "--out", out)


@pytest.fixture(scope="module")
def ranked(place):
    given = models_file(place / "new.toml", again="bright", half="left", few="few")
    return bench(place / "out", given)


def test_new_models_are_placed_among_the_known_ones(place, ranked):
    rows = pd.read_csv(place / "out/leaderboard.csv").query("beyond == 'position'")
    models = rows[rows.kind == "model"].set_index("model")
    assert models.place.to_dict() == {"again": 1, "bright": 1, "half": 3, "noise": 4}
    assert sorted(rows.model[~rows.known]) == ["again", "half"] and set(rows.method) == {1}
    assert {"people", "edges"} <= set(rows.model)
    assert models.bits["again"] == pytest.approx(models.bits["bright"], abs=1e-3)
    own = gp.read_results(place / "out" / NAME)["bits"].query("group == 'all'")
    own = own[own.beyond == "position"].set_index("model")
    figures = ["bits", "bits_low", "bits_high"]
    expected = own.loc[["half", "people", "edges"], figures].to_numpy()
    found = rows.set_index("model").loc[["half", "people", "edges"], figures].to_numpy()
    assert found == pytest.approx(expected, abs=1e-3)


def test_a_difference_from_a_shipped_row_is_that_of_running_both(place, ranked):
    gaps = pd.read_csv(place / "out/differences.csv").query("beyond == 'position'")
    gaps = gaps.fillna("").set_index(["model", "other"])
    assert gaps.standing["half"][["bright", "noise"]].tolist() == ["below", "above"]
    assert gaps.standing["again", "bright"] == ""
    both = gp.read_results(place / "out" / NAME)["bits_differences"]
    both = both.query("model == 'again' and other == 'half'").iloc[0]
    found = gaps.loc["half", "bright"]
    assert -found.difference == pytest.approx(both.difference, abs=1e-3)
    # The two families differ in size, and with them the widths.
    assert -found.difference_low == pytest.approx(both.difference_high, rel=0.1)
    assert "half (new) takes place 3 of 4" in ranked.output
    assert "half (new) takes place 3 of 4" in (place / "out/leaderboard.html").read_text("utf-8")


def test_a_model_that_skips_a_picture_has_no_place(ranked):
    assert ranked.exit_code == 1 and "few has no place: it lacks maps of 1001." in ranked.output


def test_the_study_is_an_ordinary_one(place, ranked):
    assert "Nothing has changed" in gaze_here("run", place / "out" / NAME).output


def test_a_changed_study_is_not_compared(place):
    study = shutil.copytree(place / "known" / NAME, place / "changed")
    (study / "exclusions.csv").write_bytes(b"session,question_id,reason\ns01/osie,1003,hard")
    with pytest.raises(gp.GazeError, match="is no longer the frozen set"):
        leaderboard.board(NAME, study, scores_of(study), [])


@pytest.mark.slow
@pytest.mark.torch
def test_naming_a_python_file_trusts_it_and_no_other(place):
    for name in ("named", "listed"):
        (place / f"{name}.py").write_text(MODEL, encoding="utf-8")
    (place / "code.toml").write_bytes(b'[models.listed]\nkind = "python"\npath = "listed.py"')
    done = bench(place / "code", place / "named.py", place / "code.toml", "--frame", "stretch")
    assert done.exit_code == 1 and re.search(r"named \(new\) takes place [12] of 3", done.output)
    assert "gaze trust" in done.output and "listed has no place" in done.output


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "has no model"),
        ("[models.a]\nkind = 'maps'\npth = 'x'", "Did you mean path?"),
        ("[models.edges]\nkind = 'maps'\npath = 'x'", "cannot be named edges"),
        ("[models.bright]\nkind = 'maps'\npath = 'x'", "Two models are named bright"),
        ("[models.a]\nkind = 'maps'\npath = 'x'\nlabel = 'people'", "which is taken"),
    ],
)
def test_bad_models_stop_it_before_any_work(place, tmp_path, text, message):
    (tmp_path / "m.toml").write_text(text, encoding="utf-8")
    done = bench(tmp_path / "out", place / "known.toml", tmp_path / "m.toml")
    assert done.exit_code == 2 and message in done.output and not (tmp_path / "out").exists()


def test_sets_are_named_after_one_flag_or_several():
    from gaze_platform.cli.bench import bench as command

    for words in ("--sets taskvis winograd m", "m --sets taskvis --sets winograd"):
        given = command.make_context("bench", [*words.split(), "--out", "x"]).params
        assert (given["sets"], given["models"]) == (("taskvis", "winograd"), ("m",))
        assert given["out"] == Path("x").resolve()


def test_labels_with_commas_stay_apart_in_a_sentence():
    assert listed(["ViT", "ViT, raw", "BLIP"]) == "ViT; ViT, raw and BLIP"
    assert listed(["ViT", "1,000 steps", "BLIP"]) == "ViT, 1,000 steps and BLIP"
