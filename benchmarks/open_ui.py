"""With ``gaze ui`` open, against release 2: its cost while idle, and its delay after a session."""

import argparse
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from statistics import median
from urllib.request import urlopen

import psutil

from benchmarks.releases import gaze, gaze_run, releases
from benchmarks.simulated_study import make_study

_WATCHED = ("quality.html", "report.html")
_DROPPED = ("block4", "block5", "block6")
#: After the start and after each run, so that each drop meets a UI that is at rest.
_REST_S = 17
_IDLE_S, _PATIENCE_S = 60, 300


@contextmanager
def serving(source: Path, root: Path) -> Iterator[tuple[psutil.Process, str]]:
    """The UI's process, and the address of its quality page."""
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    with gaze(source, "ui", root, "--port", port, stdout=subprocess.PIPE, encoding="utf-8") as ui:
        try:
            assert any("http://" in line for line in ui.stdout)
            yield ui, f"http://127.0.0.1:{port}/results/quality.html"
        finally:
            ui.terminate()


def cpu_s(ui: psutil.Process) -> float:
    """Of it and all its processes, those that have ended too."""
    total = 0.0
    for process in (ui, *ui.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


def idle(studies: dict[Path, Path]) -> list[float]:
    """The CPU seconds of each in the same minute. ``studies`` are by the source that runs them."""
    with ExitStack() as stack:
        uis = [stack.enter_context(serving(*pair))[0] for pair in studies.items()]
        time.sleep(_REST_S)
        before = list(map(cpu_s, uis))
        time.sleep(_IDLE_S)
        return [cpu_s(ui) - start for ui, start in zip(uis, before, strict=True)]


def drop(root: Path, page: str, files: list[Path]) -> list[float]:
    """Copy a session in, and time until the served quality page lists it, and until the report."""

    def stamps() -> dict[str, int]:
        with urlopen(page) as served:
            listed = f"p3/{files[0].name.partition('.')[0]}" in served.read().decode()
        written = (root / "results" / "report.html").stat().st_mtime_ns
        return dict(zip(_WATCHED, (listed, written), strict=True))

    before, waited, began = stamps(), {}, time.perf_counter()
    for path in files:
        shutil.copy(path, root / "recordings" / "p3")
    while len(waited) < len(_WATCHED):
        time.sleep(0.1)
        if (elapsed := time.perf_counter() - began) > _PATIENCE_S:
            raise SystemExit(f"No results after {_PATIENCE_S} s; see {root / '.dagster/ui.log'}")
        waited = {name: elapsed for name, now in stamps().items() if now != before[name]} | waited
    return [waited[name] for name in _WATCHED]


def drops(source: Path, root: Path, aside: Path) -> list[float]:
    """The median seconds to each page, over the last three sessions of the thesis's study."""
    found = []
    with serving(source, root) as (_, page):
        for number, name in enumerate(_DROPPED):
            time.sleep(_REST_S + 1.7 * number)  # each meets the sensor at another moment
            found.append(drop(root, page, list(aside.glob(f"{name}.*"))))
            print(f"  {root.name}, {name}:", *(f"{s:.1f} s" for s in found[-1]), flush=True)
    return [median(column) for column in zip(*found, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true", help="leave out the study of 180 sessions")
    sizes = (3,) if parser.parse_args().small else (3, 30)
    rows: dict[str, list[float]] = {}
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        sources = releases(scratch)
        for subjects in sizes:
            studies = {source: scratch / f"{key}, {subjects}" for key, source in sources.items()}
            for source, root in studies.items():
                make_study(root, subjects)
                for session in _DROPPED if subjects == 3 else ():
                    for path in root.glob(f"recordings/p3/{session}.*"):
                        path.replace(scratch / path.name)
                gaze_run(source, root)
            if subjects == 3:
                waits = zip(*(drops(*pair, scratch) for pair in studies.items()), strict=True)
                rows |= {f"Seconds to {p}": list(w) for p, w in zip(_WATCHED, waits, strict=True)}
            rows[f"CPU seconds in an idle minute, {subjects * 6} sessions"] = idle(studies)
    print(f"{'':45} release 2    now  ratio")
    for what, (then, now) in rows.items():
        print(f"{what:45} {then:9.1f} {now:6.1f} {now / then:6.2f}")


if __name__ == "__main__":
    main()
