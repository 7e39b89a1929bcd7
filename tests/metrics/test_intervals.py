import numpy as np
import pytest
from scipy import stats

from gaze_platform.metrics.intervals import bootstrap
from gaze_platform.metrics.scores import wilson


@pytest.mark.parametrize(("successes", "total"), [(0, 7), (7, 7), (1, 1), (144, 300), (2, 300)])
def test_wilson_equals_scipy(successes, total):
    expected = stats.binomtest(successes, total).proportion_ci(method="wilson")
    assert wilson(successes, total) == pytest.approx(tuple(expected))


@pytest.mark.parametrize(("images", "family"), [(8, 1), (60, 1), (60, 10)])
def test_on_symmetric_data_the_interval_is_students(images, family):
    values = stats.norm.ppf((np.arange(images) + 0.5) / images)
    expected = stats.ttest_1samp(values, 0).confidence_interval(1 - 0.05 / family)
    _, low, high, count = bootstrap(values, np.arange(images), family=family)
    assert (low, high, count) == pytest.approx((*expected, images), rel=0.08)


def test_copies_of_a_question_on_one_image_do_not_narrow_the_interval():
    values, image = np.random.default_rng(0).random(9), np.arange(9) * 3
    assert bootstrap(values.repeat(5), image.repeat(5)) == pytest.approx(bootstrap(values, image))


def test_four_images_give_no_interval():
    found = bootstrap(np.arange(8.0), np.arange(8) // 2)
    assert found == pytest.approx((3.5, np.nan, np.nan, 4), nan_ok=True)


@pytest.mark.parametrize("images", [5, 8])
def test_with_few_images_it_covers_the_true_mean(images):
    samples = np.random.default_rng(0).normal(size=(400, images))
    ends = np.array([bootstrap(values, np.arange(images))[1:3] for values in samples])
    assert 0.92 <= ((ends[:, 0] < 0) & (ends[:, 1] > 0)).mean() <= 0.98
