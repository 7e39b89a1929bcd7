"""Running the ``gaze`` command of this checkout, or that of release 2 with the same libraries."""

import os
import subprocess
import sys
import time
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil

OURS, RELEASE_2 = Path(__file__).parents[1], "8f42c71"


class Cost(NamedTuple):
    seconds: float
    #: Of the command and all its processes together: the CPU time, and the peak of memory.
    cpu_s: float
    megabytes: float


def releases(scratch: Path) -> dict[str, Path]:
    """The source of both, by name. Release 2 comes from git's history."""
    archive, source = scratch / "release2.zip", scratch / "release2"
    subprocess.run(["git", "archive", "-o", archive, RELEASE_2], cwd=OURS, check=True)
    with zipfile.ZipFile(archive) as files:
        files.extractall(source)
    for folder in (source, *(OURS / name for name in ("gaze_platform", "assets", "resources"))):
        subprocess.run([sys.executable, "-m", "compileall", "-q", folder], check=True)
    return {"release 2": source, "now": OURS}


def gaze(source: Path, *arguments: object, **options: Any) -> psutil.Popen:
    command = [sys.executable, "-m", "gaze_platform", *map(str, arguments)]
    environment = os.environ | {"PYTHONPATH": str(source)}
    return psutil.Popen(command, cwd=source, env=environment, **options)


def gaze_run(source: Path, root: Path) -> Cost:
    began, before, peak = time.perf_counter(), os.times(), 0
    with gaze(source, "run", root, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
        while run.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(p.memory_info().rss for p in (run, *run.children(True))))
            with suppress(psutil.TimeoutExpired):
                run.wait(0.2)
    if run.returncode:
        raise SystemExit(f"gaze run {root} exited with {run.returncode}")
    cpu_s = sum(os.times()[2:4]) - sum(before[2:4])
    return Cost(time.perf_counter() - began, cpu_s, peak / 1e6)
