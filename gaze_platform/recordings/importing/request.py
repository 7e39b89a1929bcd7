"""What the user asks of an import, and the sessions that are made of it."""

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from gaze_platform.recordings.formats.export import Hints, Size
from gaze_platform.settings.method import Screen


@dataclass(frozen=True)
class Request:
    """The flags of ``gaze import``."""

    hints: Hints = field(default_factory=Hints)
    subject: str | None = None
    screen: Size | None = None
    stimuli: Path | None = None
    trials: Path | None = None
    between: tuple[str, str] | None = None
    images: Path | None = None
    replace: bool = False


@dataclass(frozen=True)
class NewSession:
    """A session's tables, with the columns of its files.

    ``name`` ends its key. One without a name gets a number, since a file that holds one person's
    gaze is often named after them. ``part`` says which of the file's recordings it is.
    ``unusable`` says why the tracker's validation rules out trials of it, if it does.
    """

    origin: Path
    source: str
    subject: str
    part: int
    trials: pd.DataFrame
    samples: pd.DataFrame
    name: str = ""
    screen: Screen | None = None
    calibration: dict[str, float] = field(default_factory=dict)
    unusable: str = ""
