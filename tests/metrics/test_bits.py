"""Rule 13 against plain loops, SciPy and arithmetic. All gaze here is simulated."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

from benchmarks.bits_simulation import coverage, unearned
from gaze_platform.analyses.bits import fit, predictors, stored
from gaze_platform.analyses.bits.comparisons import (
    held_out_probabilities,
    model_bits,
    reference_bits,
)
from gaze_platform.analyses.bits.estimates import estimate
from gaze_platform.analyses.bits.groups import WHOLE
from gaze_platform.metrics.lattice import (
    TrialMaps,
    as_trial_maps,
    map_cells,
    part_shares,
    weight_cells,
)
from gaze_platform.metrics.region_index import grid_of
from gaze_platform.settings.stimuli import Grid
from gaze_platform.stimuli.regions import Regions, grid_cells
from tests.support.bits_study import (
    plain_design,
    plain_features,
    plain_fit,
    plain_interval,
    simulate,
)


@pytest.fixture(scope="module")
def study():
    """Six images. Subject s0 missed a question, and question i1q0 has only s0."""
    views, models, boxes = simulate(0, 6, 3)
    rows = views.rows
    missed = (rows.subject == "s0") & (rows.question_id == "i0q1")
    views = views.where(~(missed | (rows.subject != "s0") & (rows.question_id == "i1q0")))
    edges = {key[:2]: layer for key, layer in models["picture"].items()}
    return (
        TrialMaps(views.rows.reset_index(drop=True), views.parts),
        models,
        boxes | {"edges": edges},
    )


def plain_comparisons(views, layer_of, baselines):
    """For the first fold. ``layer_of`` takes question and subject."""

    def scores(views, *parts, wrong=False):
        rows, gaze = views.rows, views.whole.toarray()
        held = rows.image_id.isin(sorted(set(rows.image_id))[::5]).to_numpy()
        weights = 1 / rows.groupby("question_id").subject.transform("size").to_numpy()

        def others(row):
            own = sorted(set(rows.question_id[rows.image_id == row.image_id]))
            at = own.index(row.question_id)
            return own[at + 1 :] + own[:at] if wrong else [row.question_id]

        def design(row, question):
            given = {name: own[row.image_id] for name, own in baselines.items()}
            given["own"] = layer_of(question, row.subject)
            return plain_design(*(given[part] for part in parts))

        fitted = [design(row, others(row)[0]) for row in rows[~held].itertuples()]
        score = plain_fit(fitted, gaze[~held], weights[~held])
        tested = zip(rows[held].itertuples(), gaze[held], strict=True)
        means = [np.mean([score(design(r, q), seen) for q in others(r)]) for r, seen in tested]
        return pd.Series(means, rows.index[held])

    paired = views.where(views.rows.groupby("image_id").question_id.transform("nunique") > 1)
    return {
        "position": scores(views, "own") - scores(views),
        **{name: scores(views, name, "own") - scores(views, name) for name in baselines},
        "other-questions": scores(paired, "own") - scores(paired, "own", wrong=True),
    }


def assert_same_comparisons(found, expected):
    for comparison, bits in expected.items():
        np.testing.assert_allclose(found[comparison].loc[bits.index, 0], bits, atol=3e-4)


def test_a_models_comparisons_equal_plain_loops(study):
    views, models, boxes = study
    own = {key: layer for key, layer in models["question"].items() if key != "i2q1"}
    attended = views.where(views.rows.question_id != "i2q1")
    found = model_bits(views, own, boxes)
    assert_same_comparisons(
        found, plain_comparisons(attended, lambda question, _: own[question], boxes)
    )
    assert found["position"].index.equals(attended.rows.index)
    assert "i2" not in set(views.rows.image_id[found["other-questions"].index])


def test_people_are_predicted_by_the_others_alone(study):
    views, _, boxes = study
    shared = views.where(views.rows.question_id != "i1q0")
    gaze, rows = shared.whole.toarray(), shared.rows

    def others(question, subject):
        return gaze[(rows.question_id == question) & (rows.subject != subject)].sum(axis=0)

    assert_same_comparisons(
        reference_bits(views, boxes)["people"], plain_comparisons(shared, others, boxes)
    )


def test_each_of_three_questions_meets_the_maps_of_both_others():
    views, models, _ = simulate(1, 5, 1, questions=3)
    own = models["question"]
    assert_same_comparisons(
        model_bits(views, own, {}), plain_comparisons(views, lambda key, _: own[key], {})
    )


def test_the_stored_maps_and_fits_give_the_held_out_probabilities(study):
    views, models, _ = study
    bits = model_bits(views, models["question"], {}, starts=(fits := {}))
    tables = stored.model_tables("m", bits, models["question"], fits)
    found = dict(held_out_probabilities(views, stored.read_maps(tables), stored.read_fits(tables)))
    cells = np.array([found[key] for key in views.rows.question_id])
    np.testing.assert_allclose(cells.sum(axis=1), 1)
    score = bits["position"] + reference_bits(views, {})["position"]["uniform"]
    np.testing.assert_allclose(
        np.vecdot(views.whole.toarray(), np.log2(cells * 1024)), score[0], atol=1e-5
    )


def test_edges_are_compared_on_the_images_that_have_a_picture(study):
    views, models, baselines = study
    edges = {key: layer for key, layer in baselines["edges"].items() if key != "i3"}
    found = model_bits(views, models["question"], {"edges": edges})
    assert set(views.rows.image_id[found["edges"].index]) == edges.keys()
    assert len(found["position"]) == len(views)


def test_a_large_studys_shortcuts_change_nothing(study, monkeypatch):
    views, models, boxes = study
    expected = model_bits(views, models["question"], boxes)
    monkeypatch.setattr(predictors, "_KEPT_MAPS", 3)
    monkeypatch.setattr(fit, "_FEW_BLOCKS", 2)
    for comparison, bits in model_bits(views, models["question"], boxes).items():
        np.testing.assert_allclose(bits, expected[comparison], atol=3e-4)


@pytest.mark.parametrize("change", [np.zeros_like, np.ones_like, lambda m: m.max() - m])
def test_an_empty_a_flat_or_an_inverted_map_earns_nothing(study, change):
    views, models, _ = study
    own = {key: change(layer) for key, layer in models["question"].items()}
    for bits in model_bits(views, own, {}).values():
        np.testing.assert_allclose(bits, 0, atol=3e-4)


def test_four_images_give_no_comparison(study):
    views, models, boxes = study
    few = views.where(views.image < 4)
    assert model_bits(few, models["question"], boxes) == reference_bits(few, boxes) == {}


def test_features_equal_scipy():
    rng = np.random.default_rng(0)
    maps = rng.random((4, 1024)) ** [[1], [30], [1], [0]]
    maps[2] = maps[2].round(1) + rng.random(1024) * 1e-13
    expected = [plain_features(cells) for cells in maps]
    for scale in (1, 1e-200, 1e200):
        np.testing.assert_allclose(predictors.features(maps * scale), expected, atol=5e-6)


def test_weights_and_maps_are_read_point_by_point():
    rng = np.random.default_rng(0)
    boxes = np.sort(rng.uniform(-20, 320, (9, 2, 2)), axis=1).reshape(9, 4)
    boxes[0], weights = (7, 7, 7.1, 7.1), rng.random(9)
    y, x = (np.indices((256, 256)) + 0.5) / 256 * [[[200]], [[300]]]
    inside = [(x1 <= x) & (x < x2) & (y1 <= y) & (y < y2) for x1, y1, x2, y2 in boxes]
    points = sum(w * box / max(box.sum(), 1) for w, box in zip(weights, inside, strict=True))
    expected = points.reshape(32, 8, 32, 8).sum(axis=(1, 3)).ravel()
    np.testing.assert_allclose(weight_cells(weights, Regions(300, 200, boxes)), expected)
    found = map_cells(points)
    np.testing.assert_allclose(found / found.sum(), expected / expected.sum())


def test_a_grid_is_known_in_any_order_and_in_whole_pixels():
    cells = grid_cells(333, 257, Grid(8, 6)).boxes
    assert grid_of(Regions(333, 257, cells[::-1].round())) == Grid(8, 6)
    assert grid_of(Regions(333, 257, cells[1:])) is None
    assert grid_of(Regions(400, 257, cells)) is None


def test_a_long_fixation_is_divided_between_thirds():
    kept = pd.DataFrame(
        {"trial": [1, 1, 3], "x_rel": [0, 0.5, 0.99], "y_rel": 0.04, "duration_ms": [450, 150, 9]}
    )
    expected = np.zeros((3, 3, 1024))
    expected[0, :, 32], expected[0, 2, 48], expected[2, :, 63] = (1, 1, 0.25), 0.75, 1
    found = part_shares(kept, 3, (1, 2, 3)).toarray().reshape(3, 4, -1)
    np.testing.assert_allclose(found[:, 1:], expected)
    np.testing.assert_allclose(found[:, 0], expected.mean(axis=1))


def crossed(images, subjects):
    """Every subject on two questions of every image, with no gaze."""
    levels = {"image_id": range(images), "number": ["a", "b"], "subject": range(subjects)}
    rows = pd.MultiIndex.from_product(levels.values(), names=levels).to_frame(index=False)
    rows["question_id"] = rows.image_id.astype(str) + rows.number
    return TrialMaps(rows, sparse.csr_array((len(rows), 1024)))


@pytest.mark.parametrize("subjects", [1, 6])
def test_the_interval_equals_the_formula(subjects):
    rng, views = np.random.default_rng(0), crossed(12, subjects)
    chosen = np.flatnonzero(rng.random(len(views)) < 0.8)
    bits = rng.normal(size=len(chosen)) + views.subject[chosen]
    found, trials = (
        estimate(views, pd.Series(bits, chosen)),
        views.rows.iloc[chosen].assign(bits=bits),
    )
    ends = found.bits - found.margin(), found.bits + found.margin()
    assert (found.bits, *ends) == pytest.approx(plain_interval(trials))


def test_with_one_subject_it_is_students_interval_over_images():
    views, bits = crossed(12, 1), np.random.default_rng(0).normal(size=24)
    found = estimate(views, pd.Series(bits))
    expected = stats.ttest_1samp(bits.reshape(12, 2).mean(axis=1), 0).confidence_interval()
    assert found.bits + found.margin() == pytest.approx(expected.high)


@pytest.mark.slow
def test_the_smallest_studies_seldom_show_a_comparison_that_is_not_earned():
    assert unearned(40, images=5, subjects=3).max() <= 0.05


@pytest.mark.slow
def test_the_smallest_studies_intervals_hold_the_truth():
    assert coverage(60, images=5, subjects=3).mean(axis=1).min() >= 0.93


@pytest.mark.slow
def test_following_the_question_is_not_shown_by_luck_and_is_no_more_than_position():
    shown, excess = [], []
    for seed in range(40):
        views, models, _ = simulate(seed, 12, 6, questions=1)
        # One question's subjects are split at random into two "questions".
        half = np.random.default_rng(seed).permuted(np.tile([*"aaabbb"], (12, 1)), axis=1).ravel()
        split = as_trial_maps(
            views.rows.assign(question_id=views.rows.question_id + half), views.parts
        )
        noise = np.random.default_rng(seed).uniform(0.5, 1.5, (len(split), 1024))
        keys = zip(split.rows.question_id, noise, strict=True)
        noisy = {key: models["question"][key[:-1]] * own for key, own in keys}
        for bits in (reference_bits(split, {})["people"], model_bits(split, noisy, {})):
            shown.append(estimate(split, WHOLE.bits(bits["other-questions"])).is_shown())
    assert np.reshape(shown, (-1, 2)).mean(axis=0).max() <= 0.05
    for seed in range(10):
        views, models, _ = simulate(seed, 24, 3)
        # The worst case: one question's map says nothing of another question's gaze.
        names = views.rows.question_id
        rows = views.rows.assign(image_id=(views.question % 24).astype(str), question_id=names)
        bits = model_bits(as_trial_maps(rows, views.parts), models["question"], {})
        excess.append((bits["other-questions"] - bits["position"]).to_numpy().mean())
    assert max(excess) < 0.02


@pytest.mark.parametrize(("images", "subjects"), [(5, 3), (24, 10)])
def test_the_interval_holds_the_mean_where_images_and_subjects_differ(images, subjects):
    rng, views, held = np.random.default_rng(0), crossed(images, subjects), []
    for _ in range(400):
        of_images, of_subjects, noise = rng.normal(size=(3, len(views)))
        bits = of_images[views.image] + of_subjects[views.subject] + noise
        found = estimate(views, pd.Series(bits))
        held.append(abs(found.bits) <= found.margin())
    assert 0.93 <= np.mean(held) <= 0.995
