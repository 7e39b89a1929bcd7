"""The default ``ivt`` agrees with people who labelled real recordings."""

from functools import partial

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from benchmarks.labelled_gaze import hooge2018, in_fixation, kappa, lund2013, mean_kappa, pro_lab
from gaze_platform.settings.method import Method
from tests.support import shared

ivt = partial(in_fixation, method=Method(filter="ivt"))


def test_kappa_is_cohens():
    one, other = np.random.default_rng(0).random(200) < np.array([[0.7], [0.4]])
    assert kappa(one, other) == pytest.approx(cohen_kappa_score(one, other))


@pytest.mark.real_data
def test_lund2013_at_its_own_rate_and_at_90_hz():
    recordings = list(lund2013(shared("lund2013").parent))
    assert len(recordings) == 10
    assert mean_kappa(recordings, ivt) >= 0.78
    assert mean_kappa([each.thinned(90) for each in recordings], ivt) >= 0.78


@pytest.mark.real_data
def test_the_adults_of_hooge2018():
    recordings = list(hooge2018(shared("hooge2018").parent, "adult"))
    assert len(recordings) == 7
    assert mean_kappa(recordings, ivt) >= 0.6


@pytest.mark.real_data
def test_tobiis_stock_filter():
    recordings = pro_lab(shared("tracker-exports").parent, "I-VT-normal")
    assert mean_kappa(recordings, ivt) >= 0.8
