"""The correction of drift, on simulated dots whose true drift is known."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from gaze_platform.gaze.drift import OFFSETS, estimate_drift
from gaze_platform.gaze.filtering import filter_session
from gaze_platform.report.drift import drift_plots
from gaze_platform.report.page import render
from gaze_platform.settings.method import Method
from tests.support.drifting import PX_PER_DEG, SHAPES, simulated
from tests.support.session_files import dwell_ms, read, sampled, trial
from tests.support.small_study import contents


@pytest.mark.parametrize("ignored", [0, 0.2])
@pytest.mark.parametrize("shape", SHAPES)
def test_what_is_left_of_a_simulated_drift(shape, ignored):
    for seed in range(8):
        trials, true = simulated(shape, seed, ignored)
        left = estimate_drift(trials).offset_px / PX_PER_DEG - true
        assert np.hypot(*left.T).mean() < (0.1 if shape == "none" else 0.5), seed


def test_a_trial_without_a_dot_gets_the_drift_of_its_time():
    x = np.arange(10.0) * 8
    trials = pd.DataFrame({"start_s": x, OFFSETS[0]: np.where(x == 32, np.nan, x), OFFSETS[1]: -5})
    drift = estimate_drift(trials)
    assert drift.offset_px[4] == pytest.approx([32, -5], abs=0.1) and not drift.counted[4]


def test_too_few_dots_or_none_correct_nothing():
    trials = simulated("steady, to 2°", 0, count=4)[0]
    for given in (trials, trials[["start_s"]], trials[:0]):
        assert not estimate_drift(given).offset_px.any()


def test_the_correction_moves_gaze_to_the_region_that_was_looked_at(tmp_path):
    # The eyes rest 40 px left of the middle, and the tracker puts them 60 px further right.
    session = read(tmp_path, sampled([(980, 500)] * 600), [trial(n, n + 0.995) for n in range(6)])
    dots = dict(zip(OFFSETS, (60.0, 0.0), strict=True))
    session = replace(session, trials=session.trials.assign(**dots))
    for drift, region in (("none", 1), ("dots", 0)):
        result = filter_session(session, Method(drift=drift), None)
        assert dwell_ms(result) == pytest.approx({(n, region): 1000 for n in range(1, 7)})
        assert set(result.samples.x_px) == {980} and set(result.trials.image_left_px) == {0}
    assert result.kept.x_rel.to_numpy() == pytest.approx(920 / 1920, abs=1e-4)


def test_the_plot_has_every_dot_and_puts_the_worst_session_first():
    sessions = {"calm": simulated("none", 1)[0], "<b>": simulated("steady, to 2°", 1, 0.2)[0]}
    trials = pd.concat([rows.assign(session=key) for key, rows in sessions.items()])
    page = render("drift", drift=drift_plots(trials, corrected=False)).decode()
    assert re.findall("<figcaption><b>(.*?)</b> (up to|no drift)", page) == [
        ("&lt;b&gt;", "up to"),
        ("calm", "no drift"),
    ]
    assert page.count("<circle") == 200 and "It is not subtracted" in page
    assert drift_plots(trials.drop(columns=OFFSETS), corrected=True) is None


@pytest.mark.slow
def test_a_drifting_study_from_its_files_to_its_tables_and_page(small):
    # Regions are 200 px wide, so from the fourth trial on gaze falls in the next one.
    drift_px = np.arange(6) * 40.0
    for key in "abc":
        small.record(key, change=lambda gaze: gaze.assign(x_px=gaze.x_px + drift_px.repeat(100)))
        trials = pd.read_csv(small.path(key, "trials"))
        trials[OFFSETS[0]], trials[OFFSETS[1]] = drift_px, 0
        trials.to_csv(small.path(key, "trials"), index=False)
    recordings = contents(small.root / "recordings")
    small.configure('[method]\ndrift = "none"')
    small.run("metric_tables")
    assert (small.result("question_scores").iou == 1).tolist() == [True] * 3 + [False] * 3
    small.configure()
    small.run("metric_tables", "sensitivity", "quality_report")
    assert small.result("question_scores").iou.tolist() == [1] * 6
    varied = small.result("sensitivity").query("model == 'planted' and choice == 'drift'")
    assert set(varied.value) == {"none"} and (varied.iou < 1).all()
    page = (small.root / "results" / "quality.html").read_text("utf-8")
    assert page.count("up to 200 px") == 3 and "The drift is subtracted" in page
    assert contents(small.root / "recordings") == recordings
