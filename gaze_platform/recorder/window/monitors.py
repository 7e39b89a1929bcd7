"""The monitors. Kivy does not list them, so this asks the SDL that it has loaded."""

import ctypes
import sys
from functools import cache

from gaze_platform.recorder.screens import Display, Size


def centred_on(number: int) -> int:
    """The coordinate that asks SDL for the middle of a monitor: SDL_WINDOWPOS_CENTERED_DISPLAY."""
    return 0x2FFF0000 | (number - 1)


@cache
def _sdl() -> ctypes.CDLL:
    # Windows finds a loaded library by its name. Elsewhere, use the module that links it.
    module = sys.modules["kivy.core.window._window_sdl2"]
    sdl = ctypes.CDLL("SDL2.dll" if sys.platform == "win32" else module.__file__)
    sdl.SDL_GL_GetCurrentWindow.restype = ctypes.c_void_p
    sdl.SDL_GetDisplayName.restype = ctypes.c_char_p
    return sdl


def _bounds(index: int) -> Size:
    """A monitor's size in points. On a scaled display, a point is more than one pixel."""
    rectangle = (ctypes.c_int * 4)()
    _sdl().SDL_GetDisplayBounds(index, rectangle)
    return rectangle[2], rectangle[3]


def _name(index: int) -> str:
    return (_sdl().SDL_GetDisplayName(index) or b"").decode(errors="replace")


def _resolution(index: int) -> Size:
    """As the system's settings give it: in pixels, or on a Mac in points."""
    mode = (ctypes.c_int * 6)()  # SDL_DisplayMode: a format, width, height, rate and pointer
    _sdl().SDL_GetDesktopDisplayMode(index, mode)
    return mode[1], mode[2]


def all_displays() -> list[Display]:
    """The main monitor first. The window must be open."""
    sizes = map(_resolution, range(_sdl().SDL_GetNumVideoDisplays()))
    return [Display(size, size, index + 1, _name(index)) for index, size in enumerate(sizes)]


def display_of(window_px: Size) -> Display:
    """The monitor of the open window, whose size in true pixels is given."""
    sdl, width, height = _sdl(), ctypes.c_int(), ctypes.c_int()
    window = ctypes.c_void_p(sdl.SDL_GL_GetCurrentWindow())
    sdl.SDL_GetWindowSize(window, ctypes.byref(width), ctypes.byref(height))
    index = max(0, sdl.SDL_GetWindowDisplayIndex(window))
    sides = zip(window_px, (width.value, height.value), _bounds(index), strict=True)
    # A scaled display's two sizes in points may have been rounded apart.
    width_px, height_px = (
        px if abs(whole - own) <= 1 else round(px * whole / max(own, 1)) for px, own, whole in sides
    )
    return Display((width_px, height_px), window_px, index + 1, _name(index))
