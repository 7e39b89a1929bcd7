"""Each layer's bits, each head's correlation with gaze, and the model that the best heads make."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter

from gaze_platform.analyses.bits.comparisons import Baselines, TrialBits, model_bits
from gaze_platform.analyses.bits.estimates import estimate
from gaze_platform.analyses.bits.fit import FOLDS, Floats
from gaze_platform.analyses.bits.groups import WHOLE
from gaze_platform.analyses.bits.tables import figures
from gaze_platform.errors import GazeError
from gaze_platform.metrics.intervals import MIN_IMAGES
from gaze_platform.metrics.lattice import CELLS, SIDE, TrialMaps
from gaze_platform.models.map_geometry import Placement
from gaze_platform.progress import Track, silent
from gaze_platform.schemas.dataframes import among

BEST = 5
_BY_LAYER = ("position", "regions", "other-questions")
#: Each call gives the questions' ids anew, with their maps as [layers, heads, rows, columns].
Heads = Callable[[], Iterable[tuple[str, np.ndarray]]]


class Scan(NamedTuple):
    """Rows of ``layer_bits.csv`` and ``head_correlations.csv``, and the best heads' bits."""

    layers: list[dict[str, object]]
    heads: list[dict[str, object]]
    best: TrialBits
    #: By question, the map of the heads that the other folds chose.
    maps: dict[str, Floats]


def scan(trials: TrialMaps, heads: Heads, baselines: Baselines, track: Track = silent) -> Scan:
    """Heads are many, so they are read twice and never held for more than one question."""
    gaze, layers, correlations, shape = trials.by_question(), {}, {}, None
    for key, maps in heads():
        if (shape := shape or maps.shape[:2]) != maps.shape[:2]:
            raise GazeError(
                f"Question {key} has {maps.shape[0]} layers of {maps.shape[1]} heads, and an "
                f"earlier one {shape[0]} of {shape[1]}. Give the same ones for every question."
            )
        if key in gaze:
            cells = _on_cells(maps)
            layers[key] = cells.mean(axis=1, dtype=np.float32)
            correlations[key] = _correlations(cells.reshape(-1, CELLS), gaze[key])
    scanned = trials.where(np.asarray(among(trials.rows.question_id, layers)))
    if shape is None or scanned.images < MIN_IMAGES:
        return Scan([], [], {}, {})

    of_layers = []
    for number in track(range(shape[0]), "Bits of each layer", shape[0]):
        own = {key: maps[number].astype(float) for key, maps in layers.items()}
        for beyond, bits in model_bits(trials, own, baselines, _BY_LAYER).items():
            if found := estimate(trials, WHOLE.bits(bits)):
                of_layers.append({"layer": number, "beyond": beyond} | figures(found))

    fold = pd.Series(scanned.image % FOLDS, scanned.rows.index)
    table = pd.DataFrame(correlations).T
    fold_of = fold.groupby(scanned.rows.question_id).first()[table.index]
    chosen = np.array(
        [np.argsort(-table[fold_of != n].to_numpy().mean(0), kind="stable") for n in range(FOLDS)]
    )[:, :BEST]
    of_heads: list[dict[str, object]] = [
        {
            "layer": n // shape[1],
            "head": n % shape[1],
            "correlation": r,
            "folds": (chosen == n).sum(),
        }
        for n, r in enumerate(table.mean())
    ]
    best = {key: _means_of(maps, chosen) for key, maps in heads() if key in layers}
    held_out = {key: maps[fold_of[key]] for key, maps in best.items()}
    return Scan(of_layers, of_heads, _held_out(trials, best, fold, baselines), held_out)


def _on_cells(maps: np.ndarray) -> Floats:
    """The last two axes as one, of the bits' cells."""
    cells = Placement.even(*maps.shape[-2:]).read(maps.astype(float), SIDE)
    return cells.reshape(*maps.shape[:-2], CELLS)


def _correlations(heads: Floats, gaze: Floats) -> Floats:
    """Pearson's r of each row with the gaze, blurred by one cell. A flat map has 0."""
    rows = np.vstack([gaussian_filter(gaze.reshape(SIDE, SIDE), 1).ravel(), heads])
    centred = rows - rows.mean(axis=1, keepdims=True)
    lengths = np.linalg.norm(centred, axis=1, keepdims=True)
    centred /= np.where(lengths > 1e-6 * rows.max(axis=1, keepdims=True), lengths, np.inf)
    return centred[1:] @ centred[0]


def _means_of(maps: np.ndarray, chosen: np.ndarray) -> Floats:
    """For each fold's heads, their mean. Each counts alike, however much it gives the picture."""
    cells = _on_cells(maps.reshape(-1, *maps.shape[2:])[chosen])
    totals = cells.sum(axis=2, keepdims=True)
    return (cells / np.where(totals > 0, totals, 1)).mean(axis=1)


def _held_out(
    trials: TrialMaps, best: dict[str, Floats], fold: pd.Series, baselines: Baselines
) -> TrialBits:
    """A fold's heads serve the fit to the other folds too, so that its gaze decides nothing."""
    found: dict[str, list[pd.DataFrame]] = {}
    for number in range(FOLDS):
        layers = {key: maps[number] for key, maps in best.items()}
        for beyond, bits in model_bits(trials, layers, baselines).items():
            found.setdefault(beyond, []).append(bits[fold[bits.index] == number])
    return {beyond: pd.concat(parts).sort_index() for beyond, parts in found.items()}
