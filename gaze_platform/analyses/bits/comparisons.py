"""Each trial's bits in each comparison: the difference of two scores, from fits to other images."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from gaze_platform.analyses.bits.fit import FOLDS, Design, Floats, Terms, fit, log2_gain
from gaze_platform.analyses.bits.predictors import Features, features
from gaze_platform.metrics.intervals import MIN_IMAGES
from gaze_platform.metrics.lattice import CELLS, Cells, Numbers, Sparse, TrialMaps
from gaze_platform.schemas.dataframes import among

MODEL, WRONG = "model", "wrong map"
#: By the value of ``beyond``: the fit that is scored, and the fit that it has to beat.
COMPARISONS: dict[str, tuple[Terms, Terms]] = {
    "position": ((MODEL,), ()),
    "regions": (("regions", MODEL), ("regions",)),
    "edges": (("edges", MODEL), ("edges",)),
    "other-questions": ((MODEL,), (WRONG,)),
}
#: By comparison: a row per trial by its number, with a column for all of its time and one for each
#: time window, which is NaN if it has no gaze there. A comparison needs five images.
TrialBits = dict[str, pd.DataFrame]
#: The maps ``regions`` and ``edges``, where the study has them, each by image id.
Baselines = Mapping[str, Mapping[str, Cells]]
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
    trials: TrialMaps,
    maps: Mapping[str, Cells],
    baselines: Baselines,
    wanted: Iterable[str] = COMPARISONS,
    starts: Fits | None = None,
) -> TrialBits:
    """A model's bits in the ``wanted`` comparisons. ``maps`` has its attention by question.

    A fit begins at its coefficients in ``starts``, which saves time, or else is added to them.
    """
    trials = trials.where(np.asarray(among(trials.rows.question_id, maps)))
    return _compare(trials, partial(for_model, maps), baselines, wanted, starts)


def reference_bits(trials: TrialMaps, baselines: Baselines) -> dict[str, TrialBits]:
    """The bits of position, of each baseline, and of ``people``."""
    found = {}
    for name in ("position", *baselines):
        if (some := trials.where(_usable(trials, name, baselines))).images >= MIN_IMAGES:
            fitter, terms = Fitter(some, baselines), COMPARISONS[name][1]
            scores = fitter.scores(fitter.fits([(), terms], {}))
            found[name] = (
                {"position": scores[terms] - scores[()]} if terms else {"uniform": scores[()]}
            )
    shared = trials.where(np.bincount(trials.question)[trials.question] > 1)
    people = _compare(shared, for_people, baselines, COMPARISONS)
    return found | ({"people": people} if people else {})


def held_out_probabilities(
    trials: TrialMaps, maps: Mapping[str, Cells], fits: Fits
) -> Iterator[tuple[str, Cells]]:
    """By question, each cell's probability under position and a model, given its ``starts``."""
    trials = trials.where(np.asarray(among(trials.rows.question_id, maps)))
    for key, image in dict(zip(trials.rows.question_id, trials.image, strict=True)).items():
        gains = log2_gain([features(maps[key][None])], fits[MODEL,][image % FOLDS], 1)
        yield key, 2 ** gains[0] / CELLS


def _compare(
    trials: TrialMaps,
    fitter_for: Callable[[TrialMaps, Baselines], "Fitter"],
    baselines: Baselines,
    wanted: Iterable[str],
    starts: Fits | None = None,
) -> TrialBits:
    """Comparisons that rest on the same trials share their fits."""
    alike: dict[bytes, list[str]] = {}
    for beyond in wanted:
        alike.setdefault(_usable(trials, beyond, baselines).tobytes(), []).append(beyond)
    found: TrialBits = {}
    for usable, names in alike.items():
        if (some := trials.where(np.frombuffer(usable, bool))).images >= MIN_IMAGES:
            fitter = fitter_for(some, baselines)
            needed = [terms for name in names for terms in COMPARISONS[name]]
            found |= fitter.bits(fitter.fits(needed, {} if starts is None else starts), names)
    return {beyond: found[beyond] for beyond in wanted if beyond in found}


def _usable(trials: TrialMaps, beyond: str, baselines: Baselines) -> NDArray[np.bool_]:
    if beyond == "position":
        return np.ones(len(trials), bool)
    if beyond == "other-questions":
        return _questions_of_image(trials)[1] > 1
    return np.asarray(among(trials.rows.image_id, baselines.get(beyond, {})))


def _questions_of_image(trials: TrialMaps) -> tuple[Numbers, Numbers]:
    """For each trial: the first question of its image, and how many that image has."""
    first = trials.question[trials.image.searchsorted(trials.image)]
    last = trials.question[trials.image.searchsorted(trials.image, "right") - 1]
    return first, last - first + 1


def for_model(maps: Mapping[str, Cells], trials: TrialMaps, baselines: Baselines) -> "Fitter":
    """A model has one map for each question, whoever looks."""
    each = [maps[key] for key in trials.rows.question_id.unique()]
    return Fitter(trials, baselines, Features.of(each))


def for_people(trials: TrialMaps, baselines: Baselines) -> "Fitter":
    """A question's map is all of its gaze, less that of the subject who is to be predicted."""
    pooled = (_summing(trials.question) @ trials.whole).toarray()
    asked = np.concatenate([np.arange(len(pooled)), trials.question])
    own = sparse.vstack([sparse.csr_array(pooled.shape), trials.whole], "csr")
    maps = Features(lambda units: pooled[asked[units]] - own[units].toarray(), len(asked))
    seen = pd.MultiIndex.from_arrays([trials.question, trials.subject])

    def unit_of(question: Numbers, subject: Numbers) -> Numbers:
        trial = seen.get_indexer(pd.MultiIndex.from_arrays([question, subject]))
        return np.where(trial < 0, question, len(pooled) + trial)

    return Fitter(trials, baselines, maps, unit_of)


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
        trials: TrialMaps,
        baselines: Baselines,
        model: Design | None = None,
        unit_of: UnitOf = lambda question, _: question,
    ) -> None:
        self._trials, self._baselines, self._unit_of = trials, baselines, unit_of
        self._designs: dict[str, Design] = {MODEL: model, WRONG: model} if model else {}
        self._unit = unit_of(trials.question, trials.subject)
        self._image = np.zeros(self._unit.max() + 1, np.intp)
        self._image[trials.question] = self._image[self._unit] = trials.image

    def _maps(self, baseline: str) -> list[Cells]:
        return [self._baselines[baseline][key] for key in self._trials.rows.image_id.unique()]

    def _design(self, name: str) -> Design:
        if name not in self._designs:
            by_image, image = Features.of(self._maps(name)), self._image
            self._designs[name] = lambda units: by_image(image[units])
        return self._designs[name]

    def _gaze(self, unit: Numbers) -> tuple[Sparse, Numbers]:
        """The gaze that each unit has to predict, and the unit's fold."""
        question = self._trials.question
        gaze = _summing(unit, 1 / np.bincount(question)[question]) @ self._trials.whole
        return gaze, self._image[: gaze.shape[0]] % FOLDS

    def _fit(self, unit: Numbers, wanted: Sequence[Terms], starts: Fits) -> Fits:
        designs = {name: self._design(name) for terms in wanted for name in terms}
        known = [starts[terms] for terms in wanted] if starts.keys() >= set(wanted) else None
        return dict(zip(wanted, fit(designs, wanted, *self._gaze(unit), known), strict=True))

    def _without_model(self, terms: Terms) -> Floats:
        gaze, digest = self._gaze(self._trials.question)[0], hashlib.sha256()
        maps = (cells for name in terms for cells in self._maps(name))
        for array in (*maps, gaze.data, gaze.indices, gaze.indptr, self._trials.image):
            digest.update(array.tobytes())
        if (key := digest.digest()) not in _KNOWN_FITS:
            if len(_KNOWN_FITS) >= _MOST_KNOWN:
                _KNOWN_FITS.clear()
            _KNOWN_FITS[key] = self._fit(self._trials.question, [terms], {})[terms]
        return _KNOWN_FITS[key]

    def _later(self, rows: Numbers, steps: Numbers | int) -> Numbers:
        """The units for these trials' subjects on a later question of the image, in a circle."""
        first, count = (each[rows] for each in _questions_of_image(self._trials))
        question = first + (self._trials.question[rows] - first + steps) % count
        return self._unit_of(question.astype(np.intp), self._trials.subject[rows])

    def fits(self, wanted: Iterable[Terms], starts: Fits) -> Fits:
        """The fit for wrong maps is left out if an image's questions all have the same map."""
        wanted = list(dict.fromkeys(wanted))
        found = {t: self._without_model(t) for t in wanted if not {MODEL, WRONG} & set(t)}
        if with_model := [terms for terms in wanted if MODEL in terms]:
            found |= self._fit(self._unit, with_model, starts)
        if (WRONG,) in wanted:
            wrong, design = self._later(np.arange(len(self._trials)), 1), self._design(MODEL)
            pairs = dict.fromkeys(zip(self._unit.tolist(), wrong.tolist(), strict=True))
            if not all(np.array_equal(*design(np.array(pair, np.intp))) for pair in pairs):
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
        found = self._scores(_summing(self._trials.question).T.tocsr(), blind)
        found |= self._scores(_summing(self._unit).T.tocsr(), right)
        return found | (self._scores(self._other_questions(), wrong) if wrong else {})

    def _other_questions(self) -> Sparse:
        """A row per trial, which averages the units of its image's other questions."""
        others = _questions_of_image(self._trials)[1] - 1
        rows = np.arange(len(others)).repeat(others)
        steps = np.arange(len(rows)) - rows.searchsorted(rows) + 1
        return sparse.csr_array((1 / others[rows], (rows, self._later(rows, steps))))

    def _scores(self, mean: Sparse, fits: Fits) -> dict[Terms, pd.DataFrame]:
        """``mean`` has a row per trial, with the weight of each unit that predicts it."""
        trials, parts = self._trials, self._trials.parts.shape[1] // CELLS
        scores = {terms: np.empty((len(trials), parts)) for terms in fits}
        for fold, rows in _batches(trials) if fits else ():
            units, gaze = np.unique(mean[rows].indices).astype(np.intp), trials.parts[rows].tocoo()
            weights, (part, cell) = mean[rows][:, units], np.divmod(gaze.col, CELLS)
            seen = np.bincount(place := gaze.row * parts + part, minlength=len(rows) * parts)
            known = {name: self._design(name)(units) for name in set().union(*fits)}
            for terms, coefficients in fits.items():
                own = [known[name] for name in terms]
                gains = weights @ log2_gain(own, coefficients[fold], len(units))
                each = gaze.data * gains[gaze.row, cell]
                sums = np.bincount(place, each, len(seen))
                scores[terms][rows] = np.where(seen, sums, np.nan).reshape(-1, parts)
        return {terms: pd.DataFrame(own, trials.rows.index) for terms, own in scores.items()}


def _batches(trials: TrialMaps) -> Iterator[tuple[int, Numbers]]:
    """A fold, and the rows of the trials on a few of its images."""
    each = np.split(np.arange(len(trials)), np.flatnonzero(np.diff(trials.image)) + 1)
    count = max(_SCORED_AT_ONCE * len(each) // len(trials), 1)
    for fold in range(FOLDS):
        own = each[fold::FOLDS]
        yield from (
            (fold, np.concatenate(own[at : at + count])) for at in range(0, len(own), count)
        )
