"""Opening pictures in the one frame that the recorder, the models and the report share."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps

from gaze_platform.errors import GazeError
from gaze_platform.io.limits import MAX_IMAGE_PIXELS

_QUARTER_TURNS = (5, 6, 7, 8)
#: White in floats, and in 8, 10, 12, 14 and 16 bits.
_WHITES = (1, 255, 1023, 4095, 16383, 65535)


@contextmanager
def open_stored_image(path: Path) -> Iterator[Image.Image]:
    """The picture as stored, with any fault in reading it turned into a clear error."""
    too_large = GazeError(f"{path} has more than {MAX_IMAGE_PIXELS:,} pixels. Scale it down.")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            with Image.open(path) as picture:
                if picture.width * picture.height > MAX_IMAGE_PIXELS:
                    raise too_large
                yield picture
    except Image.DecompressionBombError as error:
        raise too_large from error
    except (OSError, SyntaxError, ValueError) as error:
        raise GazeError(
            f"{path} cannot be read as a picture ({error}). Replace it with a whole JPEG or PNG."
        ) from error


def open_image(path: Path, enough_px: int | None = None) -> Image.Image:
    """The picture in RGB: upright by its EXIF tag, and on white where it is transparent.

    Where sides of ``enough_px`` will do, a large JPEG comes smaller, and far sooner.
    """
    with open_stored_image(path) as stored:
        if enough_px:
            stored.draft(None, (enough_px, enough_px))
        picture = ImageOps.exif_transpose(stored)
        if picture.mode.startswith(("I", "F")):  # Pillow would clip it at 255
            picture = Image.fromarray(_in_8_bits(np.array(picture, np.float32)))
        if picture.has_transparency_data:
            white = Image.new("RGBA", picture.size, "white")
            picture = Image.alpha_composite(white, picture.convert("RGBA"))
        return picture.convert("RGB")


def _in_8_bits(grey: np.ndarray) -> np.ndarray:
    """Deep grey on the smallest usual scale that holds it, or else stretched to fill 8 bits.

    A file does not say how many of its bits are in use: 12 of 16 is common.
    """
    known = grey[np.isfinite(grey)]
    black, white = known.min(initial=0), known.max(initial=0)
    if not black:
        white = next((usual for usual in _WHITES if usual / 4.1 < white <= usual), white)
    level = np.nan_to_num((grey - black) / (white - black or 1)).clip(0, 1)
    return np.rint(level * 255).astype(np.uint8)


def image_size(path: Path) -> tuple[int, int]:
    """The width and height of what ``open_image`` gives."""
    with open_stored_image(path) as picture:
        turned = picture.getexif().get(ExifTags.Base.Orientation) in _QUARTER_TURNS
        return (picture.height, picture.width) if turned else picture.size
