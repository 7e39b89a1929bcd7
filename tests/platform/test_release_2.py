"""What users stored with release 2.0.0 still opens, and gives the same results."""

import shutil

import pytest

from gaze_platform.export.verify import differences, read_tables
from gaze_platform.recorder.subjects import logged_in
from gaze_platform.settings import load_settings
from gaze_platform.steps import STEPS
from tests.support import DATA
from tests.support.small_study import run_steps

FROZEN = DATA / "release-2"


@pytest.fixture
def study(tmp_path):
    return shutil.copytree(FROZEN, tmp_path / "study", ignore=shutil.ignore_patterns("expected"))


@pytest.mark.torch
def test_the_study_gives_the_results_that_it_always_gave(study):
    """The tables are compared as ``gaze verify`` compares a bundle's, to within 1e-4."""
    run_steps(study, *(name for name, step in STEPS.items() if step.results))
    expected = read_tables(FROZEN / "expected")
    assert {"bits.csv", "question_bits.csv"} <= expected.keys()
    found = read_tables(study / "results")
    for tables in (expected, found):
        as_in_both_releases(tables)
    assert list(differences(expected, found)) == []


def as_in_both_releases(tables):
    """Release 3 fits other questions anew, adds edges, widens small intervals and plans anew."""
    del tables["planning.csv"]
    for name in ("bits", "question_bits", "layer_bits", "bits_sensitivity", "bits_differences"):
        rows = tables[f"{name}.csv"].query("beyond not in ('other-questions', 'edges')")
        rows = rows[rows.model != "edges"].filter(regex="^(?!.*_low|.*_high|shown|share|better)")
        if name == "bits_differences":  # all models now meet in one comparison
            rows = rows[rows.group != "all"]
        tables[f"{name}.csv"] = rows


def test_the_recorder_knows_what_a_subject_has_done(study):
    with logged_in(study, "simulated2", "simulated", load_settings(study).checks) as subject:
        assert subject.answered == {f"{image}00{n}" for image in range(1, 7) for n in (3, 6)}
        assert subject.practice_answers == {"7006": "yellow"}
        assert subject.next_session() == "simulated2/block2"


def test_a_network_keeps_the_commit_that_was_pinned(study):
    with (study / "study.toml").open("a", encoding="utf-8") as file:
        file.write('[models.again]\nkind = "hub"\nname = "example/untrained-dinov2"\n')
    commit = "d4927dda05af693bff7dfd4c7b40eafb0ef92a78"
    assert load_settings(study).models["again"].revision == commit
