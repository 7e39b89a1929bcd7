"""A softmax over the cells, fitted to four folds of the images for use on the fifth.

A *unit* is one map of probabilities, and the gaze that it should predict. The loss is convex, so
Newton's method finds its one minimum in a few passes. All five fits advance in the same pass,
because a large study's features do not fit in memory and must be computed for each.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre
from numpy.typing import NDArray
from scipy.optimize import nnls

from gaze_platform.metrics.bits.views import CELLS, SIDE, Numbers
from gaze_platform.metrics.blind import Sparse

FOLDS = 5
RIDGE = 0.15
#: Gives the features of some units, as [units, features, cells].
Design = Callable[[Numbers], NDArray[np.float32]]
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


class _Block(NamedTuple):
    """Some units of one fold."""

    fold: int
    units: Numbers
    weights: NDArray[np.float32]
    #: The sum of each term and feature under their gaze.
    observed: Floats


def fit(design: Design, gaze: Sparse, fold: Numbers) -> Floats:
    """Per fold, the coefficients that the other folds give: position's, then the features'.

    ``gaze`` has a row per unit, which sums to the unit's weight.
    """
    weights, blocks = gaze.sum(axis=1).astype(np.float32), []
    for number in range(FOLDS):
        own = np.flatnonzero((fold == number) & (weights > 0))
        for start in range(0, len(own), _BLOCK_UNITS):
            units = own[start : start + _BLOCK_UNITS]
            seen = gaze[units].toarray().astype(np.float32)
            on_features = (design(units) @ seen[:, :, None]).sum(axis=(0, 2), dtype=float)
            observed = np.concatenate([_POSITION @ seen.sum(axis=0), on_features])
            blocks.append(_Block(number, units, weights[units], observed))
    return _minimise(design, blocks, _TOLERANCE)


def log2_gain(features: NDArray[np.float32], coefficients: Floats) -> Floats:
    """Per unit and cell, log₂ of its probability over the uniform one."""
    terms = coefficients.astype(np.float32)
    logits = (terms[:_TERMS] @ _POSITION + terms[_TERMS:] @ features).astype(float)
    logits -= logits.max(axis=1, keepdims=True)
    return (logits - np.log(np.exp(logits).mean(axis=1, keepdims=True))) / np.log(2)


def _minimise(design: Design, blocks: list[_Block], tolerance: float) -> Floats:
    trial = np.zeros((FOLDS, len(blocks[0].observed)))
    if len(blocks) > _FEW_BLOCKS:
        trial = _minimise(design, blocks[::4], tolerance=0.01)
    slack = tolerance * sum(block.weights.sum() for block in blocks)
    best, least = trial.copy(), np.full(FOLDS, np.inf)
    for _ in range(_MAX_PASSES):
        loss, gradient, hessian = _loss(design, blocks, trial)
        promised = np.full(FOLDS, np.inf)
        for fold in range(FOLDS):
            if loss[fold] > least[fold] + slack:  # the step went too far
                trial[fold] = (trial[fold] + best[fold]) / 2
            else:
                best[fold], least[fold] = trial[fold], loss[fold]
                trial[fold] = _newton(best[fold], gradient[fold], hessian[fold])
                promised[fold] = gradient[fold] @ (best[fold] - trial[fold])
        if promised.max() < slack:
            return trial
    raise ArithmeticError(f"The fit of the bits did not settle in {_MAX_PASSES} passes.")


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


def _loss(design: Design, blocks: list[_Block], at: Floats) -> tuple[Floats, Floats, Floats]:
    """Per fold: the penalised cross-entropy of the other folds, its gradient and its Hessian."""
    loss, gradient = RIDGE * (at**2).sum(axis=1), 2 * RIDGE * at
    hessian = np.tile(2 * RIDGE * np.eye(at.shape[1]), (FOLDS, 1, 1))
    # Products with position are the same for all units, so they wait for the sum over units.
    mass = np.zeros((FOLDS, CELLS))
    feature_mass = np.zeros((FOLDS, at.shape[1] - _TERMS, CELLS), np.float32)
    terms = at.astype(np.float32)
    of_position = terms[:, :_TERMS] @ _POSITION
    for fold, units, weights, observed in blocks:
        fits, features = np.flatnonzero(np.arange(FOLDS) != fold), design(units)
        shares = terms[fits, _TERMS:] @ features + of_position[fits]  # [units, fits, cells]
        top = shares.max(axis=2, keepdims=True)
        totals = np.exp(shares - top, out=shares).sum(axis=2, keepdims=True)
        shares *= weights[:, None, None] / totals
        loss[fits] += weights @ (top + np.log(totals, dtype=float))[..., 0] - at[fits] @ observed
        turned = features.transpose(0, 2, 1)
        sums = np.concatenate([shares @ _POSITION.T, shares @ turned], axis=2, dtype=float)
        gradient[fits] += sums.sum(axis=0) - observed
        hessian[fits] -= sums.transpose(1, 2, 0) @ (sums / weights[:, None, None]).swapaxes(0, 1)
        mass[fits] += shares.sum(axis=0)
        weighted = shares[:, :, None] * features[:, None]  # [units, fits, features, cells]
        feature_mass[fits] += weighted.sum(axis=0)
        hessian[fits, _TERMS:, _TERMS:] += (weighted @ turned[:, None]).sum(axis=0, dtype=float)
    across = feature_mass.astype(float) @ _POSITION.T
    hessian[:, :_TERMS, :_TERMS] += (mass[:, None] * _POSITION) @ _POSITION.T
    hessian[:, _TERMS:, :_TERMS] += across
    hessian[:, :_TERMS, _TERMS:] += across.transpose(0, 2, 1)
    return loss, gradient, hessian
