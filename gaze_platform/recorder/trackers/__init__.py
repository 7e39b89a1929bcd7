"""Sources of gaze, and what the recorder needs of each."""

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Protocol

from gaze_platform.errors import GazeError
from gaze_platform.recorder.screens import Eyes, Point


class TrackerError(GazeError):
    """The tracker refused a call or cannot be reached."""


class Sample(NamedTuple):
    """One reading. Positions are shares of the display from its top left; NaN is unknown."""

    time_s: float
    device_time_us: float
    left_x: float
    left_y: float
    left_valid: int
    left_pupil_mm: float
    right_x: float
    right_y: float
    right_valid: int
    right_pupil_mm: float

    def points(self) -> tuple[Point | None, Point | None, Point | None]:
        """The gaze, the left eye's point and the right's; each None if it was not seen.

        The gaze is the mean of the eyes that were seen. Points off the display stay as they are,
        for the analysis to count.
        """
        left = _seen(self.left_x, self.left_y, self.left_valid)
        right = _seen(self.right_x, self.right_y, self.right_valid)
        if left and right:
            return ((left[0] + right[0]) / 2, (left[1] + right[1]) / 2), left, right
        return left or right, left, right


def _seen(x: float, y: float, valid: int) -> Point | None:
    return (x, y) if valid == 1 and math.isfinite(x + y) else None


class Listener(Protocol):
    """Called on the tracker's own thread, so each method must return at once."""

    def sample(self, sample: Sample) -> None: ...

    def positioned(self, eyes: Eyes) -> None:
        """The eyes' place in the tracker's box, while that is asked for."""

    def dropped(self) -> None:
        """Samples were thrown away before they reached us."""

    def failed(self, cause: str) -> None:
        """The stream is broken until the tracker is started again."""


class Tracker(Protocol):
    """A source of gaze with its own clock. Calls that fail raise ``TrackerError``."""

    #: The ``source`` of its sessions, and what else ``.session.json`` says about it.
    source: str
    details: dict[str, Any]
    can_calibrate: bool

    def now_s(self) -> float:
        """The present, on the clock of ``Sample.time_s``."""

    def start(self, listener: Listener) -> None: ...

    def stop(self) -> None:
        """End the stream. Never fails, and may be called when it has not started."""

    def guide(self, wanted: bool) -> None:
        """Start or stop telling the listener where the eyes are in the tracker's box."""

    def calibrate(self, points: Iterable[Point], look_at: Callable[[Point], None]) -> bool:
        """Calibrate, and say if it worked. ``look_at`` returns once the eyes are on a point."""
