"""The scan of layers and heads, on simulated gaze and heads of known knowledge."""

import numpy as np
import pandas as pd
import pytest
from scipy import ndimage

from gaze_platform.analyses.bits.comparisons import model_bits
from gaze_platform.analyses.bits.estimates import estimate
from gaze_platform.analyses.bits.groups import WHOLE
from gaze_platform.analyses.scan.heads import scan
from gaze_platform.errors import GazeError
from gaze_platform.metrics.lattice import TrialMaps
from gaze_platform.models.sinks import named_sinks, peak_shares, peak_table
from tests.support.bits_study import simulate


def noise_heads(study, seed, shape):
    rng = np.random.default_rng(seed)
    return {key: rng.random(shape) for key in study.layers["question"]}


@pytest.fixture(scope="module")
def planted():
    """Two layers of six heads. The first five of layer 1 know where people look."""
    study = simulate(0, images=10, subjects=4)
    heads = noise_heads(study, 0, (2, 6, 32, 32))
    for key, known in study.layers["question"].items():
        heads[key][1, :5] += 20 * known.reshape(32, 32) / known.max()
    return study, heads, scan(study.views, heads.items, {})


def test_a_layers_bits_are_those_of_a_model_that_is_that_layer(planted):
    study, heads, found = planted
    rows = pd.DataFrame(found.layers).set_index(["layer", "beyond"])
    alone = model_bits(study.views, {k: h[1].mean(axis=0).ravel() for k, h in heads.items()}, {})
    for comparison, bits in alone.items():
        expected = estimate(study.views, WHOLE.bits(bits)).bits
        assert rows.bits[1, comparison] == pytest.approx(expected, abs=1e-3)
    assert rows.shown.tolist() == [False, False, True, True]


def test_the_heads_that_know_are_found(planted):
    study, heads, found = planted
    table, gaze = pd.DataFrame(found.heads), pd.DataFrame(study.views.whole.toarray())
    assert table.folds.tolist() == [0] * 6 + [5] * 5 + [0]
    each = []
    for key, own in gaze.groupby(study.views.rows.question_id):
        blurred = ndimage.gaussian_filter(own.mean().to_numpy().reshape(32, 32), 1)
        each.append(np.corrcoef(blurred.ravel(), heads[key][1, 2].ravel())[0, 1])
    assert table.query("layer == 1 and head == 2").correlation.item() == pytest.approx(
        np.mean(each)
    )
    assert estimate(study.views, WHOLE.bits(found.best["position"])).is_shown()


def test_a_folds_gaze_decides_neither_its_heads_nor_its_fit():
    study = simulate(1, images=10, subjects=3, questions=1)
    views, heads = study.views, noise_heads(study, 1, (1, 60, 4, 4))
    # Images 0 and 5 are one fold. The first gets the gaze of another picture.
    order = np.concatenate([np.flatnonzero(views.image == 1), np.flatnonzero(views.image > 0)])
    before, after = (
        scan(v, heads.items, {}) for v in (views, TrialMaps(views.rows, views.parts[order]))
    )
    same = views.image == 5
    np.testing.assert_allclose(after.best["position"][same], before.best["position"][same], 0, 1e-3)
    np.testing.assert_array_equal(after.maps["i0q0"], before.maps["i0q0"])
    assert not all(np.array_equal(after.maps[key], before.maps[key]) for key in before.maps)


@pytest.mark.slow
def test_the_best_of_heads_of_pure_noise_are_seldom_shown():
    shown = []
    for seed in range(60):
        study = simulate(seed, images=(5, 10, 20)[seed % 3], subjects=4, questions=1)
        found = scan(study.views, noise_heads(study, seed, (1, 144, 6, 6)).items, {})
        shown.append(estimate(study.views, WHOLE.bits(found.best["position"])).is_shown())
    print(f"Shown in {sum(shown)} of {len(shown)} studies.")
    assert np.mean(shown) <= 0.05


def test_too_few_images_give_no_rows_and_unlike_heads_are_refused(planted):
    study, heads, _ = planted
    assert not any(scan(study.views, lambda: list(heads.items())[:8], {}))
    with pytest.raises(GazeError, match="i1q0 has 1 layers of 6 heads, and an earlier one 2 of 6"):
        scan(study.views, (heads | {"i1q0": heads["i1q0"][:1]}).items, {})


def test_a_sink_is_named_by_its_layer():
    heads = np.ones((3, 2, 196))
    heads[1, :, :10] = 0.65 / 0.35 * 18.6
    heads[2, :, -10:] = 0.55 / 0.45 * 18.6
    heads = heads.reshape(3, 2, 14, 14)
    assert named_sinks(peak_table([peak_shares(heads, None)] * 2), 0.5) == (
        "layer 1 puts 65% of its weight on 10 of 196 patches; also over the limit: 2"
    )
    assert peak_table([peak_shares(heads, [0])]).sink_share.tolist() == pytest.approx([10 / 196])
    # Cells 1 has the same peak under a neutral question, and layer 2 has not.
    assert (peak_shares(heads, [1, 2], heads[[0, 1, 1]])[:, 1] > 0.5).tolist() == [True, False]
    assert peak_shares(np.ones((1, 1, 4, 4)), None) is None
