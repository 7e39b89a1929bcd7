"""Copying a data set's pictures into the study, so that it needs nothing outside its folder."""

import filecmp
import shutil
from collections.abc import Callable
from pathlib import Path, PureWindowsPath

from gaze_platform.errors import GazeError
from gaze_platform.io.files import replacing
from gaze_platform.io.image_files import ImageFiles, split_id
from gaze_platform.recordings.importing.staging import Stage


class Pictures:
    """The pictures in the study's ``folder``, and those that are staged to be added to it."""

    def __init__(self, root: Path, folder: Path | None, stage: Stage) -> None:
        self._root, self._folder, self._stage = root, folder, stage
        self._there = ImageFiles(folder) if folder and folder.is_dir() else None
        self.there_are_any = bool(self._there and self._there.ids())
        self._staged = stage.folder / "images"
        self.added: dict[str, Path] = {}

    def find(self, image_id: str) -> Path | None:
        """The picture's file, wherever it is for now."""
        return self.added.get(image_id) or (self._there.find(image_id) if self._there else None)

    def add(self, image_id: str, source: Path | Callable[[], bytes]) -> None:
        """Take a picture from its file, or from a function that gives it as PNG."""
        old, name = self.find(image_id), f"{image_id}.png"
        if isinstance(source, Path):
            if old and filecmp.cmp(old, source, shallow=False):
                return
            folders, key = split_id(image_id)
            own = key == split_id(source.name)[1]
            name = "/".join([*folders, source.name]) if own else image_id + source.suffix
        if PureWindowsPath(name).anchor or ".." in PureWindowsPath(name).parts:
            raise GazeError(f"Image {image_id!r} cannot be a file's name. Give it a plainer id.")
        with replacing(staged := self._staged / str(len(self.added)) / name) as scratch:
            if isinstance(source, Path):
                shutil.copyfile(source, scratch)
            else:
                scratch.write_bytes(source())
        if old and filecmp.cmp(old, staged, shallow=False):
            staged.unlink()
            return
        if self._folder is None or not self._folder.is_relative_to(self._root):
            raise GazeError(
                f"{self._root / 'study.toml'} names no folder within the study for the pictures. "
                'Write images = "images" under [stimuli], and put those that it has there.'
            )
        if old and (image_id in self.added or not self._stage.replaces):
            raise GazeError(
                f"Image {image_id} is {old}, and the data set has another picture of that name. "
                "Import it into a study of its own, or add --replace to keep the old one aside."
            )
        if old:
            self._stage.set_aside(old)
        self._stage.put(staged, self._folder / name)
        self.added[image_id] = staged
