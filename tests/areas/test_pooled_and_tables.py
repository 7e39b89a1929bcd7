"""Pooled maps as the people, and a study's gaze as a table."""

import numpy as np
import pandas as pd
import pytest

import gaze_platform as gp
from gaze_platform.metrics.pooled_maps import read_pooled
from gaze_platform.recordings.formats.public_sets import read_osie
from tests.support import shared
from tests.support.labelled_study import HEIGHT, WIDTH, tables, write_study
from tests.support.small_study import gaze_here, read_result, run_steps

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SHARES = ["gaze_share", "expected_share", "missed"]


def done(*arguments):
    result = gaze_here(*arguments)
    assert result.exit_code == 0, result.output
    return result.output


def pool(fixations, folder, height, width):
    """Each picture's map of pixels, unblurred, in which the subjects weigh equally."""
    folder.mkdir()
    total = fixations.groupby(["subject", "image_id"]).duration_ms.transform("sum")
    for image, own in fixations.assign(share=fixations.duration_ms / total).groupby("image_id"):
        edges = np.arange(height + 1), np.arange(width + 1)
        pixels = np.histogram2d(own.y_px, own.x_px, edges, weights=own.share)[0]
        np.save(folder / f"{image}.npy", pixels.astype(np.float32))
    return folder


@pytest.fixture(scope="module")
def people(tmp_path_factory):
    more = '[groups]\nby = ["team"]\ntime = [0.5]\n'
    root = write_study(tmp_path_factory.mktemp("people"), *tables(), more)
    teams = {"subject": [f"s{n}" for n in range(6)], "team": list("ab") * 3, "note": "private"}
    pd.DataFrame(teams).to_csv(root / "subjects.csv", index=False)
    run_steps(root)
    return root


@pytest.fixture(scope="module")
def pooled(tmp_path_factory):
    fixations, *others = tables()
    root = write_study(tmp_path_factory.mktemp("pooled"), None, *others)
    done("import", root, pool(fixations, root / "given", HEIGHT, WIDTH), "--pooled")
    run_steps(root)
    return root


def test_the_table_has_the_gaze_that_was_imported_and_evaluate_gives_the_studys_bits(people):
    (given, _, maps), found = tables(), gp.read_fixations(people)
    given = given.sort_values(["subject", "image_id"], kind="stable", ignore_index=True)
    ordered = found.sort_values(["subject", "image_id", "onset_ms"], ignore_index=True)
    pd.testing.assert_frame_equal(ordered[list(given)], given, check_dtype=False, atol=0.01)
    listed = read_result(people, "fixations")
    np.testing.assert_allclose(listed[["x_px", "y_px"]], found[["x_px", "y_px"]], atol=0.01)

    regions = gp.grid_regions(found, 8, 6)
    again = gp.evaluate(found, regions, {"faces": maps}, groups=["team"], time=[0.5])["bits"]
    both = read_result(people, "bits").merge(again, on=["model", "beyond", "group", "value"])
    assert set(both.group) >= {"all", "time", "team"}
    np.testing.assert_allclose(both.bits_x, both.bits_y, atol=1e-4)


def test_pooling_keeps_a_models_bits_and_shares(people, pooled):
    rows = "model == 'faces' and group == 'all'"
    for name, own, columns in (("bits", rows, "bits"), ("area_shares", "images > 0", SHARES)):
        first, second = (read_result(root, name).query(own)[columns] for root in (people, pooled))
        assert len(first) == 2
        np.testing.assert_allclose(first, second, atol=1e-3)


def test_what_needs_single_people_or_time_is_absent_with_the_reason(pooled):
    bits = read_result(pooled, "bits")
    assert "people" not in set(bits.model) and "time" not in set(bits.group)
    assert all(read_result(pooled, name).empty for name in ("fixations", "map_scores", "verdict"))
    assert read_result(pooled, "unscored").reason.str.contains("pooled gaze").all()
    assert "enough_subjects" not in set(read_result(pooled, "checks").check)
    page = (pooled / "results" / "report.html").read_text("utf-8")
    assert "They have no single people" in page and "We analysed 12 maps of pooled gaze" in page
    assert "1 subject" not in page and 'id="scanpaths"' not in page
    with pytest.raises(gp.GazeError, match="only pooled maps"):
        gp.read_fixations(pooled)


@pytest.mark.slow
@pytest.mark.parametrize("study", ["people", "pooled"])
def test_a_bundle_brings_its_areas_and_only_the_subjects_groups(request, study, tmp_path):
    said = done("export", request.getfixturevalue(study), "--bundle", tmp_path / "b.zip")
    assert ("which make groups: team." in said) == (study == "people")
    assert "come out the same" in done("verify", tmp_path / "b.zip")


def test_a_questions_numbered_maps_weigh_equally_and_other_maps_are_named(tmp_path):
    for name, pixels in {"7_1": [[9, 0]], "7_2": [[1, 1]], "8": [[1, 1]]}.items():
        np.save(tmp_path / f"{name}.npy", pixels)
    (tmp_path / "q.csv").write_text("question_id,image_id,question\n7,a,Why?\n", "utf-8")
    found = read_pooled(tmp_path, tmp_path / "q.csv", None)
    time = found.fixations.duration_ms
    assert time[found.fixations.x < 0.5].sum() / time.sum() == pytest.approx(0.75)
    assert found.notes == ("left out the maps that are of no question: 8.",)
    (tmp_path / "q.csv").write_text("question_id,image_id,question\n9,a,Why?\n", "utf-8")
    with pytest.raises(gp.GazeError, match="no map that is named by a question's id"):
        read_pooled(tmp_path, tmp_path / "q.csv", None)


@pytest.mark.real_data
def test_air_ds_maps_come_with_their_questions(tmp_path):
    data = shared("air-d-sample")
    given = "--images", data / "images", "--questions", data / "val_balanced_questions.json"
    said = done("import", tmp_path, data / "aggregated_maps" / "fixmaps", "--pooled", *given)
    assert "5 pooled maps" in said and "Copied 4 pictures" in said
    assert "\n00126851," in (tmp_path / "questions.csv").read_text("utf-8")


@pytest.mark.slow
@pytest.mark.real_data
def test_osie_has_the_known_shares_and_its_pooled_maps_the_same_bits(tmp_path):
    """The model is the mask of the faces."""
    done("import", people := tmp_path / "people", shared("osie"))
    (tmp_path / "maps").mkdir()
    for path in shared("osie").glob("areas/*/face.png"):
        (tmp_path / "maps" / f"{path.parent.name}.png").write_bytes(path.read_bytes())
    model = '\n[models.faces]\nkind = "maps"\npath = "../maps"\n'
    with (people / "study.toml").open("a", encoding="utf-8") as file:
        file.write(model)
    store = run_steps(people, "area_shares").store
    rows = store.tables("area_shares")["area_shares"].set_index("label")
    found = rows.loc["face", ["questions", "area_share", "gaze_share"]].tolist()
    assert found == pytest.approx([72, 0.040, 0.320], abs=0.005)
    assert rows.shown_jointly["text"] and not rows.shown_jointly["face"]

    osie = read_osie(shared("osie"))
    given = osie.fixations.join(osie.trials, on="trial")
    given = given.assign(image_id=given.question_id, x_px=given.x, y_px=given.y)
    maps, pooled = pool(given, tmp_path / "given", 600, 800), tmp_path / "p"
    done("import", pooled, maps, "--pooled", "--images", people / "images")
    with (pooled / "study.toml").open("a", encoding="utf-8") as file:
        file.write(model)
    own = run_steps(pooled, "bits").store.tables("bits")["bits"].query("group == 'all'")
    both = own.merge(store.tables("bits")["bits"], on=["model", "beyond", "group"])
    assert len(both) == 4
    np.testing.assert_allclose(both.bits_x, both.bits_y, atol=0.01)
