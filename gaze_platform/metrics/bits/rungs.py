"""Each trial's bits in each comparison: the difference of two scores, from fits to other images."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from gaze_platform.metrics.bits.fit import FOLDS, Design, Floats, Terms, fit, log2_gain
from gaze_platform.metrics.bits.layers import Features, Layer
from gaze_platform.metrics.bits.views import CELLS, Numbers, Views
from gaze_platform.metrics.blind import Sparse
from gaze_platform.metrics.intervals import MIN_IMAGES
from gaze_platform.schemas.dataframes import among

MODEL, WRONG = "model", "wrong map"
#: By the value of ``beyond``: the fit that is scored, and the fit that it has to beat.
COMPARISONS: dict[str, tuple[Terms, Terms]] = {
    "position": ((MODEL,), ()),
    "regions": (("regions", MODEL), ("regions",)),
    "edges": (("edges", MODEL), ("edges",)),
    "other-questions": ((MODEL,), (WRONG,)),
}
#: By comparison: a row per trial by its number, and a column per part of its time. A comparison
#: that has fewer than five images is absent.
TrialBits = dict[str, pd.DataFrame]
#: The maps ``regions`` and ``edges``, where the study has them, each by image id.
Baselines = Mapping[str, Mapping[str, Layer]]
#: The coefficients of some fits, as [folds, terms].
Fits = dict[Terms, Floats]
#: Gives the unit that predicts each of some subjects on a question.
UnitOf = Callable[[Numbers, Numbers], Numbers]
#: The fits without a model, by a digest of their gaze and maps. All models share them.
_KNOWN_FITS: dict[bytes, Floats] = {}
_MOST_KNOWN = 256
#: Roughly how many trials are scored together, which bounds the memory.
_SCORED_AT_ONCE = 96


def model_bits(
    views: Views,
    layers: Mapping[str, Layer],
    baselines: Baselines,
    wanted: Iterable[str] = COMPARISONS,
    starts: Fits | None = None,
) -> TrialBits:
    """A model's bits in the ``wanted`` comparisons. ``layers`` has its attention by question.

    A fit begins at its coefficients in ``starts``, which saves time, or else is added to them.
    """
    views = views.where(np.asarray(among(views.rows.question_id, layers)))
    return _compare(views, partial(for_model, layers), baselines, wanted, starts)


def reference_bits(views: Views, baselines: Baselines) -> dict[str, TrialBits]:
    """The bits of position, of each baseline, and of ``people``."""
    found = {}
    for name in ("position", *baselines):
        if _enough(some := views.where(_usable(views, name, baselines))):
            fitter, terms = Fitter(some, baselines), COMPARISONS[name][1]
            scores = fitter.scores(fitter.fits([(), terms], {}))
            found[name] = (
                {"position": scores[terms] - scores[()]} if terms else {"uniform": scores[()]}
            )
    shared = views.where(np.bincount(views.question)[views.question] > 1)
    people = _compare(shared, for_people, baselines, COMPARISONS)
    return found | ({"people": people} if people else {})


def _compare(
    views: Views,
    fitter_for: Callable[[Views, Baselines], "Fitter"],
    baselines: Baselines,
    wanted: Iterable[str],
    starts: Fits | None = None,
) -> TrialBits:
    """Comparisons that rest on the same trials share their fits."""
    alike: dict[bytes, list[str]] = {}
    for beyond in wanted:
        alike.setdefault(_usable(views, beyond, baselines).tobytes(), []).append(beyond)
    found: TrialBits = {}
    for usable, names in alike.items():
        if _enough(some := views.where(np.frombuffer(usable, bool))):
            fitter = fitter_for(some, baselines)
            needed = [terms for name in names for terms in COMPARISONS[name]]
            found |= fitter.bits(fitter.fits(needed, {} if starts is None else starts), names)
    return {beyond: found[beyond] for beyond in wanted if beyond in found}


def _usable(views: Views, beyond: str, baselines: Baselines) -> NDArray[np.bool_]:
    if beyond == "position":
        return np.ones(len(views), bool)
    if beyond == "other-questions":
        return _questions_of_image(views)[1] > 1
    return np.asarray(among(views.rows.image_id, baselines.get(beyond, {})))


def _enough(views: Views) -> bool:
    return views.image.max(initial=-1) + 1 >= MIN_IMAGES


def _questions_of_image(views: Views) -> tuple[Numbers, Numbers]:
    """For each trial: the first question of its image, and how many that image has."""
    first = views.question[views.image.searchsorted(views.image)]
    last = views.question[views.image.searchsorted(views.image, "right") - 1]
    return first, last - first + 1


def for_model(layers: Mapping[str, Layer], views: Views, baselines: Baselines) -> "Fitter":
    """A model has one map for each question, whoever looks."""
    maps = Features.of([layers[key] for key in views.rows.question_id.unique()])
    return Fitter(views, baselines, maps)


def for_people(views: Views, baselines: Baselines) -> "Fitter":
    """A question's map is all of its gaze, less that of the subject who is to be predicted."""
    pooled = (_summing(views.question) @ views.whole).toarray()
    asked = np.concatenate([np.arange(len(pooled)), views.question])
    own = sparse.vstack([sparse.csr_array(pooled.shape), views.whole], "csr")
    maps = Features(lambda units: pooled[asked[units]] - own[units].toarray(), len(asked))
    trials = pd.MultiIndex.from_arrays([views.question, views.subject])

    def unit_of(question: Numbers, subject: Numbers) -> Numbers:
        trial = trials.get_indexer(pd.MultiIndex.from_arrays([question, subject]))
        return np.where(trial < 0, question, len(pooled) + trial)

    return Fitter(views, baselines, maps, unit_of)


def _summing(unit: Numbers, weights: Floats | None = None) -> Sparse:
    """The matrix that sums rows of trials into rows of units."""
    values = np.ones(len(unit)) if weights is None else weights
    return sparse.csr_array((values, (unit, np.arange(len(unit)))))


class Fitter:
    """Fits predictors to some trials, and scores each trial under the fit to the other folds.

    ``model`` gives the features of the units. The first units are the questions.
    """

    def __init__(
        self,
        views: Views,
        baselines: Baselines,
        model: Design | None = None,
        unit_of: UnitOf = lambda question, _: question,
    ) -> None:
        self._views, self._baselines, self._unit_of = views, baselines, unit_of
        self._designs: dict[str, Design] = {MODEL: model, WRONG: model} if model else {}
        self._unit = unit_of(views.question, views.subject)
        self._image = np.zeros(self._unit.max() + 1, np.intp)
        self._image[views.question] = self._image[self._unit] = views.image

    def _maps(self, baseline: str) -> list[Layer]:
        return [self._baselines[baseline][key] for key in self._views.rows.image_id.unique()]

    def _design(self, name: str) -> Design:
        if name not in self._designs:
            by_image = Features.of(self._maps(name))
            self._designs[name] = lambda units: by_image(self._image[units])
        return self._designs[name]

    def _gaze(self, unit: Numbers) -> tuple[Sparse, Numbers]:
        """The gaze that each unit has to predict, and the unit's fold."""
        question = self._views.question
        gaze = _summing(unit, 1 / np.bincount(question)[question]) @ self._views.whole
        return gaze, self._image[: gaze.shape[0]] % FOLDS

    def _fit(self, unit: Numbers, wanted: Sequence[Terms], starts: Fits) -> Fits:
        designs = {name: self._design(name) for terms in wanted for name in terms}
        known = [starts[terms] for terms in wanted] if starts.keys() >= set(wanted) else None
        return dict(zip(wanted, fit(designs, wanted, *self._gaze(unit), known), strict=True))

    def _without_model(self, terms: Terms) -> Floats:
        gaze, digest = self._gaze(self._views.question)[0], hashlib.sha256()
        maps = (cells for name in terms for cells in self._maps(name))
        for array in (*maps, gaze.data, gaze.indices, gaze.indptr, self._views.image):
            digest.update(array.tobytes())
        if (key := digest.digest()) not in _KNOWN_FITS:
            if len(_KNOWN_FITS) >= _MOST_KNOWN:
                _KNOWN_FITS.clear()
            _KNOWN_FITS[key] = self._fit(self._views.question, [terms], {})[terms]
        return _KNOWN_FITS[key]

    def _later(self, trials: Numbers, steps: Numbers | int) -> Numbers:
        """The units for these trials' subjects on a later question of the image, in a circle."""
        views = self._views
        first, count = (each[trials] for each in _questions_of_image(views))
        question = first + (views.question[trials] - first + steps) % count
        return self._unit_of(question.astype(np.intp), views.subject[trials])

    def fits(self, wanted: Iterable[Terms], starts: Fits) -> Fits:
        """The fit for wrong maps is left out if an image's questions all have the same map."""
        wanted = list(dict.fromkeys(wanted))
        found = {t: self._without_model(t) for t in wanted if not {MODEL, WRONG} & set(t)}
        if with_model := [terms for terms in wanted if MODEL in terms]:
            found |= self._fit(self._unit, with_model, starts)
        if (WRONG,) in wanted:
            wrong, features = self._later(np.arange(len(self._views)), 1), self._design(MODEL)
            pairs = dict.fromkeys(zip(self._unit.tolist(), wrong.tolist(), strict=True))
            if not all(np.array_equal(*features(np.array(pair, np.intp))) for pair in pairs):
                found |= self._fit(wrong, [(WRONG,)], starts)
        starts.update(found | starts)
        return found

    def bits(self, fits: Fits, comparisons: Iterable[str]) -> TrialBits:
        """The comparisons' bits under these fits. Where no map is wrong, it is exactly 0."""
        scores = self.scores(fits)
        pairs = {name: COMPARISONS[name] for name in comparisons}
        return {name: scores[a] - scores.get(b, scores[a]) for name, (a, b) in pairs.items()}

    def scores(self, fits: Fits) -> dict[Terms, pd.DataFrame]:
        """Each trial's held-out score under each fit, in each part of its time."""
        right = {terms: own for terms, own in fits.items() if MODEL in terms}
        wrong = {terms: own for terms, own in fits.items() if WRONG in terms}
        blind = {terms: own for terms, own in fits.items() if terms not in right | wrong}
        found = self._scores(_summing(self._views.question).T.tocsr(), blind)
        found |= self._scores(_summing(self._unit).T.tocsr(), right)
        return found | (self._scores(self._other_questions(), wrong) if wrong else {})

    def _other_questions(self) -> Sparse:
        """A row per trial, which averages the units of its image's other questions."""
        others = _questions_of_image(self._views)[1] - 1
        trials = np.arange(len(others)).repeat(others)
        steps = np.arange(len(trials)) - trials.searchsorted(trials) + 1
        return sparse.csr_array((1 / others[trials], (trials, self._later(trials, steps))))

    def _scores(self, mean: Sparse, fits: Fits) -> dict[Terms, pd.DataFrame]:
        """``mean`` has a row per trial, with the weight of each unit that predicts it."""
        views, parts = self._views, self._views.parts.shape[1] // CELLS
        scores = {terms: np.empty((len(views), parts)) for terms in fits}
        for fold, rows in _batches(views) if fits else ():
            units, gaze = np.unique(mean[rows].indices).astype(np.intp), views.parts[rows].tocoo()
            weights, (part, cell) = mean[rows][:, units], np.divmod(gaze.col, CELLS)
            features = {name: self._design(name)(units) for name in set().union(*fits)}
            for terms, coefficients in fits.items():
                own = [features[name] for name in terms]
                gains = weights @ log2_gain(own, coefficients[fold], len(units))
                each = gaze.data * gains[gaze.row, cell]
                sums = np.bincount(gaze.row * parts + part, each, len(rows) * parts)
                scores[terms][rows] = sums.reshape(-1, parts)
        return {terms: pd.DataFrame(own, views.rows.index) for terms, own in scores.items()}


def _batches(views: Views) -> Iterator[tuple[int, Numbers]]:
    """A fold, and the rows of the trials on a few of its images."""
    each = np.split(np.arange(len(views)), np.flatnonzero(np.diff(views.image)) + 1)
    count = max(_SCORED_AT_ONCE * len(each) // len(views), 1)
    for fold in range(FOLDS):
        own = each[fold::FOLDS]
        yield from (
            (fold, np.concatenate(own[at : at + count])) for at in range(0, len(own), count)
        )
