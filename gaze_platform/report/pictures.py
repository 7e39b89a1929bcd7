"""The study's pictures, made small enough to embed."""

import io
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path

from PIL import Image, ImageOps

from gaze_platform.errors import GazeError
from gaze_platform.progress import Track
from gaze_platform.report.page import data_uri
from gaze_platform.stimuli.images import open_image, open_stored_image

#: A panel is about 340 px wide. If there are few pictures, they get twice as many pixels, for
#: high-density screens.
_SIDE_PX, _SIDE_OF_FEW_PX, _FEW = 320, 640, 60
_QUALITY = 78


@dataclass
class Pictures:
    """Data URIs by image id, and the ids of the images that have a fault."""

    uris: dict[str, str] = field(default_factory=dict)
    missing: list[str] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)


def embed(
    images: Collection[str], find: Callable[[str], Path | None], room: int, track: Track
) -> Pictures:
    """Each image's picture, in ``room`` bytes for all. None of a file's metadata is passed on."""
    pictures = Pictures()
    side = _SIDE_OF_FEW_PX if len(images) <= _FEW else _SIDE_PX
    for image_id in track(images, "Pictures for the report", len(images)):
        try:
            path = find(image_id)
            picture = _small(path, side) if path else None
        except GazeError:
            pictures.unreadable.append(image_id)
            continue
        if picture is None:
            pictures.missing.append(image_id)
            continue
        pictures.uris[image_id] = data_uri(
            _jpeg(picture, room // len(images) * 3 // 4), "image/jpeg"
        )
    return pictures


def _small(path: Path, side: int) -> Image.Image:
    with open_stored_image(path) as stored:
        # A JPEG can be decoded at a fraction of its size, which is many times faster.
        scale = side / max(stored.size)
        drafted = stored.draft(
            "RGB", (int(stored.width * scale) or 1, int(stored.height * scale) or 1)
        )
        picture = ImageOps.exif_transpose(stored).convert("RGB") if drafted else open_image(path)
    if max(picture.size) > 1.5 * side:
        picture.thumbnail((side * 5 // 4, side * 5 // 4), Image.Resampling.BILINEAR)
    picture.info.clear()
    return picture


def _jpeg(picture: Image.Image, most_bytes: int) -> bytes:
    quality = _QUALITY
    while True:
        file = io.BytesIO()
        picture.save(file, "JPEG", quality=quality)
        if file.tell() <= most_bytes or max(picture.size) <= 16:
            return file.getvalue()
        if quality == _QUALITY:
            quality = 50
        else:
            side = max(picture.size) * 3 // 4
            picture.thumbnail((side, side), Image.Resampling.BILINEAR)
