"""Where test data is, and how tests run the command."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[2]
DATA = REPOSITORY / "tests" / "data"


def shared(*parts):
    """A path under the real data beside the checkout; skips the test where that is absent."""
    path = REPOSITORY.parent.joinpath("shared", *parts)
    if not path.exists():
        pytest.skip(f"needs ../shared/{'/'.join(parts)}")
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
