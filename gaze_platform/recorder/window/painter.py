"""Text and shapes on the open Kivy canvas, in the recorder's colours.

Places are in pixels from the bottom left. Sizes are in units, hundredths of a 16:9 screen's
height, so that a page looks alike on every display and under any scaling.
"""

from collections.abc import Callable, Iterable
from pathlib import Path

from kivy.core.text import Label
from kivy.graphics import Color, Ellipse, Point, Rectangle, RoundedRectangle, SmoothLine
from kivy.graphics.texture import Texture

from gaze_platform.recorder import screens
from gaze_platform.recorder.fonts import shaping

Colour = tuple[float, float, float, float]
Place = tuple[float, float]

# One background throughout keeps the pupils, and with them the calibration, steady.
BACKGROUND = (0.17, 0.185, 0.21, 1.0)
FIELD = (0.24, 0.26, 0.295, 1.0)
INK = (0.93, 0.94, 0.95, 1.0)
MUTED = (0.64, 0.67, 0.72, 1.0)
ACCENT = (0.45, 0.80, 0.76, 1.0)
WARNING = (0.97, 0.75, 0.38, 1.0)
RECORDING = (0.90, 0.33, 0.31, 1.0)


class Painter:
    """``width`` and ``height`` are the window's, and ``say`` gives a prompt by its key."""

    def __init__(self, display: screens.Display, font: Path, say: Callable[..., str]) -> None:
        (self.width, self.height), self.say = display.window, say
        self._monitor = display.size
        self.unit = min(self.height, self.width * 3 / 4) / 100
        self._font = str(font)

    def at(self, point: screens.Point) -> Place:
        """The place of a point that is given as a tracker gives it, over the whole monitor."""
        return point[0] * self._monitor[0], (1 - point[1]) * self._monitor[1]

    def words(self, text: str, size: float, room: Place | None = None, align: str = "") -> Texture:
        """Text on one line, or wrapped within ``room`` and made smaller until all of it fits."""
        options = shaping(text)
        align = align or ("right" if options["font_direction"] == "rtl" else "left")
        size_px = size * self.unit
        while True:
            label = Label(
                text=text.strip() or " ",
                font_name=self._font,
                font_size=round(size_px),
                text_size=(room and round(room[0]), None),
                halign=align,
                line_height=1.2 if room else 1,
                **options,
            )
            label.resolve_font_name()
            if room is None or size_px < 6 or label.render()[1] <= room[1]:
                label.refresh()
                return label.texture
            size_px *= 0.92

    def put(
        self, texture: Texture, place: Place, colour: Colour = INK, anchor: Place = (0.5, 0.5)
    ) -> None:
        """Draw with the texture's ``anchor``, in shares of its size, at ``place``."""
        Color(*colour)
        corner = [round(place[axis] - anchor[axis] * texture.size[axis]) for axis in (0, 1)]
        Rectangle(texture=texture, pos=corner, size=texture.size)

    def picture(self, picture: screens.Picture) -> None:
        texture = Texture.create(size=picture.pixels.size, colorfmt="rgba")
        texture.blit_buffer(picture.pixels.convert("RGBA").tobytes(), colorfmt="rgba")
        texture.flip_vertical()
        self.put(texture, picture.box[:2], (1, 1, 1, 1), anchor=(0, 0))

    def panel(self, corner: Place, size: Place, colour: Colour = FIELD) -> None:
        Color(*colour)
        RoundedRectangle(pos=corner, size=size, radius=[min(0.8 * self.unit, size[1] / 2)])

    def disc(self, centre: Place, radius: float, colour: Colour) -> None:
        radius_px = radius * self.unit
        Color(*colour)
        Ellipse(pos=[at - radius_px for at in centre], size=(2 * radius_px, 2 * radius_px))
        SmoothLine(circle=(*centre, radius_px), width=1)

    def ring(self, centre: Place, radius: float, colour: Colour) -> None:
        Color(*colour)
        SmoothLine(circle=(*centre, radius * self.unit), width=max(1.1, 0.12 * self.unit))

    def line(self, start: Place, end: Place, colour: Colour) -> None:
        Color(*colour)
        SmoothLine(points=[*start, *end], width=max(1.1, 0.1 * self.unit))

    def specks(self, places: Iterable[Place], colour: Colour) -> None:
        Color(*colour[:3], 0.5)
        Point(points=[at for place in places for at in place], pointsize=0.16 * self.unit)
