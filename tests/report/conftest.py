"""Two studies, each run once, and a browser to read their pages."""

from dataclasses import dataclass
from pathlib import Path

import pytest

from gaze_platform.report.results import Results
from tests.support.browser import chromium, visit
from tests.support.page_study import run_pages, write_awkward_study, write_free_study


@dataclass
class Done:
    root: Path
    results: Results

    def path(self, name):
        return self.root / "results" / name


@pytest.fixture(scope="session")
def awkward(tmp_path_factory):
    root = tmp_path_factory.mktemp("pages") / "folder-of-the-study"
    write_awkward_study(root)
    return Done(root, run_pages(root, ()))


@pytest.fixture(scope="session")
def free(tmp_path_factory):
    root = tmp_path_factory.mktemp("pages") / "free <viewing>"
    write_free_study(root)
    return Done(root, run_pages(root, ()))


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


@pytest.fixture
def report(browser, awkward):
    with visit(browser, awkward.path("report.html")) as tab:
        yield tab.page
        assert tab.errors == []
