"""``gaze run`` from nothing, against release 2: at the thesis's size, and at ten times that."""

import tempfile
from pathlib import Path

from benchmarks.releases import gaze_run, releases
from benchmarks.simulated_study import TRIALS, make_study


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        sources = releases(Path(scratch))
        print("sessions    release  seconds  faster  cores busy      MB  with nothing changed")
        for subjects in (3, 30):
            first_s = None
            for name, source in sources.items():
                make_study(root := Path(scratch, f"{subjects} {name}"), subjects)
                cost, again = gaze_run(source, root), gaze_run(source, root)
                first_s = first_s or cost.seconds
                print(
                    f"{subjects * 300 // TRIALS:8} {name:>10} {cost.seconds:8.1f} "
                    f"{first_s / cost.seconds:7.2f} {cost.cpu_s / cost.seconds:11.2f} "
                    f"{cost.megabytes:7.0f} {again.seconds:21.2f}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
