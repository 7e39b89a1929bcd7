"""Does the recorder keep every sample of a 1,200 Hz tracker while its window is busy?

    python -m benchmarks.recorder_load [SECONDS]

The real recorder and window run on the fake Tobii SDK, whose buffer holds half a second. Every
frame is followed by 100 ms of pure Python, and a question is answered every two seconds.
"""

import argparse
import os
import sys
import tempfile
import threading
import time
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import psutil

from gaze_platform.recorder import launch
from gaze_platform.recorder.screens import Trial
from gaze_platform.recorder.stage import Press, Stage
from gaze_platform.recorder.window import open_window
from tests.support import fake_tobii
from tests.support.desktop import desktop
from tests.support.recording_study import events_of, gaze_of, make_study, trials_of

RATE_HZ = 1200
BUSY_S = 0.1
TRIAL_S = 2.0
#: The fake's eyes do not follow the dots.
LAX = "[checks]\nmax_accuracy_px = 2000"
KEY = "load/block1"


def now_s() -> float:
    return fake_tobii.system_time_us() / 1e6


class Load:
    """Keeps the window busy, plays the subject, and watches the disk and the memory."""

    def __init__(self, root: Path, seconds: float) -> None:
        self._gaze, self._seconds = root / "recordings" / f"{KEY}.gaze.csv", seconds
        self.delay_s = 0.0
        self.memory_mb: list[float] = []

    def open_window(self, stage: Stage, *others: object) -> object:
        window = open_window(stage, *others)
        from kivy.clock import Clock

        Clock.schedule_interval(lambda _: self._spin(stage), 0)
        threading.Thread(target=self._play, args=(stage,), daemon=True).start()
        return window

    def _spin(self, stage: Stage) -> None:
        end = time.perf_counter() + BUSY_S * stage.recording
        while time.perf_counter() < end:
            sum(range(100))

    def _play(self, stage: Stage) -> None:
        while not isinstance(stage.screen, Trial):
            stage.pressed(Press("space", "", now_s()))
            time.sleep(0.2)
        answered_s = began_s = now_s()
        while now_s() < began_s + self._seconds:
            time.sleep(0.05)
            self.delay_s = max(self.delay_s, now_s() - (self._newest_saved_s() or began_s))
            if now_s() > answered_s + TRIAL_S:
                answered_s = now_s()
                key = "enter" if isinstance(stage.screen, Trial) else "space"
                stage.pressed(Press(key, "yes", answered_s))
                self.memory_mb.append(psutil.Process().memory_info().rss / 1e6)
        stage.closed.set()

    def _newest_saved_s(self) -> float | None:
        with self._gaze.open("rb") as file:
            file.seek(max(0, self._gaze.stat().st_size - 1000))
            whole = file.read().split(b"\n")[1:-1]
        return float(whole[-1].split(b",")[0]) if whole else None


def record(seconds: float) -> dict[str, str]:
    """One sitting, and its figures."""
    with tempfile.TemporaryDirectory() as folder:
        sys.path.insert(0, str(fake_tobii.install(Path(folder), rate_hz=RATE_HZ, buffer_s=0.5)))
        questions = round(seconds / TRIAL_S) + 5
        root = make_study(Path(folder), questions, LAX, session_questions=questions, target_s=0.5)
        load = Load(root, seconds)
        with patch.object(launch, "open_window", load.open_window):
            launch.launch(root, "load", "tobii")
        saved, trials = gaze_of(root, KEY).device_time_us.tolist(), trials_of(root, KEY)
        reasons = [event["reason"] for event in events_of(root, KEY) if "reason" in event]
    numbers = {round((stamp - saved[0]) * RATE_HZ / 1e6) for stamp in saved}
    taken = max(numbers) + 1
    settled = load.memory_mb[len(load.memory_mb) // 10]
    return {
        "seconds": f"{(saved[-1] - saved[0]) / 1e6:.0f}",
        "samples taken": f"{taken:,}",
        "lost": f"{taken - len(numbers):,}",
        "written twice": f"{len(saved) - len(numbers):,}",
        "whole trials": f"{len(trials)}",
        "paused trials": f"{len(reasons) - reasons.count('closed')}",
        "longest wait for the disk, s": f"{load.delay_s:.2f}",
        "growth of memory, MB": f"{load.memory_mb[-1] - settled:.0f}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("seconds", type=float, nargs="?", default=300)
    seconds = max(parser.parse_args().seconds, 2 * TRIAL_S)
    with ExitStack() as stack:
        if sys.platform == "linux":
            os.environ.pop("WAYLAND_DISPLAY", None)
            os.environ["DISPLAY"] = stack.enter_context(desktop(1920, 1080))
        figures = record(seconds)
    print(f"Simulated gaze at {RATE_HZ:,} Hz, beside a busy window")
    for name, value in figures.items():
        print(f"{name:30}{value:>10}")
    if {figures["lost"], figures["written twice"], figures["paused trials"]} != {"0"}:
        sys.exit("The recorder did not keep up.")
    if float(figures["longest wait for the disk, s"]) > 1:
        sys.exit("No sample was lost, but some took over a second to reach the disk.")


if __name__ == "__main__":
    main()
