"""180 sessions and 20 models, on one core and on all that there are. Linux only."""

import os
import tempfile
from pathlib import Path

from benchmarks.releases import OURS, gaze_run
from benchmarks.simulated_study import make_study


def main() -> None:
    allowed, alone_s = sorted(os.sched_getaffinity(0)), None
    print("cores  seconds  scaling      MB")
    for cores in sorted({1, len(allowed)}):
        with tempfile.TemporaryDirectory() as scratch:
            make_study(root := Path(scratch, "study"), subjects=30, map_models=20)
            os.sched_setaffinity(0, allowed[:cores])  # the command inherits it
            cost = gaze_run(OURS, root)
        alone_s = alone_s or cost.seconds
        scaling = alone_s / cost.seconds / cores
        print(f"{cores:5} {cost.seconds:8.1f} {scaling:8.0%} {cost.megabytes:7.0f}", flush=True)


if __name__ == "__main__":
    main()
