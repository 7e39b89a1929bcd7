"""The misalignments that are tried, each with its description and what to do about it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gaze_platform.settings.models import Frame
from gaze_platform.stimuli.regions import Regions


class Points(NamedTuple):
    """Gaze as weighted points. Each field has a value for each point."""

    #: The row of the point's trial, and the point's share of that trial's time.
    row: np.ndarray
    share: np.ndarray
    #: From 0 to 1 over the picture.
    x: np.ndarray
    y: np.ndarray
    #: The picture's place on the screen, in pixels.
    left: np.ndarray
    top: np.ndarray
    width: np.ndarray
    height: np.ndarray
    screen_width: np.ndarray
    screen_height: np.ndarray


#: Gives the points' ``x`` and ``y`` under another reading.
Move = Callable[[Points], tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True)
class Misalignment:
    #: For ``alignment.csv``.
    name: str
    #: Completes the sentence "It fits better when ...".
    reading: str
    advice: str
    #: Only for one of geometry. It is always applied to the gaze, because that is the same as
    #: moving a map or the boxes the other way.
    move: Move | None = None
    #: A fit below this is too weak to show the misalignment.
    least_fit: float = 0.03
    #: How many independent readings it was picked from. Its test is that many times as strict.
    picked_from: int = 1


def _turned(
    name: str, reading: str, advice: str, in_picture: Move, on_screen: Move
) -> list[Misalignment]:
    return [Misalignment(name, reading, advice, move) for move in (in_picture, on_screen)]


_FLIPPED, _FLIPPED_ON_SCREEN = _turned(
    "flipped",
    "flipped top to bottom",
    "Measure y down from the top.",
    lambda p: (p.x, 1 - p.y),
    lambda p: (p.x, (p.screen_height - 2 * p.top) / p.height - p.y),
)
_MIRRORED, _MIRRORED_ON_SCREEN = _turned(
    "mirrored",
    "mirrored left to right",
    "Measure x from the left.",
    lambda p: (1 - p.x, p.y),
    lambda p: ((p.screen_width - 2 * p.left) / p.width - p.x, p.y),
)
_TRANSPOSED, _TRANSPOSED_ON_SCREEN = _turned(
    "transposed",
    "transposed",
    "Swap x and y. A map is indexed [y, x].",
    lambda p: (p.y, p.x),
    lambda p: (
        (p.top + p.y * p.height - p.left) / p.width,
        (p.left + p.x * p.width - p.top) / p.height,
    ),
)
_ROTATED = Misalignment(
    "rotated",
    "both flipped and mirrored",
    "Measure x and y from the top left.",
    lambda p: (1 - p.x, 1 - p.y),
)
#: Gaze, boxes and maps can all have these.
IN_PICTURE = (_FLIPPED, _MIRRORED, _TRANSPOSED, _ROTATED)


def _scaled_on_screen(factor: float) -> Misalignment:
    return Misalignment(
        "scaled",
        f"its positions are multiplied by about {factor:.3g}",
        "Give gaze in the same pixels as the screen's size; display scaling can make them differ.",
        lambda p: (
            p.x * factor + p.left / p.width * (factor - 1),
            p.y * factor + p.top / p.height * (factor - 1),
        ),
    )


#: Where pictures are centred on the screen, these are the same as in the picture.
TURNED_ON_SCREEN = (_FLIPPED_ON_SCREEN, _MIRRORED_ON_SCREEN)
#: Only gaze can have these. The factors are those of Windows' display scaling.
ON_SCREEN = (
    *TURNED_ON_SCREEN,
    _TRANSPOSED_ON_SCREEN,
    *(_scaled_on_screen(factor**sign) for factor in (1.25, 1.5, 2) for sign in (1, -1)),
)


def offset(across: float, down: float, points: Points) -> Misalignment:
    """Gaze that must move right and down by these shares of its picture."""
    ways = []
    for share, size, words in (
        (across, points.width, ("to the left", "to the right")),
        (down, points.height, ("up", "down")),
    ):
        side = np.median(size)  # 1 where the gaze was given from 0 to 1
        far = f"{abs(share) * side:.0f} px" if side > 1 else f"{abs(share):.0%}"
        ways += [f"{far} {words[share > 0]}"] if abs(share) > 0.02 else []
    return Misalignment(
        "offset",
        f"the gaze is moved about {' and '.join(ways)}",
        "Measure from the picture's own top left, without any bars around it, or correct the "
        "picture's place on the screen.",
        lambda p: (p.x + across, p.y + down),
        least_fit=0.15,
        picked_from=20,
    )


def enlarged_pictures(regions: Iterable[Regions]) -> list[Misalignment]:
    """The scales, in steps of a tenth, under which all boxes stay on their pictures."""
    reach = max(((own.boxes[:, 2:] / [own.width, own.height]).max() for own in regions), default=1)
    factors = 1.1 ** np.arange(1, 16)
    return [_scaled_boxes(factor) for factor in factors[factors * reach < 1.05].tolist()]


def _scaled_boxes(factor: float) -> Misalignment:
    return Misalignment(
        "scaled",
        f"their corners are multiplied by about {factor:.2g}",
        "Give the size of the pictures that the boxes were drawn on, as image_width and "
        "image_height.",
        lambda p: (p.x / factor, p.y / factor),
    )


def _shifted(unit: str, advice: str) -> dict[int, Misalignment]:
    words = {-1: "before", 1: "after"}
    return {
        step: Misalignment(
            "shifted", f"each {unit}'s is taken for that of the {unit} {words[step]} it", advice
        )
        for step in words
    }


#: The key is -1 or 1: what must be added to a trial's number to get the right one.
OTHER_TRIAL = {
    step: Misalignment(
        "shifted",
        f"each trial's gaze is taken for the question of the trial {word} it",
        "Correct the question ids, or the times, in the trials file.",
    )
    for step, word in ((-1, "before"), (1, "after"))
}
REORDERED = Misalignment(
    "reordered",
    "each trial's gaze is matched with another picture of its session",
    "Correct the question ids in the trials file; one column may have been sorted alone.",
)
_OWN_ID = "Store each under its own id; one list may count from 0 and the other from 1."
OTHER_QUESTION, OTHER_IMAGE = _shifted("question", _OWN_ID), _shifted("image", _OWN_ID)
INVERTED = Misalignment(
    "inverted",
    "inverted, so that low values count as high",
    "Give attention that is high where the model attends, and not −log p, a rank or a distance.",
    least_fit=0.2,  # whatever is a little worse than chance is a little better when inverted
)
MARGIN = Misalignment(
    "margin",
    "the white margins of its maps are cropped",
    "Save each map's array, with numpy.save or plt.imsave, and not a figure of it.",
)
_SQUARES: dict[Frame, str] = {
    "pad": "the picture padded to a square",
    "center-crop": "only the square at the picture's centre",
}
FRAMES = {
    frame: Misalignment(
        "scaled", f"taken to show {shown}", f'Set frame = "{frame}" for this model.'
    )
    for frame, shown in _SQUARES.items()
}
FROM_ONE = Misalignment(
    "numbered from 1", "its regions are taken to be numbered from 1", "Number regions from 0."
)
BY_COLUMN = Misalignment(
    "transposed",
    "the grid's cells are taken to be numbered column by column",
    "Number the cells row by row.",
)
