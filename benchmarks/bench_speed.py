"""The time of gaze bench with one small network, and of the Scorer against evaluate.

python -m benchmarks.bench_speed

Run "gaze bench facebook/dinov2-small" once before, so that the data and the weights are at hand.
"""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image

import gaze_platform as gp
from benchmarks.releases import OURS, gaze

MODEL, LIMIT_S, SHARE = "facebook/dinov2-small", 180, 0.1


def timed(work: Callable[[], object]) -> tuple[float, float]:
    """Its seconds, and the CPU seconds of this process and its children."""
    began, cpu = time.perf_counter(), sum(os.times()[:4])
    work()
    return time.perf_counter() - began, sum(os.times()[:4]) - cpu


def scorer(study: Path) -> bool:
    """One checkpoint's maps of osie-100. Both sides have the gaze in memory."""
    score = gp.Scorer(study)
    fixations, rows = gp.read_fixations(study), score.questions.itertuples()
    regions = gp.grid_regions(fixations, 8, 6)
    maps = {r.question_id: np.array(Image.open(r.picture).convert("L").reduce(20)) for r in rows}
    warnings.simplefilter("ignore", UserWarning)
    found = {}

    def ours() -> None:
        found["ours"] = score(maps).bits

    def whole() -> None:
        bits = gp.evaluate(fixations, regions, {"m": maps}, images=study / "images")["bits"]
        found["whole"] = bits.query("model == 'm' and group == 'all'").set_index("beyond").bits

    costs = np.array([[timed(ours), timed(whole)] for _ in range(3)])
    (ours_s, ours_cpu), (whole_s, whole_cpu) = np.median(costs, axis=0)
    gap = (found["ours"] - found["whole"]).abs().max(skipna=False)
    print(
        f"Scorer {ours_s:.2f} s ({ours_cpu:.2f} of CPU), evaluate {whole_s:.2f} s ({whole_cpu:.2f} "
        f"of CPU): {ours_cpu / whole_cpu:.3f} of its CPU time. The bits differ by {gap:.0e}."
    )
    return ours_cpu <= SHARE * whole_cpu and gap < 1e-9


def bench(out: Path) -> bool:
    """All three sets, into an empty folder."""
    run = gaze(OURS, "bench", MODEL, "--out", out, stdout=subprocess.DEVNULL)
    seconds, cpu_s = timed(run.wait)
    if run.returncode:
        sys.exit(f"gaze bench exited with {run.returncode}")
    print(f"gaze bench {MODEL}: {seconds:.0f} s ({cpu_s:.0f} of CPU)", flush=True)
    return seconds < LIMIT_S


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        met = [bench(Path(folder)), scorer(Path(folder, "osie-100"))]
    sys.exit(not all(met))
