"""Does attention follow the question? Compare different questions about one image."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gaze_platform.models.base import Prediction

Values = NDArray[np.floating[Any]]
#: Attention is flat if it varies by less than this share of its mean: float32's rounding.
_FLAT = 1e-6


def question_similarity(predictions: Iterable[Prediction], questions: pd.DataFrame) -> pd.DataFrame:
    """One row per image with two or more different questions: image_id, pairs, similarity.

    ``similarity`` is the mean Pearson correlation between the attention of two questions. Maps
    are compared as maps, because their sums over regions share the regions' sizes and so always
    correlate. Questions with the same wording are no pair, nor are a map and a list of weights.
    """
    wordings = [" ".join(text.casefold().split()) for text in questions.question]
    asked = questions.assign(wording=wordings).set_index("question_id")
    asked = asked[asked.groupby("image_id").wording.transform("nunique") > 1]
    image_of, wording_of = asked.image_id.to_dict(), asked.wording.to_dict()
    awaited = asked.image_id.value_counts().to_dict()

    held: dict[str, list[Prediction]] = {}
    found: dict[str, Values] = {}
    for prediction in predictions:
        if (image_id := image_of.get(prediction.question_id)) is not None:
            held.setdefault(image_id, []).append(prediction)
            # Maps are large: let go of an image's as soon as all have come.
            if len(held[image_id]) == awaited[image_id]:
                found[image_id] = _pairs(held.pop(image_id), wording_of)
    found.update({image_id: _pairs(group, wording_of) for image_id, group in held.items()})

    rows = [(image_id, len(r), r.mean()) for image_id, r in sorted(found.items()) if len(r)]
    table = pd.DataFrame(rows, columns=["image_id", "pairs", "similarity"])
    return table.astype({"image_id": str, "pairs": "int64", "similarity": "float64"})


def _pairs(predictions: list[Prediction], wording_of: dict[str, str]) -> Values:
    """The correlation of each pair of one image's questions."""
    maps = {p.question_id: p.map for p in predictions if p.map is not None}
    weights = {p.question_id: p.weights for p in predictions if p.weights is not None}
    weights = {key: values for key, values in weights.items() if key not in maps}
    pairs = [np.empty(0)]
    for given, stack in ((maps, _stack_maps), (weights, _stack_weights)):
        attended = {key: v for key, v in given.items() if np.isfinite(v).all() and v.any()}
        if len(attended) > 1:
            wordings = np.array([wording_of[key] for key in attended])
            different = np.triu(wordings[:, None] != wordings)
            pairs.append(_correlations(stack(list(attended.values())))[different])
    return np.concatenate(pairs)


def _stack_maps(maps: list[Values]) -> Values:
    """Maps of any sizes, each read at the cell centres of the finest."""
    if len(shapes := {cells.shape for cells in maps}) > 1:
        ys, xs = ((np.arange(n) + 0.5) / n for n in np.max(list(shapes), axis=0))
        maps = [m[np.ix_((ys * len(m)).astype(int), (xs * m.shape[1]).astype(int))] for m in maps]
    return np.stack([cells.ravel() for cells in maps], dtype=float)


def _stack_weights(weights: list[Values]) -> Values:
    longest = max(map(len, weights))
    return np.stack([np.pad(row, (0, longest - len(row))) for row in weights], dtype=float)


def _correlations(rows: Values) -> Values:
    """Pearson's r between rows. Two flat rows are the same attention (1); one flat row gives 0."""
    scores = rows / np.abs(rows).mean(axis=1, keepdims=True)
    scores -= scores.mean(axis=1, keepdims=True)
    spread = np.sqrt(np.square(scores).mean(axis=1))
    flat = spread < _FLAT
    scores /= np.where(flat, np.inf, spread)[:, None]
    return np.clip(scores @ scores.T / rows.shape[1] + np.outer(flat, flat), -1, 1)
