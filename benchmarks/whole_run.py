"""``gaze run`` at the thesis's size and at ten times that; with --huge, at a hundred times."""

import argparse
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.simulated_study import TRIALS, make_study

_IMPORTS = (
    "import time; t = time.perf_counter(); import dagster, pandas; print(time.perf_counter() - t)"
)


def gaze_run(root: Path) -> tuple[float, float]:
    """The seconds and the peak megabytes of the real command."""
    command = [sys.executable, "-m", "gaze_platform", "run", str(root)]
    began, peak = time.perf_counter(), 0
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(p.memory_info().rss for p in (process, *process.children())))
            time.sleep(0.03)
    if process.returncode:
        raise SystemExit(f"gaze run {root} exited with {process.returncode}")
    return time.perf_counter() - began, peak / 1e6


def _printed(*arguments: object) -> list[float]:
    return list(map(float, subprocess.check_output([sys.executable, *map(str, arguments)]).split()))


def _maths(folder: Path) -> None:
    turns = []
    for turn in range(3):
        make_study(root := folder / f"maths{turn}")
        turns.append(_printed("-c", _IMPORTS) + _printed("-m", "benchmarks.maths", root))
    imports, with_files, maths = map(min, zip(*turns, strict=True))
    print(f"Importing Dagster and pandas: {imports:.2f} s (each is the best of three)")
    for name, seconds in (("The maths", maths), ("With reading and writing files", with_files)):
        print(f"{name}: {seconds:.2f} s, ratio {seconds / imports:.2f}")


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--huge", action="store_true", help="also run 1,800 sessions")
    shapes = [(3, 300), (30, 300), (3, 3000)] + [(30, 3000)] * parser.parse_args(arguments).huge
    with tempfile.TemporaryDirectory() as scratch:
        _maths(Path(scratch))
        print("sessions subjects questions  seconds  ratio      MB  ratio  unchanged  ratio")
        base = None
        for subjects, questions in shapes:
            root = Path(scratch, f"{subjects}x{questions}")
            make_study(root, subjects, questions)
            seconds, megabytes = gaze_run(root)
            again = gaze_run(root)[0]
            base = base or (seconds, megabytes)
            print(
                f"{subjects * questions // TRIALS:8} {subjects:8} {questions:9} {seconds:8.1f} "
                f"{seconds / base[0]:6.2f} {megabytes:7.0f} {megabytes / base[1]:6.2f} "
                f"{again:10.2f} {again / seconds:6.3f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
