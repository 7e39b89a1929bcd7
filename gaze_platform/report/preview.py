"""The report's section on the pictures that nobody has seen yet, with their regions."""

import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gaze_platform.progress import Track
from gaze_platform.recordings.files import natural_order
from gaze_platform.report.page import render
from gaze_platform.report.pictures import embed
from gaze_platform.settings.method import Screen
from gaze_platform.stimuli.regions import Regions

#: Bounds on the size of the page.
_MAX_IMAGES, _MAX_BOXES, _PICTURE_BYTES, _MAX_QUESTIONS = 300, 12_000, 4_000_000, 6
#: The most of the screen's width and height that the recorder gives a picture.
_PICTURE_AREA = np.array([0.92, 0.7])
_USUAL_SCREEN_PX = np.array([1920, 1080])


def too_small(
    regions: Regions, screen: Screen | None, error_deg: float, error_px: float
) -> NDArray[np.bool_]:
    """Which boxes will be narrower or lower on the screen than the tracker's error.

    That is ``error_deg`` on the study's screen, and without one ``error_px`` on a usual screen.
    """
    size, error = _USUAL_SCREEN_PX, error_px
    if screen:
        size = np.array([screen.width_cm, screen.height_cm])
        error = screen.distance_cm * math.tan(math.radians(error_deg))
    scale = (_PICTURE_AREA * size / [regions.width, regions.height]).min()
    return (regions.boxes[:, 2:] - regions.boxes[:, :2]).min(axis=1) * scale < error


def preview_section(
    questions: pd.DataFrame,
    regions: Mapping[str, Regions],
    small: Mapping[str, NDArray[np.bool_]],
    picture: Callable[[str], Path | None],
    track: Track,
    **words: Any,
) -> str:
    """HTML for ``report.html``. ``small`` has ``too_small`` for each image that is to be seen.

    ``words`` are the tracker's ``error``, and the count of ``all_images`` that will be shown.
    """
    ids = sorted(small, key=natural_order)[:_MAX_IMAGES]
    ids = ids[: max(1, np.cumsum([len(small[key]) for key in ids]).searchsorted(_MAX_BOXES))]
    pictures = embed({key: regions[key] for key in ids}, picture, _PICTURE_BYTES, track)
    asked = questions.groupby("image_id").question.agg(list)
    return render(
        "preview",
        images=[
            {
                "id": key,
                "regions": regions[key],
                "boxes": zip(regions[key].boxes.round(1).tolist(), small[key], strict=True),
                "small": int(small[key].sum()),
                "uri": pictures.uris.get(key),
                "questions": [text for text in asked[key] if text],
            }
            for key in ids
        ],
        most_questions=_MAX_QUESTIONS,
        boxes=sum(len(small[key]) for key in ids),
        **words,
    ).decode()
