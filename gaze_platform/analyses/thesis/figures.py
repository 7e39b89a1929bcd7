"""Figures 4.1 to 4.3: one question in three panels, as SVG whose text can be edited."""

import io
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from PIL import Image

from gaze_platform.analyses.thesis.tables import examples
from gaze_platform.errors import printable
from gaze_platform.metrics.lattice import smoothed
from gaze_platform.metrics.ranking import attended
from gaze_platform.progress import silent
from gaze_platform.report.heat import trace
from gaze_platform.report.page import data_uri, render
from gaze_platform.report.pictures import embed
from gaze_platform.report.sources import sources_of
from gaze_platform.report.wording import clipped
from gaze_platform.schemas.dataframes import among
from gaze_platform.stimuli.regions import Regions

TITLES = {
    "4.1": "A wrong answer with poor attention",
    "4.2": "A right answer with poor attention",
    "4.3": "A right answer with good attention",
}
_PANEL, _PICTURE_BYTES = 320, 150_000
_LONGEST = {"model": 30, "question_id": 30, "question": 110, "answer": 30, "expected": 30}
_VERMILION = (213, 94, 0)


def thesis_figures(
    given: Mapping[str, pd.DataFrame],
    regions: Mapping[str, Regions],
    attention: Callable[[str], pd.DataFrame],
    rule: str,
    kept: Callable[[str], pd.DataFrame],
    picture: Callable[[str], Path | None],
) -> tuple[str, dict[str, bytes]]:
    """The model that made the selection, or else the first with marked answers; and its figures.

    ``given`` has the result tables by name, with ``questions`` and ``selection``. ``attention``
    gives a model's weights, and ``kept`` a session's kept samples.
    """
    scores, used = given["question_scores"], given["trials"][given["trials"].used]
    marked = scores.model[scores.correct.notna()].unique().tolist()
    model = next(
        (name for name in [*given["selection"].model.unique(), *marked] if name in marked), ""
    )
    if not model:
        return "", {}
    scores, weights, svgs = scores[scores.model == model], attention(model), {}
    sources = sources_of(given["sessions"][among(given["sessions"].session, used.session)])
    for number, (key, alike) in examples(scores).items():
        asked, score, truth, own, trials = (
            table[table.question_id == key]
            for table in (given["questions"], scores, given["ground_truth"], weights, used)
        )
        row = asked.merge(score[["question_id", "model", "answer", "iou"]]).fillna("").iloc[0]
        row["expected"] = Counter([*row.answers, "?"]).most_common(1)[0][0]
        image, chosen = regions[row.image_id], attended(own, rule)
        scale = _PANEL / max(image.width, image.height)
        svgs[number] = render(
            "thesis/figure",
            number=number,
            title=TITLES[number],
            iou=row.iou,
            alike=alike,
            text={name: printable(clipped(row[name], most)) for name, most in _LONGEST.items()},
            sources=sources,
            panel=_PANEL,
            width=round(image.width * scale, 1),
            height=round(image.height * scale, 1),
            picture=embed([row.image_id], picture, _PICTURE_BYTES, silent).uris.get(row.image_id),
            attended=_boxes(image, scale, chosen.set_index("region").weight, truth.region),
            truth=_boxes(image, scale, truth.set_index("region").relevance, chosen.region),
            heat=_heat_picture(trace(trials.assign(traced=False), kept, silent).heat[key], image),
        )
    return model, svgs


def _boxes(image: Regions, scale: float, values: pd.Series, others: pd.Series) -> Iterator[Any]:
    """For the regions that have ``values``: x, y, width, height, level, and if in ``others``."""
    corners = image.boxes.clip(0, [image.width, image.height] * 2) * scale
    for n, value in values.sort_values().items():
        size = corners[n, 2:] - corners[n, :2]
        yield *corners[n, :2], *size, value / values.max(), n in others.to_numpy()


def _heat_picture(heat: NDArray[np.float64], regions: Regions) -> str:
    smooth = smoothed(heat, regions.width, regions.height)
    levels = Image.fromarray(np.rint(smooth / smooth.max() * 255).astype(np.uint8))
    picture, file = Image.new("RGBA", (256, 256), _VERMILION), io.BytesIO()
    picture.putalpha(levels.resize(picture.size, Image.Resampling.BICUBIC))
    picture.save(file, "PNG")
    return data_uri(file.getvalue(), "image/png")
