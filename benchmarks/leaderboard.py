"""Twenty models that give maps, against release 2: from nothing, and after one has changed."""

import argparse
import tempfile
from pathlib import Path

from benchmarks.releases import gaze_run, releases
from benchmarks.simulated_study import make_study, write_maps

MODELS = 20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--questions", type=int, default=3000)
    questions, base = parser.parse_args().questions, None
    print("  release  seconds  ratio  CPU seconds  ratio      MB  one model changed  share")
    with tempfile.TemporaryDirectory() as scratch:
        for name, source in releases(Path(scratch)).items():
            make_study(root := Path(scratch, name), questions=questions, map_models=MODELS)
            cost = gaze_run(source, root)
            write_maps(root, "maps0", seed=MODELS)
            changed_s, base = gaze_run(source, root).seconds, base or cost
            print(
                f"{name:>9} {cost.seconds:8.1f} {cost.seconds / base.seconds:6.2f} "
                f"{cost.cpu_s:12.1f} {cost.cpu_s / base.cpu_s:6.2f} {cost.megabytes:7.0f} "
                f"{changed_s:18.1f} {changed_s / cost.seconds:6.2f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
