"""Each variant must give what the study gives when that choice is really made."""

import numpy as np
import pandas as pd
import pytest

from gaze_platform import grid_regions
from gaze_platform.steps import STEPS
from tests.support import DATA
from tests.support.judged_study import (
    HEIGHT,
    WIDTH,
    PlainVerdict,
    assert_same_verdict,
    evaluate,
    overall,
    random_study,
)
from tests.support.small_study import LOOKS, SmallStudy, run_steps, tables_so_far

STUDY = random_study(1)
SCREEN = "[screen]\nwidth_cm = 53\nheight_cm = 30\ndistance_cm = 60\n"


@pytest.fixture(scope="module")
def tables():
    return evaluate(STUDY)


def variant(tables, choice, value):
    rows = tables["sensitivity"]
    return rows[(rows.choice == choice) & (rows.value == value)].set_index("model")


def test_the_first_rows_are_the_verdict(tables):
    found, verdict = variant(tables, "study", ""), overall(tables["verdict"])
    common = found.columns.intersection(verdict.columns)
    pd.testing.assert_frame_equal(found[common], verdict[common], check_dtype=False)


@pytest.mark.parametrize(
    ("choice", "value"), [("quantize", "all"), ("min_dwell_ms", 0), ("min_dwell_ms", 200)]
)
def test_another_setting(tables, choice, value):
    expected = PlainVerdict(STUDY, **{choice: value}).rows()
    assert_same_verdict(variant(tables, choice, str(value)), expected)


@pytest.mark.parametrize(("value", "power"), [("sharper", 2), ("flatter", 0.5)])
def test_sharper_and_flatter_maps(tables, value, power):
    maps = {key: cells**power for key, cells in STUDY["models"]["maps"].items()}
    expected = PlainVerdict(STUDY | {"models": STUDY["models"] | {"maps": maps}}).rows()
    assert_same_verdict(variant(tables, "maps", value), expected)
    assert expected.gain["maps"] != pytest.approx(overall(tables["verdict"]).gain["maps"])


def test_without_wrong_answers(tables):
    expected = PlainVerdict(STUDY | {"fixations": STUDY["fixations"].query("answer != 'no'")})
    assert_same_verdict(variant(tables, "trials", "not-wrong"), expected.rows())


@pytest.mark.parametrize(("across", "down"), [(8, 6), (4, 3)])
def test_on_a_grid_a_weight_is_spread_over_its_box(tables, across, down):
    boxes = STUDY["regions"].assign(region=STUDY["regions"].groupby("image_id").cumcount())
    weights = STUDY["models"]["boxes"].merge(STUDY["questions"][["question_id", "image_id"]])
    rows = []
    for question, own in weights.merge(boxes).groupby("question_id"):
        painted = np.zeros((HEIGHT, WIDTH))
        for box in own.itertuples():
            inside = painted[int(box.y1) : int(box.y2), int(box.x1) : int(box.x2)]
            inside += box.weight / inside.size
        cells = painted.reshape(down, HEIGHT // down, across, -1).sum(axis=(1, 3)).round(12).ravel()
        rows += [(question, *cell) for cell in enumerate(cells)]
    spread = pd.DataFrame(rows, columns=["question_id", "region", "weight"])
    maps = STUDY["models"]["maps"]
    changes = {
        "regions": grid_regions(boxes, across, down),
        "models": {"boxes": spread, "maps": maps},
    }
    on_grid, name = evaluate(STUDY, **changes), f"grid:{across}x{down}"
    assert_same_verdict(variant(tables, "regions", name), overall(on_grid["verdict"]))
    # What cannot differ on a grid is left out.
    assert set(on_grid["verdict"].query("kind == 'baseline'").model) == {"central"}
    assert not {name, "all", "ivt", "dots"} & set(on_grid["sensitivity"].value)


def test_ranks_follow_the_gains_and_say_whether_the_order_holds():
    maps = STUDY["models"]["maps"]
    sharp = {key: cells**2 for key, cells in maps.items()}
    rows = evaluate(STUDY, models={"a": maps, "twin": maps, "b": sharp})["sensitivity"]
    assert rows[rows.kind != "model"]["rank"].isna().all()
    orders = []
    for _, own in rows[rows.kind == "model"].groupby(["choice", "value"], sort=False):
        orders.append(own.gain.round(9).rank(method="min", ascending=False).tolist())
        assert own["rank"].tolist() == orders[-1]
        assert set(own.same_order) == {orders[-1] == orders[0]}
    assert set(rows.same_order.dropna()) == {True, False}


def test_a_variant_that_cannot_run_is_listed_with_its_reason():
    brief = STUDY["fixations"].drop(columns="answer").assign(duration_ms=50)
    brief = brief.drop_duplicates(["subject", "question_id"])
    models, method = {"boxes": STUDY["models"]["boxes"]}, {"min_gaze_ms": 0, "min_dwell_ms": 1}
    rows = evaluate(STUDY, fixations=brief, models=models, method=method)["sensitivity"]
    reasons = rows[rows.reason != ""].set_index("value").reason
    assert list(reasons.index) == ["60", "100", "200", "grid:16x12", "not-wrong"]
    assert "ground truth" in reasons["60"] and "ground truth" in reasons["grid:16x12"]
    assert "answer" in reasons["not-wrong"]
    assert rows[rows.reason != ""].gain.isna().all()
    assert rows.same_order.isna().all()


AGAIN = ("verdict", "pixel_scores", "sensitivity", "bits_sensitivity")


def run(root, settings):
    (root / "study.toml").write_text(settings, encoding="utf-8")
    run_steps(root, "bits", *AGAIN)
    return tables_so_far(root)


def as_tables(example):
    """The example's settings, with MCAN's attention from the reference: that needs no torch."""
    expected = DATA / "example-study" / "expected"
    pd.read_csv(expected / "attention.csv").query("model == 'mcan'").to_csv(example / "mcan.csv")
    settings = (example / "study.toml").read_text(encoding="utf-8").partition("[models")[0]
    for name in ("mcan", "planted"):
        settings += f'[models.{name}]\nkind = "table"\npath = "{name}.csv"\n'
    return settings


def test_the_example_study_has_its_known_gains(example):
    tables = run(example, as_tables(example))
    wanted = pd.read_csv(DATA / "example-study" / "expected" / "verdict.csv", index_col="model")
    found = overall(tables["verdict"]).loc[wanted.index, wanted.columns]
    pd.testing.assert_frame_equal(found, wanted, check_dtype=False, rtol=1e-4, atol=2e-5)
    assert "[screen]" in variant(tables, "filter", "ivt").reason.item()
    assert "[screen]" in tables["bits_sensitivity"].query("value == 'ivt'").reason.item()


@pytest.mark.slow
def test_another_filter(example):
    # So much gaze is asked for that each filter leaves other trials in use.
    settings = f"{as_tables(example)}{SCREEN}[method]\nmin_gaze_ms = 2105\n"
    first, second = run(example, settings), run(example, settings + 'filter = "ivt"\n')
    assert first["trials"].used.tolist() != second["trials"].used.tolist()
    assert_same_verdict(variant(first, "filter", "ivt"), overall(second["verdict"]))
    assert_same_verdict(variant(second, "filter", "mean-step"), overall(first["verdict"]))
    assert_same_bits(first, "ivt", second)


def assert_same_bits(tables, value, really):
    columns = ["questions", "bits", "bits_low", "bits_high"]
    found = tables["bits_sensitivity"].query("value == @value").set_index(["model", "beyond"])
    expected = really["bits"].query("group == 'all'").set_index(["model", "beyond"])
    assert len(found)
    found, expected = (t.loc[found.index, columns].astype(float) for t in (found, expected))
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_the_bits_without_wrong_answers_and_on_a_grid():
    study = STUDY | {"models": {"boxes": STUDY["models"]["boxes"]}}
    tables = evaluate(study, True)
    right = evaluate(study, True, fixations=STUDY["fixations"].query("answer != 'no'"))
    assert_same_bits(tables, "", tables)
    assert_same_bits(tables, "not-wrong", right)
    rows = tables["bits_sensitivity"].query("choice == 'regions' and deciding").set_index("value")
    assert set(rows.beyond) == {"regions"}
    own = tables["bits"].query("deciding and group == 'all'").bits.item()
    assert abs(rows.bits["grid:16x12"] - own) < abs(rows.bits["grid:4x3"] - own)


@pytest.mark.parametrize(
    ("subjects", "model", "filled"),
    [
        ("", True, set()),
        ("a", True, set()),
        ("ab", True, {"held_out_agreement", "reliability", "region_scores", "mean_scores"}),
        ("abc", False, {"held_out_agreement", "reliability"}),
    ],
)
def test_a_table_that_the_study_cannot_fill_has_only_its_header(tmp_path, subjects, model, filled):
    study = SmallStudy.make(tmp_path, subjects)
    settings = (tmp_path / "study.toml").read_text(encoding="utf-8")
    run(tmp_path, settings if model else settings.partition("[models")[0])
    for schema in (schema for name in AGAIN for schema in STEPS[name].tables):
        rows = study.result(schema.name)
        assert (list(rows), len(rows) > 0) == (schema.names, schema.name in filled)


def test_sessions_without_trials_regions_or_gaze_change_nothing(tmp_path):
    study = SmallStudy.make(tmp_path)
    study.run("sensitivity")
    before = study.result("sensitivity")
    study.record("d", {"unknown": (0, 1)})
    study.record("e", LOOKS, change=lambda gaze: gaze.assign(y_px=gaze.y_px - 600))
    study.record("f")
    for kind in ("trials", "gaze"):
        header = study.path("f", kind).read_text(encoding="utf-8").partition("\n")[0]
        study.path("f", kind).write_text(header + "\n", encoding="utf-8")
    study.run("sensitivity")
    assert study.result("sessions").status.tolist()[3:5] == ["ok", "ok"]
    pd.testing.assert_frame_equal(study.result("sensitivity"), before)
