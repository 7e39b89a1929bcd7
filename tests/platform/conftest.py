"""A study that has been through Dagster once, for tests to copy with its history."""

import shutil

import pytest

from tests.support import REPOSITORY
from tests.support.small_study import SmallStudy, gaze_here

LAB = REPOSITORY / "examples" / "lab.py"


@pytest.fixture(scope="session")
def first_run(scored_once, tmp_path_factory):
    """The small study, with the example of a lab's definitions; and what the command said."""
    root = shutil.copytree(scored_once, tmp_path_factory.mktemp("ran") / "study")
    return root, gaze_here("run", root, "--definitions", LAB)


@pytest.fixture
def ran(first_run, tmp_path, monkeypatch):
    root = shutil.copytree(first_run[0], tmp_path / "study")
    monkeypatch.setenv("GAZE_STUDY", str(root))
    return SmallStudy(root)
