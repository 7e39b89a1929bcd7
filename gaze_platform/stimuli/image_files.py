"""Finding the file that belongs to an image id."""

import filecmp
import os
import re
from pathlib import Path

from gaze_platform.errors import GazeError, list_first
from gaze_platform.io.files import visible_files
from gaze_platform.io.text import plain_text

PICTURES = (".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff")
_COCO = re.compile(r"(?:COCO_[a-z]+\d{4}_)?(\d{12})")


def image_id_of(picture: Path) -> str:
    """A picture's id: its name without the ending, or the number in one of COCO's names."""
    return _id_of(plain_text(picture.stem))


def _id_of(stem: str) -> str:
    return str(int(coco[1])) if (coco := _COCO.fullmatch(stem)) else stem


class ImageFiles:
    """The files with given endings anywhere under a folder, by image id.

    An id finds ``<id>.jpg``, a file that it names in full, or COCO's
    ``COCO_val2014_<id in 12 digits>.jpg``. A ``.jpg`` before ``.npz`` is passed over.
    """

    def __init__(self, folder: Path, endings: tuple[str, ...] = PICTURES) -> None:
        if not folder.is_dir():
            raise GazeError(f"{folder} is not a folder. Correct the path in study.toml.")
        self.folder = folder
        self._named: dict[str, list[str]] = {}
        self._numbered: dict[str, list[str]] = {}
        self._ids: set[str] = set()
        for parent, name in visible_files(folder):
            if name.lower().endswith(endings):
                self._add(plain_text(name).removesuffix(".npz"), f"{parent}{os.sep}{name}")

    def _add(self, name: str, path: str) -> None:
        stem = name.rpartition(".")[0] if name.lower().endswith(PICTURES) else name
        self._ids.add(_id_of(stem))
        for key in {name, stem}:
            self._named.setdefault(key, []).append(path)
        if _id_of(stem) != stem:
            self._numbered.setdefault(_id_of(stem), []).append(path)

    def ids(self) -> list[str]:
        """The images, each by its ``image_id``."""
        return sorted(self._ids)

    def matches(self, image_id: str) -> list[Path]:
        """Every file that could be this image's."""
        image_id = plain_text(image_id)
        paths = self._named.get(image_id) or self._numbered.get(image_id, [])
        return [Path(path) for path in sorted(paths)]

    def find(self, image_id: str) -> Path | None:
        """This image's file, if it has one."""
        paths = self.matches(image_id)
        # COCO-Search18 has a copy of a picture in the folder of each of its targets.
        if not all(filecmp.cmp(paths[0], other, shallow=False) for other in paths[1:]):
            raise GazeError(f"Image {image_id} has several files: {list_first(paths)}. Keep one.")
        return paths[0] if paths else None
