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
    origin: str | None = None
    stimuli: Path | None = None
    trials: Path | None = None
    between: tuple[str, str] | None = None
    images: Path | None = None


@dataclass(frozen=True)
class NewSession:
    """A session's tables, with the columns of its files. ``name`` ends its key."""

    origin: Path
    source: str
    subject: str
    name: str
    trials: pd.DataFrame
    samples: pd.DataFrame
    screen: Screen | None = None
