"""Every speed benchmark in turn, each in a process of its own: ``make benchmarks``."""

import subprocess
import sys

NAMES = (
    "gaze_speed",
    "pixel_scores",
    "whole_run",
    "crowds",
    "cores",
    "open_ui",
    "leaderboard",
    "bits_speed",
    "bench_speed",
    "hub_speed",
    "mcan_inference",
    "recorder_load",
)

if __name__ == "__main__":
    failed = []
    for name in sys.argv[1:] or NAMES:
        print(f"\n== {name}", flush=True)
        if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode:
            failed.append(name)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
