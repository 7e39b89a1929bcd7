"""``<name>.session.json``: where a session came from, and on what screen."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

from gaze_platform.io.text import read_json, validated
from gaze_platform.settings.method import Screen

#: Sources that are not a person's gaze. Every report says so where they appear.
NOT_GAZE = ("simulated", "mouse")


class Calibration(BaseModel):
    """The errors measured on fresh targets; in degrees only if the screen's size was known."""

    model_config = ConfigDict(extra="allow")

    accuracy_deg: float | None = None
    precision_deg: float | None = None
    accuracy_px: float | None = None
    precision_px: float | None = None
    #: Targets at which the eyes were not seen. The errors are those of the others.
    targets_missed: int | None = None


class SessionInfo(BaseModel):
    """The keys that a run reads. The file may hold others."""

    model_config = ConfigDict(extra="allow")

    format: Literal[1] = 1
    source: str = ""
    screen: Screen | None = None
    calibration: Calibration | None = None
    #: In a bundle that lacks some trials' gaze: the whole session's mean step, for each ``drift``.
    mean_step_px: dict[str, float] = {}


def read_info(path: Path) -> SessionInfo:
    """Read and check a session's side file."""
    advice = "Correct it; or if it is of a newer format, upgrade Gaze Platform."
    return validated(SessionInfo, read_json(path), path, advice)
