"""The calibration error above which gaze is unusable, for both the recorder and the scoring."""

from gaze_platform.recordings.info import Calibration
from gaze_platform.settings.checks import Checks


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
