"""Trackers for trying a study with no hardware. Neither gives a person's gaze."""

import itertools
import math
import random
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any

from gaze_platform.recorder.screens import Eyes, Point, Screen, Target, Trial
from gaze_platform.recorder.stage import Stage
from gaze_platform.recorder.trackers import Listener, Sample

_RATE_HZ = 90


class _StandIn(ABC):
    """Asks ``_position`` at the rate of a Tobii 4C, on a thread of its own."""

    def __init__(self, stage: Stage) -> None:
        self.details: dict[str, Any] = {"rate_hz": _RATE_HZ}
        self._stage = stage
        self._guiding = False
        self._stopped = threading.Event()
        self._thread: threading.Thread | None = None

    @abstractmethod
    def _position(self, time_s: float) -> Point | None: ...

    def now_s(self) -> float:
        return time.perf_counter()  # time.monotonic ticks only every 16 ms on Windows

    def start(self, listener: Listener) -> None:
        self._stopped.clear()
        self._thread = threading.Thread(target=self._run, args=(listener,), daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        if self._thread:
            self._thread.join()

    def guide(self, wanted: bool) -> None:
        self._guiding = wanted

    def calibrate(self, points: Iterable[Point], look_at: Callable[[Point], None]) -> bool:
        for point in points:
            look_at(point)
        return True

    def _run(self, listener: Listener) -> None:
        for time_s in itertools.count(self.now_s(), 1 / _RATE_HZ):
            if self._stopped.wait(max(0, time_s - self.now_s())):
                return
            position = self._position(time_s)
            eye = (*(position or (math.nan, math.nan)), int(position is not None), math.nan)
            listener.sample(Sample(time_s, math.nan, *eye, *eye))
            if self._guiding and position:
                x, y = position
                listener.positioned(Eyes((x - 0.08, y, 0.5), (x + 0.08, y, 0.5)))


class MouseTracker(_StandIn):
    """The pointer, as both eyes."""

    source = "mouse"
    can_calibrate = False

    def _position(self, time_s: float) -> Point | None:
        return self._stage.pointer


class SimulatedTracker(_StandIn):
    """Eyes that follow the targets, rest on random spots of a picture, tremble and blink."""

    source = "simulated"
    can_calibrate = True

    def __init__(self, stage: Stage) -> None:
        super().__init__(stage)
        self._random = random.Random()
        self._screen: Screen | None = None
        self._spot: Point | None = None
        self._until_s = -math.inf

    def _position(self, time_s: float) -> Point | None:
        screen = self._stage.screen
        if screen is not self._screen or time_s >= self._until_s:
            blink = screen is self._screen and self._spot and self._random.random() < 0.06
            self._screen, self._spot = screen, None if blink else self._next_spot(screen)
            self._until_s = time_s + (0.12 if blink else self._random.uniform(0.2, 0.4))
        return self._near(self._spot, 0.001) if self._spot else None

    def _next_spot(self, screen: Screen | None) -> Point:
        if isinstance(screen, Target):
            return self._near(screen.point, 0.008)
        if isinstance(screen, Trial) and screen.picture:
            box, (width, height) = screen.picture.box, self._stage.display.size
            x_px = box.left + box.width * self._random.triangular()
            y_px = box.bottom + box.height * self._random.triangular()
            return x_px / width, 1 - y_px / height
        return self._near((0.5, 0.5), 0.01 if self._guiding else 0.1)

    def _near(self, point: Point, spread: float) -> Point:
        return self._random.gauss(point[0], spread), self._random.gauss(point[1], spread)
