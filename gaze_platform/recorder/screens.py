"""What the window can be asked to show. Nothing here knows how it is drawn."""

import re
from dataclasses import dataclass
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


def fit(picture: Size, area: Box) -> Box:
    """The largest box of the picture's shape in the middle of the area, on whole pixels."""
    scale = min(area.width / picture[0], area.height / picture[1])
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
class Target:
    """A dot to look at."""

    point: Point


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
    """Any of a question, its picture and the answer box."""

    progress: str
    question: str = ""
    picture: Picture | None = None
    answering: bool = False


Screen = Message | Login | Target | Accuracy | Trial


def name_of(screen: Screen) -> str:
    """A few words for the window's title."""
    if isinstance(screen, Trial):
        step = "Question" if screen.picture is None else "Picture"
        return f"{'Answer' if screen.answering else step} {screen.progress}"
    return screen.title if isinstance(screen, Message) else type(screen).__name__
