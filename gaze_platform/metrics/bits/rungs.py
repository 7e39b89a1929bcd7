"""Each trial's bits on each rung: the difference of two scores, from fits to other images."""

import hashlib
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from gaze_platform.metrics.bits.fit import FOLDS, Design, Floats, fit, log2_gain
from gaze_platform.metrics.bits.layers import FEATURES, Features, Layer
from gaze_platform.metrics.bits.views import CELLS, Numbers, Views
from gaze_platform.metrics.blind import Sparse
from gaze_platform.metrics.intervals import MIN_IMAGES
from gaze_platform.schemas.dataframes import among

RUNGS = ("position", "regions", "other-questions")
#: By rung, which is a value of ``beyond``: a row per view by its number, and a column per part of
#: its time. A rung that has fewer than five images is absent.
TrialBits = dict[str, pd.DataFrame]
#: By image, the layer ``regions``; None where there is none.
Boxes = Mapping[str, Layer] | None
#: The floors' coefficients, by a digest of their gaze and boxes. They are the same for all models.
_KNOWN_FITS: dict[bytes, Floats] = {}
_MOST_KNOWN = 256
#: By the name of a fit, the coefficients from which the next one of that name starts.
Starts = dict[str, Floats]
#: Roughly how many views are scored together, which bounds the memory.
_SCORED_AT_ONCE = 96


class _Fitted(NamedTuple):
    """Five fits. The first units are the questions, and any others are single views."""

    design: Design
    coefficients: Floats
    #: Per view, the unit that predicts it.
    unit: Numbers


def model_bits(
    views: Views,
    layers: Mapping[str, Layer],
    boxes: Boxes,
    position: bool = True,
    starts: Starts | None = None,
) -> TrialBits:
    """A model's rungs. ``layers`` has its attention by question.

    Without ``position``, that rung may be left out where the boxes' rung is there. Calls that
    share their ``starts`` are quicker.
    """
    views = views.where(np.asarray(among(views.rows.question_id, layers)))
    if not _enough(views):
        return {}
    return rung_bits(views, model_fits(views, layers, boxes, position, starts))


def model_fits(
    views: Views,
    layers: Mapping[str, Layer],
    boxes: Boxes,
    position: bool = True,
    starts: Starts | None = None,
) -> dict[str, _Fitted]:
    """The fits with and without a model, which has a layer for each of the views' questions."""
    maps = [layers[key] for key in views.rows.question_id.unique()]
    own = Features.of(maps)
    # The fit without the boxes also gives the rung of other questions, if a picture has two.
    alone = position or boxes is None or len(maps) > views.image.max() + 1
    return _fits(views, own, views.question, _Floors(views, boxes, alone), starts)


def reference_bits(views: Views, boxes: Boxes) -> dict[str, TrialBits]:
    """The two baselines' rungs, and those of ``people``."""
    if not _enough(views):
        return {}
    floors = _Floors(views, boxes)
    scores = _scores(views, floors.fits)
    found = {"position": {"uniform": scores["position"]}}
    if boxes is not None:
        found["regions"] = {"position": scores["regions"] - scores["position"]}
    shared = views.where(np.bincount(views.question)[views.question] > 1)
    if _enough(shared):
        floors = floors if len(shared) == len(views) else _Floors(shared, boxes)
        found["people"] = _people_bits(shared, floors)
    return found


def _enough(views: Views) -> bool:
    return views.image.max(initial=-1) + 1 >= MIN_IMAGES


def _people_bits(views: Views, floors: "_Floors") -> TrialBits:
    """A question's layer is all of its gaze, and a view's is that less its own."""
    pooled = (_summing(views.question) @ views.whole).toarray()
    question = np.concatenate([np.arange(len(pooled)), views.question])
    own = sparse.vstack([sparse.csr_array(pooled.shape), views.whole], "csr")
    others = Features(lambda units: pooled[question[units]] - own[units].toarray(), len(question))
    return rung_bits(views, _fits(views, others, len(pooled) + np.arange(len(views)), floors))


def _summing(unit: Numbers, weights: Floats | None = None) -> sparse.csr_array:
    """The matrix that sums rows of views into rows of units."""
    values = np.ones(len(unit)) if weights is None else weights
    return sparse.csr_array((values, (unit, np.arange(len(unit)))))


def _images_of(views: Views, unit: Numbers) -> Numbers:
    image = np.zeros(unit.max() + 1, np.intp)
    image[views.question] = image[unit] = views.image
    return image


def _gaze_and_folds(views: Views, unit: Numbers) -> tuple[Sparse, Numbers]:
    gaze = _summing(unit, 1 / np.bincount(views.question)[views.question]) @ views.whole
    return gaze, _images_of(views, unit) % FOLDS


def _floor(views: Views, design: Design, size: int, layers: list[Layer]) -> _Fitted:
    """A fit without a model, cached for all models. ``layers`` stands for ``design`` in the key."""
    unit = views.question
    gaze, fold = _gaze_and_folds(views, unit)
    key = hashlib.sha256()
    for array in (*layers, gaze.data, gaze.indices, gaze.indptr, _images_of(views, unit)):
        key.update(array.tobytes())
    if key.digest() not in _KNOWN_FITS:
        if len(_KNOWN_FITS) >= _MOST_KNOWN:
            _KNOWN_FITS.clear()
        (_KNOWN_FITS[key.digest()],) = fit(design, gaze, fold, [size])
    return _Fitted(design, _KNOWN_FITS[key.digest()], unit)


class _Floors:
    """The fits that know ``position`` alone, and position and the boxes."""

    def __init__(self, views: Views, boxes: Boxes, position: bool = True) -> None:
        def nothing(units: Numbers) -> NDArray[np.float32]:
            return np.empty((len(units), 0, CELLS), np.float32)

        self.fits = {"position": _floor(views, nothing, 0, [])} if position else {}
        #: The features of the boxes by image, if there are boxes.
        self.boxes: Features | None = None
        if boxes is not None:
            maps = [boxes[key] for key in views.rows.image_id.unique()]
            self.boxes = own = Features.of(maps)
            image = _images_of(views, views.question)
            self.fits["regions"] = _floor(views, lambda units: own(image[units]), FEATURES, maps)


def _fits(
    views: Views, layer: Design, unit: Numbers, floors: _Floors, starts: Starts | None = None
) -> dict[str, _Fitted]:
    """The floors' fits, with ``own`` (position and layer) and ``both`` (also the boxes)."""
    boxes, image, starts = floors.boxes, _images_of(views, unit), {} if starts is None else starts

    def design(units: Numbers) -> NDArray[np.float32]:
        return layer(units) if boxes is None else np.hstack([boxes(image[units]), layer(units)])

    sizes = {"own": FEATURES} if "position" in floors.fits else {}
    sizes |= {} if boxes is None else {"both": 2 * FEATURES}
    known = [starts[name] for name in sizes] if starts.keys() >= sizes.keys() else None
    found = fit(design, *_gaze_and_folds(views, unit), list(sizes.values()), known)
    starts.update(zip(sizes, found, strict=True))
    return floors.fits | {name: _Fitted(design, starts[name], unit) for name in sizes}


def rung_bits(views: Views, fits: Mapping[str, _Fitted]) -> TrialBits:
    """The differences between the fits' held-out scores."""
    scores = _scores(views, fits)
    found = {"position": scores["own"] - scores["position"]} if "own" in scores else {}
    if "both" in scores:
        found["regions"] = scores["both"] - scores["regions"]
    paired = scores["swapped"].iloc[:, 0].notna().to_numpy()
    if _enough(views.where(paired)):
        found["other-questions"] = (scores["own"] - scores["swapped"])[paired]
    # Attention that is the same for each question should get 0, not the rounding of its sums.
    return {rung: bits.round(12) + 0.0 for rung, bits in found.items()}


def _scores(views: Views, fits: Mapping[str, _Fitted]) -> dict[str, pd.DataFrame]:
    """Each view's held-out score under each fit.

    ``swapped`` is its score under the fit ``own``, given the layers of its image's other questions.
    """
    parts = views.parts.shape[1] // CELLS
    scores = {name: np.full((len(views), parts), np.nan) for name in (*fits, "swapped")}
    for fold, images in _few_images(views):
        rows = np.concatenate(images)
        question, gaze = views.question[rows], views.parts[rows].tocoo()
        part, cell = np.divmod(gaze.col, CELLS)
        place, features = gaze.row * parts + part, {}
        for name, (design, coefficients, unit) in fits.items():
            swaps = name == "own" and len(np.unique(question)) > len(images)
            units = np.union1d(question, unit[rows])
            if design not in features:
                features[design] = design(units)
            gains = log2_gain(features[design], coefficients[fold])
            terms = gaze.data * gains[units.searchsorted(unit[rows])[gaze.row], cell]
            scores[name][rows] = np.bincount(place, terms, len(rows) * parts).reshape(-1, parts)
            for own in images if swaps else ():
                asked = views.question[own]
                if asked[0] != asked[-1]:
                    here = np.union1d(asked, unit[own])
                    others = _other_questions(
                        gains[units.searchsorted(here)],
                        here.searchsorted(unit[own]),
                        asked - asked[0],
                        views.subject[own],
                    )
                    seen = views.parts[own].toarray().reshape(-1, parts, CELLS)
                    scores["swapped"][own] = np.vecdot(seen, others[:, None])
    return {name: pd.DataFrame(values, views.rows.index) for name, values in scores.items()}


def _few_images(views: Views) -> Iterator[tuple[int, list[Numbers]]]:
    """Batches of a few images of one fold: the fold, and the rows of each image's views."""
    each = np.split(np.arange(len(views)), np.flatnonzero(np.diff(views.image)) + 1)
    count = max(_SCORED_AT_ONCE * len(each) // len(views), 1)
    for fold in range(FOLDS):
        own = each[fold::FOLDS]
        yield from ((fold, own[at : at + count]) for at in range(0, len(own), count))


def _other_questions(gains: Floats, own: Numbers, question: Numbers, subject: Numbers) -> Floats:
    """Per view of one image, the mean of the units that predict its subject on other questions.

    Where the subject saw such a question, that is the unit of their view, so that nobody is
    predicted by their own gaze.
    """
    subject, count = np.unique(subject, return_inverse=True)[1], question[-1] + 1
    chosen = np.zeros((subject.max() + 1, len(gains)))
    chosen[:, :count] = 1
    chosen[subject, question] = 0
    chosen[subject, own] = 1
    return ((chosen @ gains)[subject] - gains[own]) / (count - 1)
