"""Every network in bf16, and MCAN in int8, on processors that have no instructions for them.

oneDNN reads its limit once, so each case runs other tests in a process of its own.
"""

import os
import subprocess
import sys

import pytest

from tests.support import REPOSITORY

pytestmark = pytest.mark.torch


@pytest.mark.parametrize(
    "tests",
    [
        ["tests/mcan/test_inference.py", "tests/mcan/test_int8.py"],
        pytest.param(["tests/mcan", "tests/hub"], marks=pytest.mark.slow),
    ],
)
def test_avx2_without_avx512(tests):
    options = ["-q", "-p", "no:cacheprovider", "-k", "bf16 or int8"]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", *options, *tests],
        env=os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"},
        cwd=REPOSITORY,
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stdout
    assert " passed" in done.stdout
