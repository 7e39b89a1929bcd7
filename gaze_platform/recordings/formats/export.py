"""What a file holds, whichever program wrote it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TypeVar

import pandas as pd

from gaze_platform.errors import GazeError
from gaze_platform.io.notes import note
from gaze_platform.settings.method import Screen

Size = tuple[float, float]
#: Each size in pixels that a screen had, with the time from which it had it.
Screens = list[tuple[float, Size]]
T = TypeVar("T")


class BadRecording(GazeError):
    """One recording's gaze cannot be used. An import leaves it out, and takes the others."""


@contextmanager
def left_out_if_bad(faults: list[str]) -> Iterator[None]:
    """Leave this block at a ``BadRecording``, with a note, and add its message to ``faults``."""
    try:
        yield
    except BadRecording as fault:
        note(f"Left out a recording. {fault}")
        faults.append(str(fault))


def in_force(changes: Sequence[tuple[float, T]], time_s: float) -> T | None:
    """The value of the last change at or before ``time_s``."""
    return next((value for since_s, value in reversed(changes) if since_s <= time_s), None)


@dataclass(frozen=True)
class Hints:
    """What the user says about a file, through the flags of the same names."""

    columns: Mapping[str, str] = field(default_factory=dict)
    time_unit: str | None = None
    position_unit: str | None = None
    origin: str | None = None
    clock_offset: float = 0


class Picture(NamedTuple):
    """Where a picture was drawn, in pixels from the screen's top left."""

    left: float
    top: float
    width: float
    height: float


def fitted(size: Size, screen: Size) -> Picture:
    """A picture that is centred on a screen, and as large as fits."""
    scale = min(screen[0] / size[0], screen[1] / size[1])
    width, height = size[0] * scale, size[1] * scale
    return Picture((screen[0] - width) / 2, (screen[1] - height) / 2, width, height)


class Message(NamedTuple):
    """What an experiment logged among the samples."""

    time_s: float
    text: str


class Validation(NamedTuple):
    """The tracker's errors from a time on, by their names in ``Calibration``; none if not known."""

    time_s: float
    figures: dict[str, float]


@dataclass(frozen=True)
class Showing:
    """A stimulus on the screen. A stimulus table may call it by any of its ``names``.

    ``doubt`` is set if its times cannot be trusted. It is the error to give if it is used as a
    trial.
    """

    start_s: float
    end_s: float
    names: tuple[str, ...]
    picture: Picture | None = None
    question_id: str = ""
    doubt: str = ""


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
    screens: Screens = field(default_factory=list)
    screen: Screen | None = None
    validations: list[Validation] = field(default_factory=list)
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
    #: Whether the experiment's script chose the origin, so that ``origin`` is only the usual one.
    origin_assumed: bool = False
    other_clocks: tuple[str, ...] = ()
    cut_rows: int = 0
    #: Events, mouse rows and the like.
    other_rows: int = 0


@dataclass(frozen=True)
class Scanpaths:
    """A public data set: fixations on images, with no clock.

    ``trials`` has ``subject`` and ``question_id``; it may have ``answer`` and columns of its own,
    as text. ``fixations`` has ``trial`` (a row of ``trials``), ``x``, ``y`` and ``duration_ms``,
    and may have ``onset_ms``, the time since the picture appeared.
    ``questions`` has ``question_id``, and may have the other columns of a questions table.
    Positions are on the image, or else on a screen of ``screen_px`` pixels.
    """

    path: Path
    format: str
    trials: pd.DataFrame
    fixations: pd.DataFrame
    questions: pd.DataFrame
    #: What its sessions are called. The default is the file's name.
    name: str = ""
    #: By image id: each picture's file, or a function that gives it as PNG.
    pictures: Mapping[str, Path | Callable[[], bytes]] = field(default_factory=dict)
    citation: str = ""
    #: Its labelled areas, as a table of ``AREAS``.
    areas: pd.DataFrame = field(default_factory=pd.DataFrame)
    #: Further columns by which the results should be split, for ``[groups]``.
    groups: tuple[str, ...] = ()
    position_unit: str = "px"
    screen_px: Size | None = None
    screen: Screen | None = None
    #: From the sizes of a picture and of the screen, where the picture was drawn.
    place: Callable[[Size, Size], Picture] = fitted
    cut_rows: int = 0
    notes: tuple[str, ...] = ()

    @property
    def free_viewing(self) -> bool:
        """Whether it names only pictures, and nothing that was asked about them."""
        ids = self.questions.question_id
        asked = self.questions.reindex(columns=["question"], fill_value="").question != ""
        return bool((self.questions.get("image_id", ids) == ids).all() and not asked.any())
