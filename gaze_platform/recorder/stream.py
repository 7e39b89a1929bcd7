"""Receiving samples from a tracker's thread, and noticing when they stop."""

import math
import queue
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from gaze_platform.recorder.screens import Eyes
from gaze_platform.recorder.trackers import Sample, Tracker, TrackerError

#: Trackers send samples through blinks too, so this long without one is a fault.
SILENCE_S = 1.0
_ADVICE = "Check its cable and its licence."


class Stream:
    """A tracker's listener. While it is open, samples flow to whoever is ``collecting``."""

    def __init__(self, tracker: Tracker) -> None:
        self.tracker = tracker
        #: The stamps of the newest sample, and of the newest that saw an eye.
        self.latest_s = self.eyes_seen_s = -math.inf
        #: How often samples have gone missing.
        self.gaps = 0
        self._failure = ""
        self._queue: queue.SimpleQueue[Sample] | None = None
        self._trace: tuple[list[tuple[float, float, float]], float] = ([], -math.inf)
        self._eyes = (Eyes(), -math.inf)

    @contextmanager
    def flowing(self) -> Iterator[None]:
        try:
            self.tracker.start(self)
            yield
        finally:
            self.tracker.stop()

    @contextmanager
    def collecting(self) -> Iterator["queue.SimpleQueue[Sample]"]:
        """A queue, without a limit, of every sample that arrives meanwhile."""
        self._queue = queue.SimpleQueue()
        try:
            yield self._queue
        finally:
            self._queue = None

    def trace(self, seconds: float) -> list[tuple[float, float, float]]:
        """A list to which each new sample is added, for ``seconds`` or until the next call."""
        self._trace = ([], self.tracker.now_s() + seconds)
        return self._trace[0]

    @contextmanager
    def guiding(self) -> Iterator[None]:
        """Follow the eyes' place meanwhile. A tracker that cannot tell it can still record."""
        with suppress(TrackerError):
            self.tracker.guide(True)
        try:
            yield
        finally:
            with suppress(TrackerError):
                self.tracker.guide(False)

    def eyes_now(self) -> Eyes:
        eyes, heard_s = self._eyes
        return eyes if self.latest_s - SILENCE_S < heard_s and not self.trouble() else Eyes()

    def restart(self) -> None:
        """Subscribe anew, since gaze may not resume by itself after a lost connection."""
        self.tracker.stop()
        self._failure, self.latest_s = "", -math.inf
        try:
            self.tracker.start(self)
        except TrackerError as error:
            self._failure = str(error)

    def trouble(self) -> str:
        """Why no trial can run now, or nothing."""
        if not self._failure and self.tracker.now_s() - self.latest_s <= SILENCE_S:
            return ""
        return self._failure or f"The tracker is sending no gaze. {_ADVICE}"

    def sample(self, sample: Sample) -> None:
        if (collected := self._queue) is not None:
            collected.put(sample)
        if SILENCE_S < sample.time_s - self.latest_s < math.inf:
            self.dropped()
        if point := sample.points()[0]:
            self.eyes_seen_s = sample.time_s
        trace, until_s = self._trace
        if sample.time_s <= until_s:
            trace.append((sample.time_s, *(point or (math.nan, math.nan))))
        self.latest_s = sample.time_s

    def positioned(self, eyes: Eyes) -> None:
        self._eyes = eyes, self.latest_s

    def dropped(self) -> None:
        self.gaps += 1

    def failed(self, cause: str) -> None:
        self._failure = f"The tracker has stopped ({cause}). {_ADVICE}"


def drain(samples: "queue.SimpleQueue[Sample]") -> list[Sample]:
    """Take what the queue holds now."""
    return [samples.get() for _ in range(samples.qsize())]
