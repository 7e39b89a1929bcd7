"""``<name>.session.json``: the source, screen and calibration; when that is unusable."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

from gaze_platform.io.text import read_json, validated
from gaze_platform.settings.checks import Checks
from gaze_platform.settings.method import Screen

#: Sources that are not a person's gaze. Every report says so where they appear.
NOT_GAZE = ("simulated", "mouse")
#: The source and the subject of published maps. Their rows are weighted points, not fixations.
POOLED = "pooled"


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


def unusable_error(checks: Checks, in_degrees: bool) -> float:
    """A multiple of the accuracy at which the check warns, in degrees or in pixels."""
    warning = checks.max_accuracy_deg if in_degrees else checks.max_accuracy_px
    return checks.unusable_accuracy_factor * warning


def unusable_calibration(calibration: Calibration | None, checks: Checks) -> str:
    """Why gaze under this calibration cannot be used, or nothing. Degrees count where known."""
    if calibration is None:
        return ""
    in_degrees = calibration.accuracy_deg is not None
    error = calibration.accuracy_deg if in_degrees else calibration.accuracy_px
    limit, unit = unusable_error(checks, in_degrees), "°" if in_degrees else " px"
    if error is not None and error > limit:
        return f"the calibration was {round(error, 2):g}{unit} off, and {limit:g}{unit} is allowed"
    return ""
