"""Twenty models that give maps: on 300 questions, on 3,000, and after one of them has changed."""

import tempfile
from pathlib import Path

from benchmarks.releases import OURS, gaze_run
from benchmarks.simulated_study import make_study, write_maps

MODELS = 20


def main() -> None:
    print("questions  seconds  ratio      MB  ratio  one model changed  share")
    base = None
    for questions in (300, 3000):
        with tempfile.TemporaryDirectory() as scratch:
            make_study(root := Path(scratch, "study"), questions=questions, map_models=MODELS)
            cost = gaze_run(OURS, root)
            write_maps(root, "maps0", seed=MODELS)
            changed_s, base = gaze_run(OURS, root).seconds, base or cost
        print(
            f"{questions:9} {cost.seconds:8.1f} {cost.seconds / base.seconds:6.2f} "
            f"{cost.megabytes:7.0f} {cost.megabytes / base.megabytes:6.2f} "
            f"{changed_s:18.1f} {changed_s / cost.seconds:6.2f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
