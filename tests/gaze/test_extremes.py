"""Absurd numbers in a session give a result that adds up, or a refusal."""

import numpy as np
import pytest

from gaze_platform.errors import GazeError
from gaze_platform.gaze.filtering import FATES
from tests.support.session_files import dwell_ms, filtered, sampled, trial

EXTREMES = [0, -1, 5e-324, 1e-300, 1e-9, 2, 1e9, 1e18, 1e300, -1e300, 1.7e308, -1.7e308]


def spoilt_session(rng):
    rows = np.array(sampled(rng.normal(500, 2, (rng.choice([2, 3, 60]), 2))))
    if rng.random() < 0.25:
        rows = np.column_stack([rows[:, 0], rows + np.array([0.01, 0, 0])])
    trials = [trial(0, 0.3), trial(0.3, 1)]
    for value in rng.choice(EXTREMES, rng.integers(1, 4)):
        column = rng.integers(rows.shape[1])
        where = rng.choice(["cell", "column", "trial"])
        if where == "cell":
            rows[rng.integers(len(rows)), column] = value
        elif where == "column":
            rows[:, column] = np.linspace(0, 1, len(rows)) * value
        else:
            trials[rng.integers(2)][rng.choice(list(trials[0])[2:])] = value
    return rows, trials


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["mean-step", "ivt", "idt"])
def test_absurd_numbers_give_neither_a_crash_nor_a_warning(tmp_path, kind):
    rng, results = np.random.default_rng(0), 0
    for _ in range(40):
        try:
            result = filtered(tmp_path, *spoilt_session(rng), kind)
        except GazeError:
            continue
        results += 1
        trials = result.trials
        assert trials[list(FATES)].sum(axis=1).tolist() == trials["samples"].tolist()
        assert np.isfinite(trials.kept_ms).all()
        assert sum(dwell_ms(result).values()) <= trials.kept_ms.sum() * (1 + 1e-9)
    assert results > 10
