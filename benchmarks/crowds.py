"""``gaze run`` from nothing, against release 2: on a crowd, and on sessions that start alike.

python -m benchmarks.crowds [--only-ours]

Release 2 needs over 3 GB for the crowd.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

from benchmarks.releases import OURS, gaze_run, releases
from benchmarks.simulated_study import TRIALS, make_study

#: Each row of the table: its name, its subjects, and whether all sessions start on one spot. The
#: second of each pair is compared with the first.
PAIRS = (
    (("200 subjects", 200, False), ("2,000 subjects", 2000, False)),
    (("180 sessions", 180, False), ("180 on one spot", 180, True)),
)


def make_crowd(root: Path, subjects: int, resting: bool) -> None:
    """Each subject has one session of the same 50 questions, at 30 Hz, as with a webcam."""
    make_study(root, subjects, TRIALS)
    for path in root.glob("recordings/*/*.gaze.csv"):
        header, *rows = path.read_text(encoding="utf-8").splitlines()
        rows = rows[::3]
        if resting:
            rows[:20] = [f"{row.partition(',')[0]},960,440" for row in rows[:20]]
        path.write_text("\n".join([header, *rows, ""]), encoding="utf-8")


def measure(source: Path, root: Path) -> list[float]:
    """Seconds, CPU seconds, and the megabytes of memory and of all that the run wrote."""
    before = set(root.rglob("*"))
    cost = gaze_run(source, root)
    return [*cost, sum(path.stat().st_size for path in set(root.rglob("*")) - before) / 1e6]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only-ours", action="store_true", help="leave out release 2")
    with tempfile.TemporaryDirectory() as scratch:
        sources = {"now": OURS} if parser.parse_args().only_ours else releases(Path(scratch))
        root = Path(scratch, "study")
        print(f"{'':27}", *(f"{n:>10}" for n in ("seconds", "CPU s", "memory MB", "disk MB")))
        for pair in PAIRS:
            for release, source in sources.items():
                rows = {}
                for name, subjects, resting in pair:
                    make_crowd(root, subjects, resting)
                    rows[name] = measure(source, root)
                    shutil.rmtree(root)
                rows["ratio"] = [b / a for a, b in zip(*rows.values(), strict=True)]
                for name, row in rows.items():
                    print(f"{release:10} {name:16}", *(f"{x:10.1f}" for x in row), flush=True)


if __name__ == "__main__":
    main()
