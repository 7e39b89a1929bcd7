import numpy as np
import pytest
from scipy import ndimage, stats
from sklearn.metrics import roc_auc_score

from gaze_platform.analyses.pixel_scores.pixels import HumanMap, pixel_grid

NAMES = ("nss", "auc", "shuffled_auc", "cc", "kl", "sim")


def stretched(cells, shape):
    sizes = zip(shape, cells.shape, strict=True)
    return cells[np.ix_(*(((np.arange(n) + 0.5) / n * c).astype(int) for n, c in sizes))]


# From pysaliency 0.2.22: NSS, general_rocs_per_positive (twice), CC, MIT_KLDiv and SIM, with the
# map stretched over the pixels and the fixations blurred by SciPy's gaussian_filter.
@pytest.mark.parametrize(
    ("shape", "cells", "expected"),
    [
        (
            (480, 640),
            (480, 640),
            (0.1266144, 0.5236513, 0.5608333, 0.1010112, 2.2199008, 0.4745761),
        ),
        (
            (333, 500),
            (24, 24),
            (-0.0929998, 0.4497836, 0.4966667, -0.0737856, 3.3748004, 0.4411061),
        ),
        ((20, 300), (7, 9), (-0.0275911, 0.4998542, 0.5941667, 0.01564, 3.175163, 0.6115966)),
    ],
)
def test_scores_equal_pysaliency(shape, cells, expected):
    y, x = np.indices(cells)
    saliency = (1 + np.sin(7 * x / cells[1]) * np.cos(5 * y / cells[0])) ** 2
    saliency[saliency < 0.1] = 0
    i, k = np.arange(40), np.arange(30)
    pixels = i * i * 7 % shape[0] * shape[1] + (i * 37 + i // 3) % shape[1]
    elsewhere = np.zeros((64, 64))
    elsewhere[k * 11 % 64, k * k % 64] = 1
    found = HumanMap(pixels, np.ones(40), shape).score(saliency, elsewhere)
    assert [found[name] for name in NAMES] == pytest.approx(expected, abs=5e-6)


@pytest.mark.parametrize("cells", [(14, 14), (9, 31), (42, 70), (100, 33), (90, 200)])
def test_weighted_gaze_equals_scipy_and_scikit_learn(cells):
    rng, shape = np.random.default_rng(cells), (42, 70)
    saliency = rng.integers(1, 9, cells).astype(float)
    pixels, weights = rng.integers(0, 42 * 70, 200), rng.random(200)
    model = stretched(saliency, shape).ravel()
    human = np.bincount(pixels, weights, model.size).reshape(shape)
    human = ndimage.gaussian_filter(human, 0.03 * 70).ravel()
    labels, masses = [1] * 200 + [0] * model.size, [*weights, *np.ones(model.size)]
    coarse = (values.reshape(14, 3, 14, 5).sum(axis=(1, 3)).ravel() for values in (human, model))
    expected = {
        "nss": np.average(stats.zscore(model)[pixels], weights=weights),
        "auc": roc_auc_score(labels, [*model[pixels], *model], sample_weight=masses),
        "shuffled_auc": np.nan,
        "cc": stats.pearsonr(human, model).statistic,
        "kl": stats.entropy(human, model),
        "sim": np.minimum(human / human.sum(), model / model.sum()).sum(),
        "rank_correlation_14": stats.spearmanr(*coarse).statistic,
    }
    for scale in (1, 2.0**-900, 2.0**900):
        found = HumanMap(pixels, weights, shape).score(saliency * scale)
        assert found == pytest.approx(expected, abs=2e-6, nan_ok=True)


def test_one_fixation_on_the_one_high_cell():
    found = HumanMap(np.array([3]), np.ones(1), (2, 2)).score(np.array([[0, 0], [0, 4]]))
    assert (found["nss"], found["auc"]) == pytest.approx((3**0.5, 3.5 / 4))


def test_a_constant_map_is_at_chance_and_so_is_an_empty_one():
    human = HumanMap(np.array([5, 999]), np.ones(2), (33, 47))
    found = human.score(np.full((7, 9), 0.1), np.ones((64, 64)))
    assert (found["nss"], found["auc"], found["shuffled_auc"]) == pytest.approx((0, 0.5, 0.5))
    assert found["cc"] == found["rank_correlation_14"] == 0
    assert human.score(np.zeros((7, 9)), np.ones((64, 64))) == pytest.approx(found)


def test_only_a_very_large_image_is_scored_on_fewer_pixels():
    sizes = [(640, 427), (1024, 768), (4000, 3000), (90_000, 10)]
    assert [pixel_grid(*s) for s in sizes] == [(427, 640), (768, 1024), (768, 1024), (1, 1024)]
