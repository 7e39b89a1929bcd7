"""A tracker in a process of its own.

An SDK's thread needs Python's interpreter lock for each sample, and its buffer overflows if a busy
window keeps that lock too long. Here it has the lock to itself, and a crash or a deadlock in its
native code takes no session down.
"""

import multiprocessing
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from gaze_platform.recorder.screens import Point
from gaze_platform.recorder.trackers import Listener, Tracker, TrackerError

#: One end of a pipe. Its class differs between systems.
_Pipe = Any
_FETCH_S = 0.01
#: Far longer than a search for trackers or a calibration point takes.
_PATIENCE_S = 60.0
_EXIT_S = 5.0
_GONE = "its driver has crashed or does not respond"


class IsolatedTracker:
    """A proxy for the tracker that ``connect`` returns in another process. ``connect`` is pickled.

    ``stop`` ends that process, so the next ``start`` connects afresh.
    """

    def __init__(self, connect: Callable[[], Tracker]) -> None:
        self._connect = connect
        self._fetcher: threading.Thread | None = None
        self._open()

    def now_s(self) -> float:
        return time.perf_counter() + self._offset_s

    def start(self, listener: Listener) -> None:
        if self._calls.closed:
            self._open()
        self._ask("start")
        self._fetcher = threading.Thread(target=self._fetch, args=(listener,), daemon=True)
        self._fetcher.start()

    def stop(self) -> None:
        self._calls.close()
        self._process.join(_EXIT_S)
        self._process.kill()
        if self._fetcher:
            self._fetcher.join()
        self._news.close()

    def guide(self, wanted: bool) -> None:
        self._ask("guide", wanted)

    def calibrate(self, points: Iterable[Point], look_at: Callable[[Point], None]) -> bool:
        reply = self._ask("calibrate", list(points))
        while not isinstance(reply, bool):
            look_at(reply)
            reply = self._ask("looking")
        return reply

    def _open(self) -> None:
        context = multiprocessing.get_context("spawn")
        (self._calls, calls), (self._news, news) = context.Pipe(), context.Pipe()
        with calls, news:
            arguments = (self._connect, calls, news)
            self._process = context.Process(target=_serve, args=arguments, daemon=True)
            self._process.start()
        try:
            self.source, self.details, self.can_calibrate, self._offset_s = self._ask("connect")
        except TrackerError:
            self.stop()
            raise

    def _ask(self, *request: object) -> Any:
        """Send a method's name and its arguments, and wait for the reply."""
        try:
            self._calls.send(request)
            if not self._calls.poll(_PATIENCE_S):
                raise TimeoutError
            reply = self._calls.recv()
        except (EOFError, OSError) as error:
            self.stop()
            raise TrackerError(f"The tracker has stopped: {_GONE}. Check its cable.") from error
        if isinstance(reply, TrackerError):
            raise reply
        return reply

    def _fetch(self, listener: Listener) -> None:
        """Fetch all waiting samples in each round, so that a slow round leaves no backlog."""
        with suppress(EOFError, OSError):
            while True:
                self._news.send(None)
                self._offset_s, calls = self._news.recv()
                for method, *arguments in calls:
                    getattr(listener, method)(*arguments)
                time.sleep(_FETCH_S)
        listener.failed(_GONE)


class _Mailbox:
    """A listener that keeps its calls, in order and without a limit, until they are fetched."""

    def __init__(self) -> None:
        self._calls: deque[tuple[object, ...]] = deque()

    def __getattr__(self, method: str) -> Callable[..., None]:
        return lambda *arguments: self._calls.append((method, *arguments))

    def hand_over(self, tracker: Tracker, news: _Pipe) -> None:
        with suppress(EOFError, OSError):
            while True:
                news.recv()
                calls = [self._calls.popleft() for _ in range(len(self._calls))]
                news.send((_offset_s(tracker), calls))


def _offset_s(tracker: Tracker) -> float:
    """The tracker's clock minus ``perf_counter``, which all of a computer's processes share.

    The quickest of three readings is used. Each fetch measures it again, so drift cannot build up.
    """
    readings = [(time.perf_counter(), tracker.now_s(), time.perf_counter()) for _ in range(3)]
    before, now_s, after = min(readings, key=lambda reading: reading[2] - reading[0])
    return now_s - (before + after) / 2


def _serve(connect: Callable[[], Tracker], calls: _Pipe, news: _Pipe) -> None:
    """The other process. It ends when ``calls`` closes, as it does if the recorder is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl+C, the recorder closes its files first
    with suppress(EOFError, ConnectionError):
        calls.recv()
        try:
            tracker = connect()
        except TrackerError as error:
            calls.send(error)
            return
        try:
            calls.send((tracker.source, tracker.details, tracker.can_calibrate, _offset_s(tracker)))
            _obey(tracker, calls, news)
        finally:
            tracker.stop()


def _obey(tracker: Tracker, calls: _Pipe, news: _Pipe) -> None:
    def look_at(point: Point) -> None:
        calls.send(point)
        calls.recv()

    mailbox = _Mailbox()
    threading.Thread(target=mailbox.hand_over, args=(tracker, news), daemon=True).start()
    callbacks: dict[str, list[object]] = {"start": [mailbox], "guide": [], "calibrate": [look_at]}
    while True:
        method, *arguments = calls.recv()
        try:
            calls.send(getattr(tracker, method)(*arguments, *callbacks[method]))
        except TrackerError as error:
            calls.send(error)
