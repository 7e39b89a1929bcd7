"""The display: whether it is the tracker's, where a picture goes, and distances on it."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gaze_platform.errors import GazeError
from gaze_platform.recorder.screens import Box, Display, Size, fit
from gaze_platform.settings import Settings
from gaze_platform.settings.method import Screen

Points = NDArray[np.float64]

#: The bottom and height of the pictures' place, in shares of the window's height.
_OVER_QUESTION, _ALONE = (0.26, 0.71), (0.08, 0.88)
#: 16:10 and 3:2, the closest of the common shapes, differ by 7%.
_SHAPE_SLACK, _SIZE_SLACK = 0.05, 0.1
#: A camera's notch takes about 4% of the height.
_DEEPEST_NOTCH = 0.07


def monitor_fault(display: Display, tracker: dict[str, Any], settings: Settings) -> str:
    """Why gaze on this monitor would be wrong, or nothing. ``tracker`` has a tracker's details."""
    choose = "Choose the tracker's monitor with recorder.monitor in study.toml"
    if display.number != settings.recorder.monitor:
        return (
            f"The window is on {display}, not on monitor {settings.recorder.monitor}. {choose}, "
            "or connect it."
        )
    width_cm, height_cm = (
        tracker.get(f"display_{side}_mm", 0) / 10 for side in ("width", "height")
    )
    if not width_cm * height_cm:  # a tryout may use any screen
        return ""
    area = f"The tracker is set up for a display of {width_cm:.1f} x {height_cm:.1f} cm"
    shape = display.size[0] / display.size[1]
    if _differ(shape, width_cm / height_cm, _SHAPE_SLACK):
        return (
            f"{area}, but {display} has another shape. {choose}, give it its native resolution, "
            "or set the display up again in Tobii's own program."
        )
    if (screen := settings.screen) and (
        _differ(shape, screen.width_cm / screen.height_cm, _SHAPE_SLACK)
        or _differ(width_cm, screen.width_cm, _SIZE_SLACK)
    ):
        return (
            f"{area}, but [screen] in study.toml says {screen.width_cm:g} x {screen.height_cm:g} "
            "cm. Measure the lit area, and correct whichever is wrong."
        )
    return ""


def window_fault(display: Display) -> str:
    """Why the window's place on its monitor is not known, or nothing."""
    (width, height), window = display.size, display.window
    if window[0] == width and 0 <= height - window[1] <= _DEEPEST_NOTCH * height:
        return ""
    return f"The window ({window[0]} x {window[1]}) does not fill {display}. Make it full screen."


def _differ(one: float, other: float, slack: float) -> bool:
    return abs(math.log(one / other)) > math.log1p(slack)


def picture_box(path: Path, size: Size, display: Display, settings: Settings) -> Box:
    """Where a picture of ``size`` is drawn. Raises if its set size does not fit."""
    (width, height), recorder = display.window, settings.recorder
    shares = _OVER_QUESTION if recorder.layout == "together" else _ALONE
    bottom, band = (round(share * height) for share in shares)
    margin, wanted = round(0.04 * width), recorder.picture_size
    room = Box(margin, bottom, width - 2 * margin, band)
    if wanted == "fit":
        return fit(size, room)
    longer_px = max(size) if wanted == "original" else _pixels(wanted, width, settings.screen)
    box = fit(size, room, longer_px / max(size))
    if box.width > room.width or box.height > room.height:
        raise GazeError(
            f"{path} would take {box.width} x {box.height} pixels at recorder.picture_size = "
            f'"{wanted}", but this layout has {room.width} x {room.height} on {display}. Choose a '
            'smaller size, or "fit".'
        )
    return box


def _pixels(length: str, width_px: int, screen: Screen | None) -> float:
    if length.endswith("px"):
        return float(length.removesuffix("px"))
    if screen is None:
        raise GazeError(
            f'recorder.picture_size = "{length}" needs a [screen] table in study.toml, with '
            "width_cm, height_cm and distance_cm."
        )
    angle = math.radians(float(length.removesuffix("deg")))
    return 2 * screen.distance_cm * math.tan(angle / 2) * width_px / screen.width_cm


@dataclass(frozen=True)
class Ruler:
    """Distances between points of the display: in pixels, or in degrees given a screen."""

    size_px: Size
    screen: Screen | None

    def __call__(self, first: Points, second: Points) -> Points:
        if self.screen is None:
            return np.linalg.norm((first - second) * self.size_px, axis=-1)
        one, other = _rays(first, self.screen), _rays(second, self.screen)
        sine = np.linalg.norm(np.cross(one, other), axis=-1)
        return np.degrees(np.arctan2(sine, (one * other).sum(axis=-1)))


def _rays(points: Points, screen: Screen) -> Points:
    """From an eye in front of the screen's centre to each point, in centimetres."""
    flat = (points - 0.5) * (screen.width_cm, screen.height_cm)
    return np.insert(flat, 2, screen.distance_cm, axis=-1)
