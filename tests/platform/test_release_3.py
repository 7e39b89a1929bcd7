"""What users stored with release 3.0.0 still opens, and gives the same results."""

import shutil

import pytest

from gaze_platform.export import archive
from gaze_platform.export.verify import differences, read_tables, rerun
from gaze_platform.quality.verdicts import validate_plainly
from gaze_platform.recorder.subjects import logged_in
from gaze_platform.settings import load_settings
from tests.support import DATA

FROZEN = DATA / "release-3"


def rerun_and_compare(study, expected):
    assert "bits.csv" in expected
    rerun(study, validate_plainly, lambda items, *_: items)
    assert list(differences(expected, read_tables(study / "results"))) == []


@pytest.mark.parametrize("name", ["study", "pooled"])
def test_a_study_gives_the_results_that_it_always_gave(tmp_path, name):
    study = shutil.copytree(FROZEN / name, tmp_path / name)
    rerun_and_compare(study, read_tables(study / "expected"))


def test_its_bundle_gives_them_too(tmp_path):
    assert archive.unpack(FROZEN / "bundle.zip", tmp_path) == []
    rerun_and_compare(tmp_path, read_tables(tmp_path / archive.EXPECTED))


def test_the_recorder_knows_what_a_subject_has_done(tmp_path):
    study = shutil.copytree(FROZEN / "study", tmp_path / "study")
    with logged_in(study, "simulated5", "simulated", load_settings(study).checks) as subject:
        assert subject.answered == {f"{image}00{n}" for image in range(1, 7) for n in (3, 6)}
        assert subject.practice_answers == {"7006": "yellow"}
        assert subject.next_session() == "simulated5/block2"
