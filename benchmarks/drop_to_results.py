"""With ``gaze ui`` open on a study of the thesis's size: from dropping a session to new results."""

import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.simulated_study import make_study
from benchmarks.whole_run import gaze_run

_WATCHED = ("precision.csv", "quality.html", "verdict.csv", "report.html")
_DROPS = 3
_PATIENCE_S = 300


def _drop(root: Path, aside: Path, name: str) -> dict[str, float]:
    """Copy a session in, and time how long each result takes to be written again."""

    def stamps() -> dict[str, int]:
        return {file: (root / "results" / file).stat().st_mtime_ns for file in _WATCHED}

    before, waited, began = stamps(), {}, time.perf_counter()
    for path in aside.glob(f"{name}.*"):
        shutil.copy(path, root / "recordings" / "p3")
    while len(waited) < len(_WATCHED):
        time.sleep(0.1)
        elapsed = time.perf_counter() - began
        if elapsed > _PATIENCE_S:
            raise SystemExit(f"No results after {_PATIENCE_S} s; see {root / '.dagster/ui.log'}")
        waited = {file: elapsed for file, now in stamps().items() if now != before[file]} | waited
    return waited


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, socket.socket() as free:
        root, aside = Path(scratch, "study"), Path(scratch)
        make_study(root)
        names = [f"block{block}" for block in range(7 - _DROPS, 7)]
        for path in [p for name in names for p in root.glob(f"recordings/p3/{name}.*")]:
            shutil.move(path, aside)
        by_hand = gaze_run(root)[0]
        free.bind(("127.0.0.1", 0))
        port = str(free.getsockname()[1])
        free.close()
        command = [sys.executable, "-m", "gaze_platform", "ui", str(root), "--port", port]
        with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as ui:
            try:
                assert ui.stdout and any("http://" in line for line in ui.stdout)
                print(f"gaze run from nothing takes {by_hand:.1f} s. Seconds after the drop:")
                print("session", *(f"{file:>14}" for file in _WATCHED), " ratio to gaze run")
                for number, name in enumerate(names, 19 - _DROPS):
                    time.sleep(7)  # so that each drop meets the sensor at another moment
                    waited = _drop(root, aside, name)
                    ratio = max(waited.values()) / by_hand
                    print(
                        f"{number:7}", *(f"{waited[f]:14.1f}" for f in _WATCHED), f"{ratio:18.2f}"
                    )
            finally:
                ui.terminate()


if __name__ == "__main__":
    main()
