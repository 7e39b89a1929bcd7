"""Finding the file that belongs to an image id."""

import filecmp
import os
import re
from pathlib import Path

from gaze_platform.errors import GazeError, list_first
from gaze_platform.io.files import visible_files
from gaze_platform.io.text import plain_text

PICTURES = (".png", ".jpg", ".jpeg", ".bmp", ".webp", ".tif", ".tiff")
_COCO = re.compile(r"(?:COCO_[a-z]+\d{4}_)?(\d{12})")


def image_id_of(picture: Path) -> str:
    """A picture's id: its name without the ending, or the number in one of COCO's names."""
    return _id_of(plain_text(picture.stem))


def _id_of(stem: str) -> str:
    return str(int(coco[1])) if (coco := _COCO.fullmatch(stem)) else stem


def _stem(name: str) -> str:
    return name.rpartition(".")[0] if name.lower().endswith(PICTURES) else name


def split_id(name: str) -> tuple[list[str], str]:
    """The folders in an image's id, and what all spellings of the rest share.

    That is its name without case, a picture's ending or COCO's padding.
    """
    *folders, last = re.split(r"[/\\]", name)
    return folders, _id_of(_stem(last)).casefold()


def region_endings(folder: Path) -> tuple[str, ...]:
    """Whether a folder of regions has bottom-up features, or else an annotation tool's files."""
    has_features = any(name.lower().endswith(".npz") for _, name in visible_files(folder))
    return (".npz",) if has_features else (".json", ".xml")


class ImageFiles:
    """The files with given endings under a folder, by image id. Only a ``deep`` one has subfolders.

    An id finds ``<id>.jpg`` or a file that it names in full, or else one that is spelled otherwise:
    see ``split_id``. A ``.jpg`` before another ending, as in ``.jpg.npz``, is passed over.
    """

    def __init__(
        self, folder: Path, endings: tuple[str, ...] = PICTURES, deep: bool = True
    ) -> None:
        if not folder.is_dir():
            raise GazeError(f"{folder} is not a folder. Correct the path in study.toml.")
        self.folder = folder
        self._named: dict[str, list[str]] = {}
        self._alike: dict[str, list[str]] = {}
        self._ids: set[str] = set()
        for parent, name in visible_files(folder):
            if not deep and parent != str(folder):
                break
            if name.lower().endswith(endings):
                self._add(plain_text(name), f"{parent}{os.sep}{name}")

    def _add(self, name: str, path: str) -> None:
        name = name if name.lower().endswith(PICTURES) else name.rpartition(".")[0]
        self._ids.add(_id_of(stem := _stem(name)))
        for key in {name, stem}:
            self._named.setdefault(key, []).append(path)
        self._alike.setdefault(split_id(stem)[1], []).append(path)

    def ids(self) -> list[str]:
        """The images, each by its ``image_id``."""
        return sorted(self._ids)

    def named(self, name: str) -> list[Path]:
        """The files of just this name, with or without their endings."""
        return [Path(path) for path in sorted(self._named.get(plain_text(name), []))]

    def matches(self, image_id: str) -> list[Path]:
        """Every file that could be this image's. Folders in the id must agree with the file's."""
        folders, key = split_id(plain_text(image_id))

        def agrees(path: Path) -> bool:
            own = path.parent.relative_to(self.folder).parts
            return all(a == b for a, b in zip(own[::-1], folders[::-1], strict=False))

        return self.named(image_id) or sorted(filter(agrees, map(Path, self._alike.get(key, []))))

    def find(self, image_id: str) -> Path | None:
        """This image's file, if it has one."""
        paths = self.matches(image_id)
        # COCO-Search18 has a copy of a picture in the folder of each of its targets.
        if not all(filecmp.cmp(paths[0], other, shallow=False) for other in paths[1:]):
            raise GazeError(f"Image {image_id} has several files: {list_first(paths)}. Keep one.")
        return paths[0] if paths else None
