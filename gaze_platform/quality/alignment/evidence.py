"""How well gaze fits a layer, and when another reading fits clearly better.

A *layer* is a map on 32 × 32 cells. The *fit* is a shuffled NSS: the layer's standard score under
the gaze, less that of the other pictures' layers. So a liking for the centre, or for the top,
earns nothing under any reading.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.fft import fftshift, irfft2, rfft2
from scipy.special import stdtrit

from gaze_platform.metrics.intervals import MIN_IMAGES
from gaze_platform.metrics.lattice import CELLS, SIDE, spreading
from gaze_platform.quality.alignment.kinds import REORDERED, Misalignment, Move, Points, offset

Rows = NDArray[np.float32]
#: A reading is clearly better if it passes two one-sided t-tests over the images at this level: its
#: fit is above that of the other reading, and above 0.
_LEVEL = 0.002
#: With few images that level is out of reach. This looser one applies if the reading's lead is over
#: ``_CLEAR`` standard errors, as estimated from the fits of all readings.
_LOOSE_LEVEL, _CLEAR = 0.025, 5
#: The other reading must also have at most this share of its fit.
_MOST_SHARE = 0.85
#: An offset is tried if it is so many cells or more, and the given place has at most this share of
#: its fit.
_LEAST_OFFSET, _MOST_SHARE_IN_PLACE = 2, 0.6
#: Another order of the pictures is tried if the given one has at most this share of its fit, and if
#: it beats chance at this level.
_MOST_SHARE_IN_ORDER, _ORDER_LEVEL = 0.7, 0.01
_BLUR = spreading(np.arange(SIDE), SIDE, 0.75)
_PLACE = ("image_left", "image_top", "image_width", "image_height", "screen_width", "screen_height")


@dataclass(frozen=True)
class Gaze:
    """Trials and their gaze points. A point's ``row`` is the position of its trial."""

    trials: pd.DataFrame
    points: Points

    @staticmethod
    def of(trials: pd.DataFrame, points: Iterable[tuple[str, pd.DataFrame]]) -> "Gaze":
        """From trials with their ``image_id``, and each session's ``pooled_points``."""
        rows_of, numbers, found = trials.groupby("session").indices, trials.trial.to_numpy(), []
        for key, own in points:
            at = pd.Index(numbers[rows_of[key]]).get_indexer(own.trial.to_numpy())
            values = [own[name].to_numpy(float) for name in ("time_ms", "x_rel", "y_rel")]
            found.append(np.array([rows_of[key][at], *values])[:, (at >= 0) & (values[0] > 0)])
        rows, time_ms, x, y = np.concatenate([np.empty((4, 0)), *found], axis=1)
        row = rows.astype(np.intp)
        place = trials.reindex(columns=[f"{name}_px" for name in _PLACE]).to_numpy(float, copy=True)
        place[:, 4:] = np.where(np.isnan(place[:, 4:]), place[:, 2:4], place[:, 4:])  # no screen
        share = time_ms / np.bincount(row, time_ms)[row]
        return Gaze(trials.reset_index(drop=True), Points(row, share, x, y, *place.T.take(row, 1)))

    def by_subject(self) -> Iterator[tuple[NDArray[np.intp], "Gaze"]]:
        """Each subject's rows among these trials, and their gaze."""
        subject, names = pd.factorize(self.trials.subject)
        of_point = subject[self.points.row]
        ends = np.bincount(of_point, minlength=len(names)).cumsum()
        for number, own in enumerate(np.split(of_point.argsort(kind="stable"), ends)[:-1]):
            rows = np.flatnonzero(subject == number)
            points = Points(*(column[own] for column in self.points))
            trials = self.trials.iloc[rows].reset_index(drop=True)
            yield rows, Gaze(trials, points._replace(row=rows.searchsorted(points.row)))

    def cells(self, move: Move | None = None, into: NDArray[np.intp] | None = None) -> Rows:
        """The share of each trial's time in each cell, after ``move`` is applied to the points.

        With ``into``, trial i is added to row ``into[i]`` of the result.
        """
        points = self.points
        x, y = (place * SIDE for place in (move(points) if move else (points.x, points.y)))
        on = (x >= 0) & (x < SIDE) & (y >= 0) & (y < SIDE)
        into = np.arange(len(self.trials)) if into is None else into
        cell = into[points.row[on]] * CELLS + y[on].astype(int) * SIDE + x[on].astype(int)
        sums = np.bincount(cell, points.share[on], (into.max(initial=-1) + 1) * CELLS)
        return sums.astype(np.float32).reshape(-1, CELLS)


def standard_scores(layers: np.ndarray) -> Rows:
    """The z-scores of each layer, or zeros for a flat one.

    They are taken of the layer's blurred square root, so that no single peak decides the fit.
    """
    layers = np.asarray(layers, float).reshape(-1, CELLS)
    least, most = layers.min(axis=1, keepdims=True), layers.max(axis=1, keepdims=True)
    level = (layers - least) / np.where(most - least > most / 1e9, most - least, np.inf)
    square = np.sqrt(level).astype(np.float32).reshape(-1, SIDE, SIDE)
    scores = (_BLUR.T @ square @ _BLUR).reshape(-1, CELLS)
    scores -= scores.mean(axis=1, keepdims=True)
    return scores / np.maximum(scores.std(axis=1, keepdims=True), 1e-6)


def own_part(scores: Rows) -> Rows:
    """Each row less the mean of all rows, which removes what is common to all pictures."""
    return scores - scores.mean(axis=0) if len(scores) else scores


def fit(gaze: Rows, own: Rows) -> Rows:
    """The mean score under the gaze: the dot product of each pair of rows."""
    return np.einsum("ij,ij->i", gaze, own)


def fits_by_offset(gaze: Rows, own: Rows) -> Rows:
    """The sum of the rows' fits under each offset of up to half the picture. The centre is none."""
    one, other = (rfft2(rows.reshape(-1, SIDE, SIDE), (2 * SIDE, 2 * SIDE)) for rows in (gaze, own))
    within = slice(SIDE // 2, -SIDE // 2 + 1)
    return fftshift(irfft2((one.conj() * other).sum(axis=0)))[within, within]


def likely_offset(fits: np.ndarray, points: Points, by_bars: bool = False) -> list[Misalignment]:
    """The offset at the peak of a mean ``fits_by_offset``, if it is worth testing.

    One ``by_bars`` is twice as far, and along one axis, which tells it from a tracker's drift.
    """
    centre = SIDE // 2
    row, column = np.unravel_index(fits[1:-1, 1:-1].argmax(), (SIDE - 1, SIDE - 1))
    near = fits[row : row + 3, column : column + 3]
    peak, cells = near[1, 1], np.array([column, row]) + 1.0 - centre
    less, more = np.sort(np.abs(cells))
    far = more >= 2 * _LEAST_OFFSET and less <= 1 if by_bars else more >= _LEAST_OFFSET
    if not far or fits[centre, centre] >= _MOST_SHARE_IN_PLACE * peak:
        return []
    # The top of a parabola through three cells lies between their centres.
    before, after = near[[1, 0], [0, 1]], near[[1, 2], [2, 1]]
    cells += ((after - before) / np.maximum(2 * peak - before - after, 1e-9)).clip(-1, 1) / 2
    across, down = (cells / SIDE).tolist()
    kind = offset(across, down, points)
    return [kind] if peak > kind.least_fit else []


def likely_order(gaze: Rows, own: Rows) -> NDArray[np.intp] | None:
    """For each row of gaze the layer that it belongs to, if that order is worth testing.

    Any gaze fits the best of many orders well. So the order must fit clearly better than the best
    ones for the same gaze flipped and mirrored, which match no other picture except by chance.
    """
    roots = own_part(np.sqrt(gaze)).reshape(-1, SIDE, SIDE)
    # Cells in which all pictures differ, as near the centre, must not drown the others.
    layers = own_part(own) / (own.std(axis=0) + 0.3 * own.std() + 1e-6)

    def each_with_each(cells: Rows) -> Rows:
        fits = cells.reshape(-1, CELLS) @ layers.T
        fits /= fits.std(axis=1, keepdims=True) + 1e-6
        return fits / (fits.std(axis=0) + 1e-6)

    fits = each_with_each(roots)
    given = fits.diagonal()
    if given.mean() >= _MOST_SHARE_IN_ORDER * fits.max(axis=1).mean():
        return None
    from scipy.optimize import linear_sum_assignment  # slow to import, and seldom needed

    trials, order = linear_sum_assignment(fits, maximize=True)
    best = lead = fits[trials, order]
    for axes in (1, 2, (1, 2)):
        np.fill_diagonal(chance := each_with_each(np.flip(roots, axes)), given)
        lead = lead - chance[linear_sum_assignment(chance, maximize=True)] / 3
    is_worse = given.mean() < _MOST_SHARE_IN_ORDER * best.mean()
    return order if is_worse and _is_above_zero(lead, _ORDER_LEVEL) else None


def _is_above_zero(values: np.ndarray, level: float) -> bool:
    """By a one-sided t-test."""
    margin = stdtrit(len(values) - 1, 1 - level) / np.sqrt(len(values))
    return bool(values.mean() > margin * values.std(ddof=1))


class Better(NamedTuple):
    """A reading that fits clearly better than the given one."""

    kind: Misalignment
    fit: float
    other_fit: float
    images: int


class Fits:
    """An input's fit on each image, as given and under each misalignment.

    ``rows`` has a row for each of ``images``, which may repeat. Its first column is the given
    reading, and the others are those of ``misalignments``. An input that knows nothing has 0.
    """

    def __init__(self, rows: np.ndarray, images: np.ndarray, kinds: Iterable[Misalignment]) -> None:
        image = np.unique(images, return_inverse=True)[1]
        counts = np.bincount(image)
        self._all = np.array([np.bincount(image, own) / counts for own in rows.T])
        self._given, *others = self._all
        self._others: Mapping[Misalignment, np.ndarray] = dict(zip(kinds, others, strict=True))

    def __bool__(self) -> bool:
        """Whether there are enough images to test."""
        return len(self._given) >= MIN_IMAGES

    def better(self) -> Better | None:
        """The reading that fits best, of those that are clearly better than the given one."""
        if not self:
            return None
        given, *means = self._all.mean(axis=1)
        found = [
            Better(kind, given, mean, len(other))
            for (kind, other), mean in zip(self._others.items(), means, strict=True)
            if mean > given and self._is_clearly_better(other, self._given, kind)
        ]
        # The best order of all fits at least as well as a shift by one trial, but says less.
        return max(found, key=lambda b: (b.kind != REORDERED, b.other_fit), default=None)

    def as_given(self) -> float:
        return float(self._given.mean())

    def has_tried(self, kind: Misalignment) -> bool:
        return kind in self._others

    def rules_out(self, kind: Misalignment) -> bool:
        """Whether the given reading is clearly better than this one."""
        other = self._others.get(kind)
        return (
            bool(self) and other is not None and self._is_clearly_better(self._given, other, kind)
        )

    def _is_clearly_better(self, one: np.ndarray, other: np.ndarray, kind: Misalignment) -> bool:
        if one.mean() < kind.least_fit or other.mean() > _MOST_SHARE * one.mean():
            return False
        scatter = np.median(np.sqrt((self._all**2).mean(axis=1))) / np.sqrt(len(one))
        level = _LOOSE_LEVEL if (one - other.clip(0)).mean() > _CLEAR * scatter else _LEVEL
        return all(_is_above_zero(lead, level / kind.picked_from) for lead in (one, one - other))
