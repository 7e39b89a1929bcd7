"""Agreement, and the scores with no threshold, on one simulated study."""

from collections import Counter
from itertools import combinations, permutations

import numpy as np
import pandas as pd
import pytest
from scipy import ndimage, stats
from sklearn.metrics import cohen_kappa_score

from gaze_platform import grid_regions
from gaze_platform.analyses.gain.leave_one_out import krippendorff_alpha
from gaze_platform.analyses.pixel_scores.pixels import HumanMap
from tests.support.judged_study import HEIGHT, WIDTH, PlainVerdict, evaluate, random_study, read_map

STUDY = random_study(3, subjects=5)
#: So long a dwell leaves some subjects with no region.
METHOD = {"min_dwell_ms": 330}


@pytest.fixture(scope="module")
def tables():
    return evaluate(STUDY, method=METHOD)


@pytest.fixture(scope="module")
def plain():
    return PlainVerdict(STUDY, **METHOD)


def voted(sets):
    votes = Counter(region for own in sets for region in own)
    return {region for region, count in votes.items() if count > len(sets) / 2}


def assert_agreement(row, plain, pairs):
    """``pairs`` has two sets for each question."""
    pairs = {q: (a, b) for q, (a, b) in pairs.items() if a | b}
    ious = np.array([len(a & b) / len(a | b) for a, b in pairs.values()])
    marks = [
        (region in a, region in b)
        for question, (a, b) in pairs.items()
        for region in range(len(plain.boxes[plain.image[question]]))
    ]
    expected = len(pairs), (ious >= 0.5).mean(), cohen_kappa_score(*zip(*marks, strict=True))
    assert (row.questions, row.agreement, row.kappa) == pytest.approx(expected)
    return ious.mean()


def test_each_pair_of_subjects(tables, plain):
    rows = tables["pair_agreement"]
    assert list(zip(rows.subject, rows.other, strict=True)) == list(
        combinations([f"s{n}" for n in range(5)], 2)
    )
    assert any(sum(not own for own in sets.values()) > 1 for sets in plain.looked.values())
    for row in rows.itertuples():
        common = {q: s for q, s in plain.looked.items() if {row.subject, row.other} <= s.keys()}
        assert_agreement(row, plain, {q: (s[row.subject], s[row.other]) for q, s in common.items()})


def test_each_subject_against_the_others_only(tables, plain):
    assert len(tables["held_out_agreement"]) == 5
    for row in tables["held_out_agreement"].itertuples():
        pairs = {
            q: (sets[row.subject], voted([own for s, own in sets.items() if s != row.subject]))
            for q, sets in plain.looked.items()
            if row.subject in sets
        }
        assert row.iou == pytest.approx(assert_agreement(row, plain, pairs))


def test_each_subject_against_the_vote(tables, plain):
    assert len(tables["agreement"]) == 5
    for row in tables["agreement"].itertuples():
        seen = {q: sets for q, sets in plain.looked.items() if row.subject in sets}
        pairs = {q: (sets[row.subject], voted(sets.values())) for q, sets in seen.items()}
        assert_agreement(row, plain, {q: pair for q, pair in pairs.items() if pair[1]})


def test_alpha_of_two_raters_by_hand():
    # Of 20 ratings 6 are yes, and 4 of 10 units are split: 1 - 19 × 4 / (6 × 14).
    yes = np.array([1, 2, 1, 0, 0, 1, 0, 0, 1, 0])
    assert krippendorff_alpha(yes, np.full(10, 2)) == pytest.approx(2 / 21)
    assert np.isnan(krippendorff_alpha(np.zeros(3, int), np.full(3, 2)))


def test_alpha_equals_its_coincidence_matrix(tables, plain):
    types = STUDY["questions"].set_index("question_id").answer_type
    assert tables["reliability"].answer_type.tolist() == ["all", "other", "yes/no"]
    for row in tables["reliability"].itertuples():
        matrix = np.zeros((2, 2))
        for question, sets in plain.looked.items():
            for region in range(len(plain.boxes[plain.image[question]])):
                for a, b in permutations([int(region in own) for own in sets.values()], 2):
                    matrix[a, b] += (row.answer_type in ("all", types[question])) / (len(sets) - 1)
        expected = matrix.sum(axis=0).prod() / (matrix.sum() - 1)
        assert row.alpha == pytest.approx(1 - matrix[0, 1] / expected)


def test_scores_over_regions_equal_scipy(tables, plain):
    attention = tables["attention"].groupby(["model", "question_id"]).weight
    rows = tables["region_scores"].query("model != 'people'")
    assert rows.iloc[:, :2].equals(tables["question_scores"].iloc[:, :2])
    for row in rows.itertuples():
        weights = attention.get_group((row.model, row.question_id)).to_numpy()
        relevance = sum(plain.dwell[row.question_id].values()).round(12)
        assert row[3:] == pytest.approx(
            (
                stats.spearmanr(weights, relevance).statistic,
                weights[list(voted(plain.looked[row.question_id].values()))].sum(),
                stats.entropy(weights, base=2),
            )
        )


def test_the_means_stand_beside_the_blind_maps(tables, plain):
    means = tables["mean_scores"].set_index(["model", "score"])
    assert len(means) == 3 + 2 * (3 + 7)
    for name in ("region_scores", "map_scores"):
        expected = tables[name].drop(columns="question_id").groupby("model").mean().stack()
        np.testing.assert_allclose(means.loc[expected.index, "mean"], expected)
    masses = []
    for question in tables["region_scores"].query("model == 'boxes'").question_id:
        image = plain.image[question]
        weights = read_map(
            sum(plain.cells.values()) - plain.cells[image], plain.boxes[image], "smallest"
        )
        masses.append(weights[list(voted(plain.looked[question].values()))].sum() / weights.sum())
    assert means.prior["boxes", "mass_on_truth"] == pytest.approx(np.mean(masses))


def test_maps_meet_the_used_gaze_with_each_subject_weighing_the_same(tables, plain):
    kept = STUDY["fixations"].query(f"0 <= x_px < {WIDTH} and 0 <= y_px < {HEIGHT}")
    rows = (
        tables["map_scores"].query("model == 'maps'").set_index("question_id").drop(columns="model")
    )
    assert sorted(rows.index) == sorted(plain.looked)
    for question, found in rows.iterrows():
        gaze = kept[(kept.question_id == question) & kept.subject.isin(plain.looked[question])]
        weights = gaze.duration_ms / gaze.groupby("subject").duration_ms.transform("sum")
        pixels = gaze.y_px.astype(int) * WIDTH + gaze.x_px.astype(int)
        elsewhere = sum(plain.cells.values()) - plain.cells[plain.image[question]]
        human = HumanMap(pixels.to_numpy(), weights.to_numpy(), (HEIGHT, WIDTH))
        expected = human.score(STUDY["models"]["maps"][question], elsewhere)
        assert found.to_dict() == pytest.approx(expected, abs=1e-5)


def test_people_are_scored_on_the_others_alone(tables, plain):
    kept = STUDY["fixations"].query(f"0 <= x_px < {WIDTH} and 0 <= y_px < {HEIGHT}")
    on_pixels = tables["map_scores"].query("model == 'people'").set_index("question_id")
    ratios = []
    for question, found in on_pixels.nss.items():
        maps = np.zeros((len(plain.looked[question]), HEIGHT, WIDTH))
        for own, subject in zip(maps, plain.looked[question], strict=True):
            gaze = kept[(kept.question_id == question) & (kept.subject == subject)]
            at = gaze.y_px.astype(int), gaze.x_px.astype(int)
            np.add.at(own, at, gaze.duration_ms / gaze.duration_ms.sum())
        others = ndimage.gaussian_filter(maps.sum(axis=0) - maps, (0, 6, 6))
        expected = (maps * stats.zscore(others, axis=(1, 2))).sum() / len(maps)
        ratios.append(found / expected)
    # Ours are in 64 × 64 cells, which moves each score a little, and their mean hardly at all.
    assert ratios == pytest.approx([1] * 12, abs=0.15)
    assert np.mean(ratios) == pytest.approx(1, abs=0.03)
    on_regions = tables["region_scores"].query("model == 'people'").set_index("question_id")
    for question, found in on_regions.mass_on_truth.items():
        looked, dwell = plain.looked[question], plain.dwell[question]
        truths = {s: voted([own for t, own in looked.items() if t != s]) for s in looked}
        masses = [dwell[s][list(t)].sum() / (dwell[s].sum() or 1) for s, t in truths.items() if t]
        assert found == pytest.approx(np.mean(masses))
    assert len(on_pixels) == 12 and len(on_regions) == 5


def test_the_blind_maps_shuffled_auc_is_one_half():
    """Each image has three spots of its own, on which the blind map of the others is made."""
    rng = np.random.default_rng(0)
    spots = rng.uniform(0, 32, (40, 3, 2))
    rows = [("s", i, i, x, y, 200) for i in range(40) for x, y in spots[i]]
    columns = ["subject", "question_id", "image_id", "x_px", "y_px", "duration_ms"]
    fixations = pd.DataFrame(rows, columns=columns)
    regions = grid_regions(fixations.assign(image_width=32, image_height=32), 2, 2)
    models = {"m": dict.fromkeys(range(40), np.ones((2, 2)))}
    means = evaluate({"fixations": fixations, "regions": regions, "models": models})["mean_scores"]
    assert means.query("score == 'shuffled_auc'").prior.item() == pytest.approx(0.5, abs=0.05)
