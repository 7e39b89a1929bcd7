"""The report's section on the pictures that nobody has seen yet, with their regions."""

import math
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gaze_platform.progress import Track
from gaze_platform.recordings.files import natural_order
from gaze_platform.report.page import render
from gaze_platform.report.pictures import embed
from gaze_platform.schemas.dataframes import among
from gaze_platform.settings import Settings
from gaze_platform.settings.method import Screen
from gaze_platform.stimuli.regions import Regions

#: Bounds on the size of the page.
_MAX_IMAGES, _MAX_BOXES, _PICTURE_BYTES, _MAX_QUESTIONS = 300, 12_000, 4_000_000, 6
#: About the share of the screen's width and height in which the recorder fits a picture.
_PICTURE_AREA = np.array([0.92, 0.7])
_USUAL_WIDTH_PX = 1920


def tracker_error(settings: Settings) -> tuple[float, str]:
    """The largest calibration error that passes its check: in screen pixels, and in words."""
    checks, screen = settings.checks, settings.screen
    if screen is None:
        return checks.max_accuracy_px, f"{checks.max_accuracy_px:g} px on a screen of 1920 × 1080"
    return _pixels(checks.max_accuracy_deg, screen), f"{checks.max_accuracy_deg:g}°"


def too_small(regions: Regions, settings: Settings) -> NDArray[np.bool_]:
    """Which boxes the recorder will show narrower or lower than the tracker's error."""
    screen, wanted = settings.screen, settings.recorder.picture_size
    longer = max(regions.width, regions.height)
    if wanted == "original":
        scale = 1.0
    elif wanted.endswith("px"):
        scale = float(wanted.removesuffix("px")) / longer
    elif wanted.endswith("deg") and screen:
        scale = _pixels(float(wanted.removesuffix("deg")), screen) / longer
    else:
        shape = screen.height_cm / screen.width_cm if screen else 9 / 16
        room = _PICTURE_AREA * [1, shape] * _USUAL_WIDTH_PX
        scale = (room / [regions.width, regions.height]).min()
    sides = regions.boxes[:, 2:] - regions.boxes[:, :2]
    return sides.min(axis=1) * scale < tracker_error(settings)[0]


def _pixels(degrees: float, screen: Screen) -> float:
    length_cm = 2 * screen.distance_cm * math.tan(math.radians(degrees) / 2)
    return length_cm / screen.width_cm * _USUAL_WIDTH_PX


def preview_section(
    questions: pd.DataFrame,
    recorded: Iterable[str],
    regions: Mapping[str, Regions],
    picture: Callable[[str], Path | None],
    settings: Settings,
    track: Track,
) -> str:
    """HTML for ``report.html``, on the images of ``questions`` that are not yet ``recorded``."""
    seen = questions.image_id[among(questions.question_id, list(recorded))]
    unseen = set(questions.image_id).difference(seen)
    ids = sorted(unseen.intersection(regions), key=natural_order)[:_MAX_IMAGES]
    if not ids:
        return ""
    ids = ids[: max(1, int(np.cumsum([len(regions[key]) for key in ids]).searchsorted(_MAX_BOXES)))]
    small = {key: too_small(regions[key], settings) for key in ids}
    pictures = embed(ids, picture, _PICTURE_BYTES, track)
    asked = questions[among(questions.image_id, ids)].groupby("image_id").question.agg(list)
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
        error=tracker_error(settings)[1],
        all_images=len(unseen),
    ).decode()
