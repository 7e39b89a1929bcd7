"""Where test data is, and how tests run the command."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[2]
DATA = REPOSITORY / "tests" / "data"
#: Real gaze and other data that may not be copied into the repository, in a folder for each set.
REAL_DATA = Path(os.environ.get("GAZE_TEST_DATA") or REPOSITORY.parent / "shared" / "data")
#: The names of the running test's markers.
markers = set()


def shared(*parts):
    """A path in the folder of real data. Skips the test where that is absent."""
    assert "real_data" in markers, "Give this test the marker real_data."
    path = REAL_DATA.joinpath(*parts)
    if not path.exists():
        pytest.skip(f"needs {path}; GAZE_TEST_DATA names the folder of real data")
    return path


def program(name):
    """The path of a program. Its absence skips the test, and in CI fails it."""
    path = shutil.which(name)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {name} on PATH")
    return path


def gaze(*arguments, **options):
    """Run the real command in a process of its own."""
    command = [sys.executable, "-m", "gaze_platform", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=900, **options)
    assert "Traceback" not in done.stderr, done.stderr
    return done
