"""Figures 4.1 to 4.3: one question in three panels, as SVG whose text can be edited."""

import io
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from PIL import Image

from gaze_platform.errors import printable
from gaze_platform.metrics.ranking import attended
from gaze_platform.metrics.thesis import examples
from gaze_platform.progress import silent
from gaze_platform.report.gaze_traces import blurred, trace
from gaze_platform.report.page import data_uri, render
from gaze_platform.report.pictures import embed
from gaze_platform.report.sources import Sources, sources_of
from gaze_platform.report.wording import clipped
from gaze_platform.schemas.dataframes import among
from gaze_platform.stimuli.regions import Regions

TITLES = {
    "4.1": "A wrong answer with poor attention",
    "4.2": "A right answer with poor attention",
    "4.3": "A right answer with good attention",
}
_PANEL, _PICTURE_BYTES = 320, 150_000
_VERMILION = (213, 94, 0)


@dataclass(frozen=True)
class Example:
    """All that one figure shows."""

    model: str
    question_id: str
    question: str
    #: The model's answer, and the commonest human one.
    answer: str
    expected: str
    iou: float
    #: How many questions are of this figure's kind.
    alike: int
    regions: Regions
    #: The picture as a data URI, if there is one.
    picture: str | None
    #: By region: the weights of the attended regions, and the relevance of the ground truth's.
    attended: pd.Series
    truth: pd.Series
    heat: NDArray[np.float64]


@dataclass(frozen=True)
class Figures:
    """The model that the figures show, if any, and by number those that it has a case for."""

    model: str
    svgs: Mapping[str, bytes]


def thesis_figures(
    given: Mapping[str, pd.DataFrame],
    regions: Mapping[str, Regions],
    attention: Callable[[str], pd.DataFrame],
    rule: str,
    kept: Callable[[str], pd.DataFrame],
    picture: Callable[[str], Path | None],
) -> Figures:
    """The figures for the model that made the selection, or else the first with marked answers.

    ``given`` has the result tables by name, with ``questions`` and ``selection``. ``attention``
    gives a model's weights, and ``kept`` a session's kept samples.
    """
    scores, used = given["question_scores"], given["trials"][given["trials"].used]
    marked = scores.model[scores.correct.notna()].unique().tolist()
    model = next(
        (name for name in [*given["selection"].model.unique(), *marked] if name in marked), ""
    )
    if not model:
        return Figures("", {})
    scores, weights, svgs = scores[scores.model == model], attention(model), {}
    sources = sources_of(given["sessions"][among(given["sessions"].session, used.session)])
    for number, (key, alike) in examples(scores).items():
        asked, score, truth, own, trials = (
            table[table.question_id == key]
            for table in (given["questions"], scores, given["ground_truth"], weights, used)
        )
        question = asked.iloc[0]
        image = question.image_id
        example = Example(
            model=model,
            question_id=key,
            question=question.question,
            answer=score.answer.fillna("").iloc[0],
            expected=Counter([*question.answers, "?"]).most_common(1)[0][0],
            iou=score.iou.iloc[0],
            alike=alike,
            regions=regions[image],
            picture=embed([image], picture, _PICTURE_BYTES, silent).uris.get(image),
            attended=attended(own, rule).set_index("region").weight,
            truth=truth.set_index("region").relevance,
            heat=trace(trials.assign(traced=False), kept, silent).heat[key],
        )
        svgs[number] = _drawn(number, example, sources)
    return Figures(model, svgs)


def _drawn(number: str, example: Example, sources: Sources) -> bytes:
    """The model's attention, the gaze, and the gaze on regions."""
    regions = example.regions
    scale = _PANEL / max(regions.width, regions.height)
    size = np.array([regions.width, regions.height]) * scale
    corners = (regions.boxes * scale).clip(0, [*size, *size])

    def boxes(values: pd.Series, others: pd.Series) -> list[dict[str, float]]:
        return [
            dict(zip("xy", corners[n, :2], strict=True))
            | dict(zip("wh", corners[n, 2:] - corners[n, :2], strict=True))
            | {"level": value / values.max(), "shared": n in others.index}
            for n, value in values.sort_values().items()
        ]

    texts = {"model": 30, "question_id": 30, "question": 110, "answer": 30, "expected": 30}
    return render(
        "thesis_figure",
        number=number,
        title=TITLES[number],
        example=example,
        text={key: printable(clipped(getattr(example, key), most)) for key, most in texts.items()},
        sources=sources,
        panel=_PANEL,
        width=round(size[0], 1),
        height=round(size[1], 1),
        attended=boxes(example.attended, example.truth),
        truth=boxes(example.truth, example.attended),
        heat=_heat_picture(example.heat, regions),
    )


def _heat_picture(heat: NDArray[np.float64], regions: Regions) -> str:
    levels = Image.fromarray(blurred(heat, regions.width, regions.height))
    picture, file = Image.new("RGBA", (256, 256), _VERMILION), io.BytesIO()
    picture.putalpha(levels.resize(picture.size, Image.Resampling.BICUBIC))
    picture.save(file, "PNG")
    return data_uri(file.getvalue(), "image/png")
