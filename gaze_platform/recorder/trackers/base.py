"""What the recorder needs of a tracker."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd

from gaze_platform.errors import GazeError
from gaze_platform.recorder.screens import Point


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


class Listener(Protocol):
    """Called on the tracker's own thread, so each method must return at once."""

    def sample(self, sample: Sample) -> None: ...

    def dropped(self) -> None:
        """Samples were thrown away before they reached us."""

    def failed(self, cause: str) -> None:
        """The stream is broken until the tracker is started again."""


class Tracker(Protocol):
    """A source of gaze with its own clock. Calls that fail raise ``TrackerError``."""

    #: The ``source`` of its sessions, and what else the side file says of it.
    source: str
    details: dict[str, Any]
    can_calibrate: bool

    def now_s(self) -> float:
        """The present, on the clock of ``Sample.time_s``."""

    def start(self, listener: Listener) -> None: ...

    def stop(self) -> None:
        """End the stream. Never fails, and may be called when it has not started."""

    def calibrate(self, points: Iterable[Point], look_at: Callable[[Point], None]) -> bool:
        """Whether a calibration took hold. ``look_at`` returns once the eyes are on a point."""


def sample_table(samples: list[Sample]) -> pd.DataFrame:
    """The samples, with ``x`` and ``y``: the mean of the eyes that were seen.

    An eye is seen if it is marked valid and has a position. Points off the display stay as they
    are, for the analysis to count.
    """
    values = np.array(samples, dtype=float).reshape(-1, len(Sample._fields))
    values[np.isinf(values)] = np.nan
    table = pd.DataFrame(values, columns=list(Sample._fields))
    for eye in ("left", "right"):
        position = [f"{eye}_x", f"{eye}_y"]
        seen = (table[f"{eye}_valid"] == 1) & table[position].notna().all(axis=1)
        table.loc[~seen, position] = np.nan
        table[f"{eye}_valid"] = seen.astype(int)
    return table.assign(
        x=table[["left_x", "right_x"]].mean(axis=1), y=table[["left_y", "right_y"]].mean(axis=1)
    )
