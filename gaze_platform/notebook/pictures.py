"""Pictures given as a folder, as files, or in memory."""

import io
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from PIL import Image

from gaze_platform.errors import GazeError, list_first
from gaze_platform.io.image_files import ImageFiles
from gaze_platform.stimuli.images import image_size
from gaze_platform.stimuli.regions import Regions

Images: TypeAlias = str | os.PathLike[str] | Mapping[Any, Any]


@dataclass(frozen=True)
class GivenPictures:
    """Stands in for ``StudyStimuli``."""

    by_image: Mapping[str, Any]

    @classmethod
    def of(cls, images: Images | None, regions: Mapping[str, Regions]) -> "GivenPictures":
        if images is None:
            return cls({})
        if isinstance(images, str | os.PathLike) and Path(images).expanduser().is_dir():
            folder = ImageFiles(Path(images).expanduser())
            images = {key: folder.find(key) for key in regions}
        if not isinstance(images, Mapping):
            raise GazeError("images is no folder. Give one, or a dict from image ids to pictures.")
        given = cls({str(key): own for key, own in images.items() if own is not None})
        if not (known := [key for key in regions if key in given.by_image]):
            raise GazeError(f"images has none of {list_first(regions, 3)}. Write the ids alike.")
        for key in known:
            (width, height), own = image_size(given.picture(key)), regions[key]
            if abs(width / height * own.height / own.width - 1) > 0.02 + 1 / min(width, height):
                raise GazeError(
                    f"images[{key!r}] is {width} × {height}, but its regions are for "
                    f"{own.width:g} × {own.height:g}. Give the whole picture, indexed [y, x]."
                )
        return given

    def files(self) -> "GivenPictures":
        return self

    def picture(self, image_id: str) -> Any:
        """Its file, which may be one in memory, so that it is read as a study's pictures are."""
        given = self.by_image.get(image_id)
        if given is None or isinstance(given, str | os.PathLike):
            return given and Path(given).expanduser()
        try:
            if not isinstance(given, Image.Image):
                cells = np.asarray(given)
                if cells.dtype != np.uint8:  # edges do not depend on the scale of brightness
                    cells = np.interp(cells, (cells.min(), cells.max()), (0, 255)).round()
                given = Image.fromarray(cells.astype(np.uint8))
            given.save(file := io.BytesIO(), "TIFF", compression="raw")
        except (OSError, TypeError, ValueError) as error:
            raise GazeError(
                f"images[{image_id!r}] is no picture ({error}). Give a file, a PIL image, or an "
                "array of [y, x] or [y, x, channel]."
            ) from error
        return file
