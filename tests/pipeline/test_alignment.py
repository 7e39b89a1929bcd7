"""Each everyday misalignment is named, and its input is not scored. What is merely bad is."""

import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from benchmarks.false_misalignments import false_misalignments
from gaze_platform import evaluate
from gaze_platform.quality.alignment import of_models
from tests.support import REPOSITORY, misalignments, shared
from tests.support.small_study import gaze_here, read_result, run_steps

#: How to plant each, and whom and what it should name. {} is a subject, or a model of maps.
ANYWHERE = {
    "all gaze flipped": (lambda *_: misalignments.in_gaze(misalignments.flip), "gaze", "flipped"),
    "all gaze scaled": (lambda *_: misalignments.in_gaze(misalignments.scale), "gaze", "scaled"),
    "one subject flipped": (
        lambda who, _: misalignments.in_gaze(misalignments.flip, who),
        "subject",
        "flipped",
    ),
    "one subject's ids": (lambda who, _: misalignments.shift_trials(who), "subject", "shifted"),
    "ids sorted": (lambda who, _: misalignments.sort_ids(who), "subject", "reordered"),
    "-log p": (
        lambda _, maps: misalignments.in_maps(misalignments.minus_log, maps),
        "model",
        "inverted",
    ),
    "savefig": (
        lambda _, maps: misalignments.in_maps(misalignments.as_figure, maps),
        "model",
        "margin",
    ),
    "maps mirrored": (lambda _, maps: misalignments.in_maps(np.fliplr, maps), "model", "mirrored"),
    "maps transposed": (
        lambda _, maps: misalignments.in_maps(misalignments.transpose, maps),
        "model",
        "transposed",
    ),
    "maps' ids": (lambda _, maps: misalignments.shift_maps(maps), "model", "shifted"),
    "regions from 1": (lambda *_: misalignments.number_from_one, "table", "numbered from 1"),
    "pictures enlarged": (lambda *_: misalignments.enlarge_pictures, "regions", "scaled"),
    "boxes flipped": (lambda *_: misalignments.flip_boxes, "regions", "flipped"),
}


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    root = misalignments.write_scene_study(tmp_path_factory.mktemp("scenes") / "study", scenes=12)
    run_steps(root, "alignment")
    return root


@pytest.fixture
def study(clean, tmp_path):
    return shutil.copytree(clean, tmp_path / "study")


def named(root):
    run_steps(root, "alignment")
    return read_result(root, "alignment").dropna(subset="slip")[["target", "slip"]].values.tolist()


def assert_named(root, name, subject, model, folder):
    plant, about, kind = ANYWHERE[name]
    plant(subject, folder)(root)
    assert named(root) == [[{"subject": subject, "model": model}.get(about, about), kind]]


def test_a_clean_study_is_checked_and_nothing_is_withheld(clean):
    rows = read_result(clean, "alignment")
    assert rows.scored.all() and rows.slip.isna().all()
    assert rows.about.tolist() == ["gaze", "regions", *["subject"] * 3, "model", "model"]


@pytest.mark.parametrize("name", ANYWHERE)
def test_a_misalignment_is_named(study, name):
    assert_named(study, name, "simulated2", "maps", "maps")


def test_only_the_session_that_is_misaligned_is_left_out(study):
    misalignments.in_gaze(misalignments.flip, "simulated2-1")(study)
    assert named(study) == [["simulated2-1", "flipped"]]
    unused = read_result(study, "trials").query("not used")
    assert set(unused.session) == {"simulated2-1"} and len(unused) == 12
    assert set(unused.reason) == {"misaligned: its gaze seems to be flipped"}


def test_a_session_whose_ids_were_sorted_does_not_vote_and_has_its_own_agreement(study):
    misalignments.sort_ids("simulated2-1")(study)
    assert named(study) == [["simulated2-1", "reordered"]]
    assert set(read_result(study, "trials").query("not used").session) == {"simulated2-1"}
    fits = run_steps(study, "session_quality").store.metadata("session_quality")["agreement"]
    assert fits.pop("simulated2-1") < min(fits.values()) / 3 and len(fits) == 5


def test_a_session_that_fits_nothing_votes_but_is_named_until_it_is_meant(study):
    rng = np.random.default_rng(0)

    def wander(gaze, trial):
        spots = rng.uniform(0.1, 0.9, (len(gaze) // 30 + 1, 2)).repeat(30, axis=0)[: len(gaze)]
        x, y = (spots * (trial.image_width_px, trial.image_height_px)).T
        top = trial.screen_height_px - trial.image_bottom_px - trial.image_height_px
        return gaze.assign(x_px=x + trial.image_left_px, y_px=y + top + rng.random(len(y)))

    misalignments.in_gaze(wander, "simulated2-1")(study)
    assert named(study) == [] and read_result(study, "trials").used.all()
    assert read_result(study, "alignment").dropna(subset="message").target.tolist() == [
        "simulated2-1"
    ]
    with (study / "study.toml").open("a", encoding="utf-8") as settings:
        settings.write('[checks]\nas_given = ["simulated2"]')
    assert named(study) == [] and read_result(study, "alignment").message.isna().all()


def test_the_one_good_subject_of_three_is_not_blamed(study):
    for subject in ("simulated1", "simulated2"):
        misalignments.in_gaze(misalignments.flip, subject)(study)
    assert named(study) == [["simulated1", "flipped"], ["simulated2", "flipped"]]


def test_good_sessions_are_kept_where_most_are_misaligned(study):
    flipped = ["simulated1-1", "simulated1-2", "simulated2-1", "simulated2-2", "simulated3-1"]
    for key in flipped:
        misalignments.in_gaze(misalignments.flip, key)(study)
    assert [target for target, _ in named(study)] == ["simulated1", "simulated2", "simulated3-1"]
    assert set(read_result(study, "trials").query("used").session) == {"simulated3-2"}


def test_a_misalignment_of_the_gaze_that_is_meant_withholds_no_model(study):
    misalignments.in_gaze(misalignments.mirror)(study)
    with (study / "study.toml").open("a", encoding="utf-8") as settings:
        settings.write('[checks]\nas_given = ["Gaze"]')
    assert named(study) == [["gaze", "mirrored"]]
    assert read_result(study, "alignment").scored.all()


def test_a_model_is_checked_on_the_images_that_it_has(study, monkeypatch):
    monkeypatch.setattr(of_models, "_ENOUGH_IMAGES", 6)
    misalignments.in_maps(np.flipud)(study)
    for path in (study / "maps").glob("[1-6]???.npy"):
        path.unlink()
    assert named(study) == [["maps", "flipped"]]


@pytest.mark.slow
def test_a_model_that_is_misaligned_gives_no_number_until_it_is_meant(study):
    misalignments.in_maps(np.fliplr)(study)
    done = gaze_here("run", study)
    assert done.exit_code == 1
    assert done.stdout.startswith("The attention of model maps fits the gaze better when mirrored")
    failed = read_result(study, "checks").query("check == 'alignment' and not passed")
    assert failed.target.tolist() == ["maps"] and "Measure x from the left" in failed.detail.item()
    for path in (study / "results").rglob("*.csv"):
        if "model" in (rows := pd.read_csv(path)) and path.stem != "models":
            assert "maps" not in set(rows.model), path.name
    assert "table" in set(read_result(study, "bits").model)
    assert read_result(study, "map_scores").empty  # people's rows stand only beside a model's

    def top_of(page):
        text = (study / "results" / f"{page}.html").read_text(encoding="utf-8")
        return text.partition("<main>")[2].partition("<section")[0]

    assert all("mirrored left to right" in top_of(page) for page in ("quality", "report"))
    with (study / "study.toml").open("a", encoding="utf-8") as settings:
        settings.write('[checks]\nas_given = ["maps"]')
    run_steps(study, "report")
    assert "maps" in set(read_result(study, "bits").model)
    assert "scored as given" in top_of("report")


def test_with_no_third_reference_both_gaze_and_model_are_named():
    rng = np.random.default_rng(0)
    spots = rng.integers(0, 16, (12, 2))
    rows = [(s, i, i, *spots[i] + rng.random(2), 300) for i in range(12) for s in "abc"]
    fixations = pd.DataFrame(
        rows, columns=["subject", "question_id", "image_id", "x_px", "y_px", "duration_ms"]
    )
    regions = pd.DataFrame({"image_id": range(12), "x1": 0, "y1": 0, "x2": 16, "y2": 16})
    maps = {i: np.outer(np.eye(16)[15 - y], np.eye(16)[x]) for i, (x, y) in enumerate(spots)}
    with pytest.warns(UserWarning) as said:
        tables = evaluate(fixations, regions.assign(image_width=16, image_height=16), {"m": maps})
    assert any("Either the gaze or this model is at fault" in str(w.message) for w in said)
    assert tables["alignment"].query("not scored").slip.tolist() == ["flipped"]
    assert "m" not in set(tables["bits"].model)


def test_what_is_merely_bad_is_not_withheld():
    assert false_misalignments(range(4)).sum().sum() == 0


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    """Six people on photos. The table has the dwell of twelve others on each box."""
    root, data = tmp_path_factory.mktemp("real") / "study", shared("relational-scenes")
    subprocess.run(
        [sys.executable, REPOSITORY / "examples/relational_scenes.py", data, root], check=True
    )
    store = run_steps(root, "alignment").store
    assert named(root) == []
    (doubt,) = read_result(root, "alignment").message.dropna()
    assert "session p09" in doubt and "px to the right" in doubt
    others = store.tables("quantized_gaze")["dwell"].query("session > 'p06'")
    dwell = (
        others.merge(read_result(root, "trials"), on=["session", "trial"])
        .groupby(["question_id", "region"])
        .dwell_ms
    )
    dwell.sum().rename("weight").to_csv(root / "table.csv")
    with (root / "study.toml").open("a", encoding="utf-8") as settings:
        for name in ("table", "by_size"):
            settings.write(f'[models.{name}]\nkind = "table"\npath = "{name}.csv"\n')
    boxes = read_result(root, "regions").eval("weight = (x2 - x1) * (y2 - y1)")
    by_size = boxes.merge(pd.read_csv(root / "questions.csv"))  # merely bad
    by_size[["question_id", "region", "weight"]].to_csv(root / "by_size.csv", index=False)
    for path in (root / "recordings").iterdir():
        if path.name > "p07":
            path.unlink()
    assert named(root) == []
    return root


@pytest.mark.real_data
@pytest.mark.slow
@pytest.mark.parametrize("name", ANYWHERE)
def test_a_misalignment_is_named_in_real_gaze(real, tmp_path, name):
    study = shutil.copytree(real, tmp_path / "study")
    assert_named(study, name, "p02", "meaning", "meaning_maps")
