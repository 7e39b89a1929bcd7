"""Local contrast of pictures. People look where it is high, so it can show misaligned gaze."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from gaze_platform.errors import GazeError
from gaze_platform.stimuli.images import open_image

_SIDE, _CELLS = 128, 32
#: This many pictures are enough to check the alignment.
_ENOUGH = 40


def contrast_table(image_ids: Iterable[str], picture: Callable[[str], Path | None]) -> pd.DataFrame:
    """``image_id`` and ``contrast``: the change of colour in each of 32 × 32 cells, row by row."""
    rows = []
    for image_id in islice(image_ids, _ENOUGH):
        # An unreadable picture is reported by the step that needs it.
        with suppress(GazeError):
            if path := picture(image_id):
                rows.append((image_id, _contrast(path)))
    return pd.DataFrame(rows, columns=["image_id", "contrast"])


def _contrast(path: Path) -> np.ndarray:
    small = open_image(path, _SIDE).resize((_SIDE, _SIDE), Image.Resampling.BOX)
    change = np.hypot(*np.gradient(np.asarray(small, np.float32), axis=(0, 1))).sum(axis=2)
    return change.reshape(_CELLS, _SIDE // _CELLS, _CELLS, -1).mean(axis=(1, 3)).ravel()
