"""``make`` picks a Python that will do, on stand-ins that only know their version."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support import REPOSITORY, program

pytestmark = pytest.mark.skipif(os.name != "posix", reason="Windows has no make")
#: Answers make's question as that Python would, and makes a venv that holds a copy of itself.
PYTHON = """#!/bin/sh
if [ "$1" = -c ]; then exec {real} -Sc "import sys; sys.version_info = {version}; $2"; fi
rm -rf .venv; mkdir -p .venv/bin; cp "$0" .venv/bin/python; echo "{version}" >.venv/pyvenv.cfg
"""


def test_a_venv_is_kept_only_while_its_python_is_the_right_one(tmp_path):
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy(REPOSITORY / name, tmp_path)
    for name, minor in (("python3", 9), ("python3.13", 13), ("older", 10), ("newest", 14)):
        script = PYTHON.format(real=sys.executable, version=(3, minor))
        (tmp_path / name).write_text(script, encoding="utf-8")
        (tmp_path / name).chmod(0o755)
    subprocess.run([tmp_path / "python3", "-m", "venv"], cwd=tmp_path, check=True)

    def make(*arguments):
        command, path = [program("make"), "install", "PIP=true"], f"{tmp_path}:{os.defpath}"
        done = subprocess.run(
            [*command, *arguments], cwd=tmp_path, env={"PATH": path}, capture_output=True
        )
        version = (tmp_path / ".venv" / "pyvenv.cfg").read_bytes().strip()
        return version, b"Installing" in done.stdout, b"is not Python 3.10 to" in done.stderr

    assert make("PYTHON=newest") == (b"(3, 9)", False, True)
    assert make() == (b"(3, 13)", True, False)
    assert make("PYTHON=older") == (b"(3, 10)", True, False)
    assert make() == make("PYTHON=older") == (b"(3, 10)", False, False)
