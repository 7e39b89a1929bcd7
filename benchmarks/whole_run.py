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

#: From the CSV files to the thesis's tables on disk: reading and writing count as maths.
_MATHS = """
import sys, time
from pathlib import Path
from gaze_platform.pipeline import cluster, gpu, ground, ledger, run, scoring, stimuli, study
import pyarrow.parquet

began = time.perf_counter()
with study.opened(Path(sys.argv[1])) as opened:
    device, here = gpu.Gpu(opened.settings.compute), cluster.Cluster(opened.root)
    run.Run(ledger.Ledger(opened), device, here).ensure("metric_tables")
print(time.perf_counter() - began)
"""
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


def _seconds(code: str, *arguments: object) -> float:
    return float(subprocess.check_output([sys.executable, "-c", code, *map(str, arguments)]))


def _maths(folder: Path) -> None:
    maths, imports = [], []
    for turn in range(3):
        make_study(folder / f"maths{turn}")
        maths.append(_seconds(_MATHS, folder / f"maths{turn}"))
        imports.append(_seconds(_IMPORTS))
    print(
        f"Files to the thesis's tables: {min(maths):.2f} s. Importing Dagster and pandas: "
        f"{min(imports):.2f} s. Ratio {min(maths) / min(imports):.2f} (best of three)."
    )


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
