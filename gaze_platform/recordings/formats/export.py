"""What a file holds, whichever program wrote it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from gaze_platform.settings.method import Screen

Size = tuple[float, float]


@dataclass(frozen=True)
class Hints:
    """What the user says about a file, through the flags of the same names."""

    columns: Mapping[str, str] = field(default_factory=dict)
    time_unit: str | None = None
    position_unit: str | None = None


class Picture(NamedTuple):
    """Where a picture was drawn, in pixels from the screen's top left."""

    left: float
    top: float
    width: float
    height: float


class Message(NamedTuple):
    """What an experiment logged among the samples."""

    time_s: float
    text: str


@dataclass(frozen=True)
class Showing:
    """A stimulus on the screen. A stimulus table may call it by any of its ``names``."""

    start_s: float
    end_s: float
    names: tuple[str, ...]
    picture: Picture | None = None
    question_id: str = ""


@dataclass(frozen=True)
class Recording:
    """One sitting. ``samples`` has ``time_s``, ``x`` and ``y``, in order; fixations ``end_s`` too.

    ``restarts`` counts the places where the clock began again and its stretches were joined.
    """

    samples: pd.DataFrame
    subject: str = ""
    name: str = ""
    showings: list[Showing] = field(default_factory=list)
    messages: list[Message] = field(default_factory=list)
    screen_px: Size | None = None
    screen: Screen | None = None
    restarts: int = 0


@dataclass(frozen=True)
class Export:
    """A tracker's file. A unit or origin of ``None`` is one that the file does not give."""

    path: Path
    format: str
    recordings: list[Recording]
    clock: str
    eyes: str
    position_unit: str | None = "px"
    origin: str | None = "top-left"
    other_clocks: tuple[str, ...] = ()
    cut_rows: int = 0
    #: Events, mouse rows and the like.
    other_rows: int = 0


@dataclass(frozen=True)
class Scanpaths:
    """A public data set: fixations on images, with no clock.

    ``trials`` has ``subject``, ``question_id`` and ``answer``. ``fixations`` has ``trial`` (a row
    of ``trials``), ``x``, ``y`` and ``duration_ms``. ``questions`` has the columns of a questions
    table. Positions are on the image, unless it was fitted into a screen of ``fitted_to`` pixels.
    """

    path: Path
    format: str
    trials: pd.DataFrame
    fixations: pd.DataFrame
    questions: pd.DataFrame
    position_unit: str = "px"
    fitted_to: Size | None = None
    cut_rows: int = 0
    notes: tuple[str, ...] = ()
