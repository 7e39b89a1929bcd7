"""The full-screen window. Kivy is imported only in here, and only once it is configured."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from PIL import ImageGrab, features

from gaze_platform.errors import GazeError
from gaze_platform.recorder.screens import Display
from gaze_platform.recorder.stage import Stage
from gaze_platform.recorder.trackers import Tracker
from gaze_platform.recorder.window import monitors

if TYPE_CHECKING:
    from gaze_platform.recorder.window.app import RecorderApp

_NO_WINDOW = (
    "The recorder cannot open a window. Run it on the desktop of the computer that has the "
    "tracker; it needs a display with OpenGL 2."
)


def open_window(stage: Stage, tracker: Tracker, font: Path, monitor: int) -> "RecorderApp":
    """Open the window. The result's ``run`` shows the stage until that is closed."""
    _start_kivy(monitor)
    from gaze_platform.recorder.window.app import RecorderApp

    return RecorderApp(stage, tracker, font)


def list_monitors() -> list[Display]:
    """Open the window out of sight, to see that it can be, and name the monitors."""
    _start_kivy(1, window_state="hidden")
    return monitors.all_displays()


def _start_kivy(monitor: int, **graphics: str) -> None:
    # Kivy would otherwise read our arguments, obey ~/.kivy, write there and take over stderr.
    os.environ.update(
        KIVY_NO_ARGS="1",
        KIVY_NO_CONFIG="1",
        KIVY_NO_FILELOG="1",
        KIVY_NO_CONSOLELOG="1",
        KIVY_LOG_MODE="MIXED",
        KIVY_WINDOW="sdl2",
    )
    from kivy.config import Config

    Config.setall("graphics", {"fullscreen": "auto", "multisamples": 0, "allow_screensaver": 0})
    place = monitors.centred_on(monitor)
    Config.setall("graphics", {"position": "custom", "left": place, "top": place, **graphics})
    Config.setall("kivy", {"exit_on_escape": 0, "keyboard_mode": "system"})
    Config.remove_section("input")  # no touch devices, and no red dots from a right click
    Config.add_section("input")
    if sys.platform == "linux":
        Config.setall("graphics", _x11_size())
    try:
        from kivy.base import EventLoop

        EventLoop.ensure_window()
    except SystemExit as error:  # Kivy's way of saying that it has no window
        raise GazeError(_NO_WINDOW) from error


def _x11_size() -> dict[str, int]:
    """Without a window manager Kivy reports full screen but keeps its first size, so make it so."""
    if "DISPLAY" not in os.environ and "WAYLAND_DISPLAY" not in os.environ:
        raise GazeError(_NO_WINDOW)  # SDL would draw off screen, and wait for keys for ever
    if "WAYLAND_DISPLAY" in os.environ or not features.check("xcb"):
        return {}
    try:
        width, height = ImageGrab.grab(xdisplay=os.environ["DISPLAY"]).size
    except OSError as error:
        raise GazeError(f"{_NO_WINDOW} ({error})") from error
    return {"width": width, "height": height}
