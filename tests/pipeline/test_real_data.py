"""The example scripts, on the real recordings."""

import runpy
import sys

import pytest

from tests.support import REPOSITORY, shared
from tests.support.small_study import read_result, run_steps


def convert(monkeypatch, script, data, study):
    monkeypatch.setattr(sys, "argv", [script, str(shared(data)), str(study)])
    runpy.run_path(str(REPOSITORY / "examples" / script), run_name="__main__")


@pytest.mark.real_data
@pytest.mark.slow
def test_the_default_checks_catch_the_one_odd_subject_of_relational_scenes(monkeypatch, tmp_path):
    convert(monkeypatch, "relational_scenes.py", "relational-scenes", tmp_path)
    run_steps(tmp_path, "quality_report")
    assert read_result(tmp_path, "sessions").status.tolist() == ["ok"] * 18
    assert read_result(tmp_path, "models").status.tolist() == ["ok"] * 2
    failed = read_result(tmp_path, "checks").query("check == 'subject_agreement' and not passed")
    assert failed.observed.tolist() == pytest.approx([0.15], abs=0.005)


@pytest.mark.real_data
def test_lund_is_read_at_its_measured_rates_with_its_lost_samples(monkeypatch, tmp_path):
    convert(monkeypatch, "lund2013.py", "lund2013", tmp_path)
    run = run_steps(tmp_path, "metric_tables", "gaze_checks")
    sessions = run.store.tables("gaze_checks")["sessions"].set_index("subject")
    assert sessions.rate_hz.round(-1).value_counts().to_dict() == {500: 8, 200: 2}
    assert read_result(tmp_path, "trials").set_index("subject").lost["UL31"] == 608
    assert read_result(tmp_path, "unscored").question_id.tolist() == ["Rome"]  # one viewer
