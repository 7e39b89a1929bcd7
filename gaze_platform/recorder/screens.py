"""What the window can be asked to show. Nothing here knows how it is drawn."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from PIL import Image

#: A place on the display in shares of its width and height, from the top left.
Point = tuple[float, float]
Size = tuple[int, int]

_PAGE_LINES, _LINE_LETTERS = 13, 70


class Box(NamedTuple):
    """A rectangle in screen pixels, measured as Kivy does: from the bottom left."""

    left: int
    bottom: int
    width: int
    height: int

    def centre(self, screen: Size) -> Point:
        x_px, y_px = self.left + self.width / 2, self.bottom + self.height / 2
        return x_px / screen[0], 1 - y_px / screen[1]


class Display(NamedTuple):
    """A monitor and the window on it, in true pixels. Trackers measure over the whole monitor.

    The two share their bottom left corner. On a laptop with a camera notch, a full-screen window
    starts below the notch, although SDL 2 reports that it starts at the top.
    """

    size: Size
    window: Size
    number: int = 1
    name: str = ""

    def __str__(self) -> str:
        about = f"{self.name}, {self.size[0]} x {self.size[1]}".strip(", ")
        return f"monitor {self.number} ({about})"


#: An eye in the tracker's box, as in a mirror: to the right, down and away, each from 0 to 1.
Eye = tuple[float, float, float]
#: How far from the middle of the box the eyes are well placed.
WELL_PLACED = 0.2


class Eyes(NamedTuple):
    """Each is None while it is not seen."""

    left: Eye | None = None
    right: Eye | None = None

    def advice(self) -> str:
        """The prompt that tells the subject how to move."""
        if self.left is None or self.right is None:
            return "eyes_unseen"
        x, y, z = ((a + b) / 2 - 0.5 for a, b in zip(self.left, self.right, strict=True))
        if abs(z) > WELL_PLACED:
            return "move_closer" if z > 0 else "move_back"
        return "move_to_middle" if max(abs(x), abs(y)) > WELL_PLACED else "well_placed"


def fit(picture: Size, area: Box, scale: float | None = None) -> Box:
    """The picture in the middle of the area, on whole pixels; by default as large as fits."""
    scale = scale or min(area.width / picture[0], area.height / picture[1])
    width, height = (max(1, round(side * scale)) for side in picture)
    left, bottom = (area.width - width) // 2, (area.height - height) // 2
    return Box(area.left + left, area.bottom + bottom, width, height)


@dataclass(frozen=True)
class Message:
    """Words, and the keys that lead on from them with what each does."""

    title: str
    body: str
    keys: dict[str, str]
    note: str = ""
    alarm: bool = False


def in_pages(text: str) -> list[str]:
    """A long text in parts that each fit a screen at a readable size, split between paragraphs."""
    pages: list[str] = []
    for paragraph in re.split(r"\n\s*\n", text.strip()):
        if pages and _lines(joined := f"{pages[-1]}\n\n{paragraph}") <= _PAGE_LINES:
            pages[-1] = joined
        else:
            pages.append(paragraph)
    return pages


def _lines(text: str) -> int:
    return sum(len(line) // _LINE_LETTERS + 1 for line in text.split("\n"))


@dataclass(frozen=True)
class Login:
    """The box for a pseudonym, and what was wrong with the last one."""

    problem: str = ""


@dataclass(frozen=True)
class Seating:
    """The stage's ``eyes`` in the tracker's box, and which tracker and monitor are in use."""

    body: str
    equipment: str
    keys: dict[str, str]


@dataclass(frozen=True)
class Target:
    """A dot to look at: of a calibration, or before a picture."""

    point: Point
    before_picture: bool = False


@dataclass(frozen=True)
class Accuracy:
    """Each validation target with the gaze measured at it, and the figures in words."""

    gaze: dict[Point, list[Point]]
    figures: str
    advice: str
    good: bool
    keys: dict[str, str]


@dataclass(frozen=True)
class Picture:
    """Pixels that fill ``box`` one for one."""

    pixels: Image.Image
    box: Box


@dataclass(frozen=True)
class Trial:
    """Any of a question, its picture, and the answer box or the ``choices`` by their keys."""

    progress: str
    question: str = ""
    picture: Picture | None = None
    answering: bool = False
    choices: dict[str, str] = field(default_factory=dict)
    hint: str = ""


Screen = Message | Login | Seating | Target | Accuracy | Trial


def name_of(screen: Screen) -> str:
    """A few words for the window's title."""
    if isinstance(screen, Trial):
        step = "Picture" if screen.picture else "Question" if screen.question else "Blank"
        return f"{'Answer' if screen.answering else step} {screen.progress}"
    if isinstance(screen, Target) and screen.before_picture:
        return "Dot"
    if isinstance(screen, Seating):
        return "Calibration"
    return screen.title if isinstance(screen, Message) else type(screen).__name__
