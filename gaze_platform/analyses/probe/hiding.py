"""The occlusion test: which fifth of each picture to hide, and what the answers lose by it."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter
from scipy.special import stdtrit

from gaze_platform.metrics.intervals import MIN_IMAGES
from gaze_platform.metrics.lattice import CELLS, SIDE, Cells, TrialMaps

#: The three ways in which the probe chooses what to hide.
HIDDEN = ("attention", "gaze", "other-pictures")
#: The column of ``question_probe.csv`` for each of ``HIDDEN``.
FALLS = {hidden: "fall_" + hidden.replace("-", "_") for hidden in HIDDEN}
_PAIRS = (("attention", "other-pictures"), ("gaze", "other-pictures"), ("attention", "gaze"))


def top_fifth(values: Cells) -> NDArray[np.bool_]:
    """The highest fifth of the cells, as [rows, columns].

    Every map is blurred alike first, so that one is not hidden in specks and another in a block.
    Where gaze covers less than a fifth, the faint wide blur adds the cells around it.
    """
    cells = values.reshape(SIDE, SIDE)
    smooth = gaussian_filter(cells, 1) + 1e-6 * gaussian_filter(cells, SIDE / 4)
    hidden = np.zeros(CELLS, bool)
    hidden[np.argsort(-smooth.ravel(), kind="stable")[: round(CELLS / 5)]] = True
    return hidden.reshape(SIDE, SIDE)


def masks(trials: TrialMaps, attention: Mapping[str, Cells]) -> dict[str, NDArray[np.bool_]]:
    """By question with gaze and attention, in order of image: what each of ``HIDDEN`` hides."""
    gaze, image_of = trials.by_question(), trials.rows.groupby("question_id").image_id.first()
    by_image: dict[str, Cells] = {}
    for key, cells in gaze.items():
        by_image[image_of[key]] = by_image.get(image_of[key], 0) + cells
    everywhere = sum(by_image.values())
    elsewhere = {image: top_fifth(everywhere - own) for image, own in by_image.items()}
    return {
        key: np.stack([top_fifth(attention[key]), top_fifth(cells), elsewhere[image_of[key]]])
        for key, cells in gaze.items()
        if key in attention and attention[key].any()
    }


def mean_falls(rows: pd.DataFrame) -> Iterator[dict[str, object]]:
    """One model's rows of ``probe.csv``, from those of its questions with their ``image_id``.

    A picture's questions are not independent, so the t interval is on its sums over pictures.
    """
    images = rows.image_id.nunique()
    for hidden, less in [*((own, "") for own in HIDDEN), *_PAIRS] if images >= MIN_IMAGES else ():
        falls = rows[FALLS[hidden]] - (rows[FALLS[less]] if less else 0)
        errors = (falls - falls.mean()).groupby(rows.image_id).sum() / len(rows)
        margin = stdtrit(images - 1, 0.975) * np.sqrt(errors @ errors * images / (images - 1))
        ends = {"fall_low": falls.mean() - margin, "fall_high": falls.mean() + margin}
        counts = {"questions": len(rows), "images": images}
        yield {"hidden": hidden, "less": less, "fall": falls.mean(), **counts, **ends}
