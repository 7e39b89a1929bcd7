"""Fixtures for every test."""

import importlib.util
import os
import shutil
import signal

import pytest

from tests.support import DATA, REAL_DATA, markers

# A shell's background job starts with SIGINT ignored. Dagster copies that to SIGTERM, and then no
# process that a test starts could be terminated.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def example(tmp_path):
    """A copy of the example study, without its expected results."""
    target = tmp_path / "study"
    shutil.copytree(DATA / "example-study", target, ignore=shutil.ignore_patterns("expected"))
    return target


@pytest.fixture
def small(tmp_path):
    """Three simulated subjects who agree on six questions, and a model that agrees with them."""
    from tests.support.small_study import SmallStudy

    return SmallStudy.make(tmp_path / "study")


@pytest.fixture(scope="session")
def scored_once(tmp_path_factory):
    from tests.support.small_study import SmallStudy

    study = SmallStudy.make(tmp_path_factory.mktemp("scored") / "study")
    study.run()
    return study.root


@pytest.fixture
def scored(scored_once, tmp_path):
    """The small study with all of its results, which are made once and copied."""
    from tests.support.small_study import SmallStudy

    return SmallStudy(shutil.copytree(scored_once, tmp_path / "study"))


@pytest.fixture(autouse=True, scope="session")
def own_configuration(tmp_path_factory):
    """No test reads or writes what the user has trusted or downloaded, or downloads data."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GAZE_CONFIG_DIR", str(tmp_path_factory.mktemp("configuration")))
        patch.setenv("GAZE_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("GAZE_DATA_URL", "nowhere:")
        yield


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """In CI, a test of real data may not skip where the data is."""
    report = yield
    if report.skipped and "real_data" in markers and os.environ.get("CI") and REAL_DATA.is_dir():
        report.outcome, report.longrepr = "failed", f"{item.name}: {report.longrepr[2]}"
    return report


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    markers.clear()
    markers.update(marker.name for marker in item.iter_markers())
    if item.get_closest_marker("torch") and not importlib.util.find_spec("torch"):
        pytest.skip("needs PyTorch")
