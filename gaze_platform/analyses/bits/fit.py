"""A softmax over the cells, fitted to four folds of the images for use on the fifth.

A *unit* is one map of probabilities, and the gaze that it should predict. The loss is convex, so
Newton's method finds its one minimum in a few passes over the units. All fits advance in the same
pass, because a large study's features do not fit in memory and must be computed in each pass.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.polynomial import legendre
from numpy.typing import NDArray
from scipy.optimize import nnls

from gaze_platform.analyses.bits.predictors import FEATURES
from gaze_platform.metrics.lattice import CELLS, SIDE, Numbers, Sparse

FOLDS = 5
RIDGE = 0.15
#: Gives the features of some units, as [units, features, cells].
Design = Callable[[Numbers], NDArray[np.float32]]
#: The predictors that a fit has beside position, by name.
Terms = tuple[str, ...]
Floats = NDArray[np.float64]

_AXIS = legendre.legvander((np.arange(SIDE) + 0.5) / SIDE * 2 - 1, 4).T
#: The 14 terms of position, as [terms, cells].
_POSITION = np.array(
    [np.outer(_AXIS[i], _AXIS[j]).ravel() for i in range(5) for j in range(5 - i) if i + j],
    np.float32,
)
_TERMS = len(_POSITION)
_BLOCK_UNITS = 16
#: In nats per question. A step that promises less is the last, and leaves about its square.
_TOLERANCE = 1e-5
_MAX_PASSES = 100
#: With more blocks than this, a fit to a quarter of them gives the start.
_FEW_BLOCKS = 12


@dataclass
class _Block:
    """Some units of one fold."""

    fold: int
    units: Numbers
    weights: NDArray[np.float32]
    #: By predictor, the sum of each of its features under their gaze. The first pass fills it in.
    observed: dict[str, Floats] = field(default_factory=dict)


def fit(
    designs: Mapping[str, Design],
    wanted: Sequence[Terms],
    gaze: Sparse,
    fold: Numbers,
    starts: Sequence[Floats] | None = None,
) -> list[Floats]:
    """For each ``wanted`` fit and each fold, the coefficients that the other folds give.

    Position's come first, and then those of each predictor's features.
    ``gaze`` has a row per unit, which sums to the unit's weight.
    The coefficients of similar fits, as ``starts``, save a pass or two.
    """
    weights, blocks = gaze.sum(axis=1).astype(np.float32), []
    for number in range(FOLDS):
        own = np.flatnonzero((fold == number) & (weights > 0))
        for start in range(0, len(own), _BLOCK_UNITS):
            units = own[start : start + _BLOCK_UNITS]
            blocks.append(_Block(number, units, weights[units]))
    with np.errstate():  # which also restores the buffer's size
        np.setbufsize(CELLS)  # or NumPy would copy each row before it multiplies
        return _minimise(designs, wanted, gaze, blocks, _TOLERANCE, starts)


def log2_gain(features: Sequence[NDArray[np.float32]], coefficients: Floats, units: int) -> Floats:
    """Per unit and cell, log₂ of its probability over the uniform one."""
    terms = coefficients.astype(np.float32)
    logits = (terms[:_TERMS] @ _POSITION + terms[_TERMS:] @ _joined(features, units)).astype(float)
    logits -= logits.max(axis=1, keepdims=True)
    logits -= np.log(np.exp(logits).mean(axis=1, keepdims=True))
    return logits / np.log(2)


def _joined(features: Sequence[NDArray[np.float32]], units: int) -> NDArray[np.float32]:
    if len(features) == 1:
        return features[0]
    return np.concatenate([np.empty((units, 0, CELLS), np.float32), *features], axis=1)


def _minimise(
    designs: Mapping[str, Design],
    wanted: Sequence[Terms],
    gaze: Sparse,
    blocks: list[_Block],
    tolerance: float,
    starts: Sequence[Floats] | None = None,
) -> list[Floats]:
    if starts is None and len(blocks) > _FEW_BLOCKS:
        starts = _minimise(designs, wanted, gaze, blocks[::4], tolerance=0.01)
    slack = tolerance * sum(block.weights.sum() for block in blocks)
    starts = starts or [np.zeros((FOLDS, _TERMS + FEATURES * len(terms))) for terms in wanted]
    unsettled = descents = [_Descent(*each, slack) for each in zip(wanted, starts, strict=True)]
    for _ in range(_MAX_PASSES):
        losses = [_Loss(descent.trial) for descent in unsettled]
        for block in blocks:
            features = {name: design(block.units) for name, design in designs.items()}
            if not block.observed:
                seen = gaze[block.units].toarray().astype(np.float32)
                block.observed["position"] = _POSITION @ seen.sum(axis=0)
                for name, own in features.items():
                    block.observed[name] = (own @ seen[:, :, None]).sum(axis=(0, 2), dtype=float)
            for descent, loss in zip(unsettled, losses, strict=True):
                used = _joined([features[name] for name in descent.terms], len(block.units))
                observed = [block.observed[name] for name in ("position", *descent.terms)]
                loss.add(block.fold, block.weights, used, np.concatenate(observed, dtype=float))
        stepped = zip(unsettled, losses, strict=True)
        if not (unsettled := [one for one, loss in stepped if not one.step(*loss.total())]):
            return [descent.trial for descent in descents]
    raise ArithmeticError(f"The fit of the bits did not settle in {_MAX_PASSES} passes.")


class _Descent:
    """The five folds' coefficients on their way to the minimum."""

    def __init__(self, terms: Terms, start: Floats, slack: float) -> None:
        self.terms, self.trial, self._best = terms, start.copy(), start.copy()
        self._least, self._slack = np.full(FOLDS, np.inf), slack

    def step(self, loss: Floats, gradient: Floats, hessian: Floats) -> bool:
        """Move on, given the loss at ``trial``. True if that step is the last."""
        trial, best, promised = self.trial, self._best, np.full(FOLDS, np.inf)
        for fold in range(FOLDS):
            if loss[fold] > self._least[fold] + self._slack:  # the step went too far
                trial[fold] = (trial[fold] + best[fold]) / 2
            else:
                best[fold], self._least[fold] = trial[fold], loss[fold]
                trial[fold] = _newton(best[fold], gradient[fold], hessian[fold])
                promised[fold] = gradient[fold] @ (best[fold] - trial[fold])
        return bool(promised.max() < self._slack)


def _newton(at: Floats, gradient: Floats, hessian: Floats) -> Floats:
    """The minimum of the loss's quadratic model, with no negative coefficient on a feature."""
    root = np.linalg.cholesky(hessian).T
    target = root @ at - np.linalg.solve(root.T, gradient)
    if len(at) > _TERMS:
        # The root is triangular, so the features' rows can be solved before position's.
        own = root[_TERMS:, _TERMS:]
        target[_TERMS:] = own @ nnls(own, target[_TERMS:], maxiter=1000)[0]
    found = np.linalg.solve(root, target)
    found[_TERMS:] = np.maximum(found[_TERMS:], 0)
    return found


class _Loss:
    """Per fold: the penalised cross-entropy of the other folds, its gradient and its Hessian."""

    def __init__(self, at: Floats) -> None:
        self._at, self._size = at, at.shape[1] - _TERMS
        self._loss, self._gradient = RIDGE * (at**2).sum(axis=1), 2 * RIDGE * at
        self._hessian = np.tile(2 * RIDGE * np.eye(at.shape[1]), (FOLDS, 1, 1))
        # Products with position are the same for all units, so they wait for the sum over units.
        self._mass = np.zeros((FOLDS, CELLS))
        self._feature_mass = np.zeros((FOLDS, self._size, CELLS), np.float32)
        self._terms = at.astype(np.float32)
        self._of_position = self._terms[:, :_TERMS] @ _POSITION

    def add(
        self,
        fold: int,
        weights: NDArray[np.float32],
        features: NDArray[np.float32],
        observed: Floats,
    ) -> None:
        """Count one block, which belongs to the fits of the four other folds."""
        fits, size = np.flatnonzero(np.arange(FOLDS) != fold), self._size
        shares = self._terms[fits, _TERMS:] @ features  # [units, fits, cells]
        shares += self._of_position[fits]
        top = shares.max(axis=2, keepdims=True)
        shares -= top
        totals = np.exp(shares, out=shares).sum(axis=2, keepdims=True)
        shares *= weights[:, None, None] / totals
        expected = weights @ (top + np.log(totals, dtype=float))[..., 0]
        self._loss[fits] += expected - self._at[fits] @ observed
        turned = features.transpose(0, 2, 1)
        sums = np.concatenate([shares @ _POSITION.T, shares @ turned], axis=2, dtype=float)
        self._gradient[fits] += sums.sum(axis=0) - observed
        means = sums / weights[:, None, None]
        self._hessian[fits] -= sums.transpose(1, 2, 0) @ means.swapaxes(0, 1)
        self._mass[fits] += shares.sum(axis=0)
        if size:
            mass, products = _weighted_features(shares, features)
            self._feature_mass[fits] += mass
            self._hessian[fits, _TERMS:, _TERMS:] += products

    def total(self) -> tuple[Floats, Floats, Floats]:
        hessian, across = self._hessian, self._feature_mass.astype(float) @ _POSITION.T
        hessian[:, :_TERMS, :_TERMS] += (self._mass[:, None] * _POSITION) @ _POSITION.T
        hessian[:, _TERMS:, :_TERMS] += across
        hessian[:, :_TERMS, _TERMS:] += across.transpose(0, 2, 1)
        return self._loss, self._gradient, hessian


def _weighted_features(
    shares: NDArray[np.float32], features: NDArray[np.float32]
) -> tuple[NDArray[np.float32], Floats]:
    """Per fit, under its shares: each feature's sum per cell, and the sums of their products."""
    units, fits, size = *shares.shape[:2], features.shape[1]
    mass, weighted = np.zeros((2, fits, size, CELLS), np.float32)
    products = np.empty((units, fits * size, size), np.float32)
    for unit in range(units):  # one at a time, so that all of it stays in the processor's cache
        np.multiply(shares[unit, :, None], features[unit], out=weighted)
        mass += weighted
        np.matmul(weighted.reshape(-1, CELLS), features[unit].T, out=products[unit])
    return mass, products.sum(axis=0, dtype=float).reshape(fits, size, size)
