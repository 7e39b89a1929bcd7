"""Scores with no threshold, over regions and over pixels, each beside the blind map's."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import entr

from gaze_platform.gaze.voting import GroundTruth
from gaze_platform.metrics.blind import CELLS
from gaze_platform.metrics.inputs import ScoringInputs
from gaze_platform.metrics.intervals import bootstrap
from gaze_platform.metrics.layout import Layout
from gaze_platform.metrics.pixels import BLUR, MAX_SIDE_PX, HumanMap, Shape, pixel_grid, spreading
from gaze_platform.metrics.ranking import spearman
from gaze_platform.metrics.verdict import RankingScorer
from gaze_platform.progress import Track

#: Streams the key and ``Filtered.kept`` of each session with a used trial, anew at each call.
KeptSamples = Callable[[], Iterable[tuple[str, pd.DataFrame]]]
#: What each score can be, and so where its interval ends at the latest.
_RANGES = {
    **dict.fromkeys(("rank_correlation", "rank_correlation_14", "cc"), (-1, 1)),
    **dict.fromkeys(("mass_on_truth", "auc", "shuffled_auc", "sim"), (0, 1)),
    **dict.fromkeys(("entropy_bits", "kl"), (0, np.inf)),
    "nss": (-np.inf, np.inf),
}


class Scored(NamedTuple):
    """One model's scores on one question, and the blind map's."""

    model: str
    question: int
    scores: dict[str, float]
    blind: dict[str, float]


def region_scores(
    inputs: ScoringInputs, ground: GroundTruth, scorer: RankingScorer
) -> Iterator[Scored]:
    """On each question with a ground truth, for each model with attention on it."""
    layout = scorer.layout
    relevance = np.bincount(layout.slots(ground.looks), ground.looks.share, len(layout.region))
    in_truth = np.zeros(len(layout.region), bool)
    in_truth[layout.slots(ground.truth)] = True

    def score(weights: np.ndarray, slots: slice) -> dict[str, float]:
        total = weights[slots].sum()
        if np.isnan(total):
            return {}
        shares = weights[slots] / (total or 1)
        return {
            "rank_correlation": spearman(shares, relevance[slots]),
            "mass_on_truth": shares[in_truth[slots]].sum(),
            "entropy_bits": entr(shares).sum() / np.log(2) if total else np.nan,
        }

    for question in np.unique(layout.question[in_truth]).tolist():
        slots = layout.slots_of(question)
        blind = score(scorer.blind.weights, slots) if scorer.blind.weights[slots].any() else {}
        for name, weights in inputs.weights.items():
            if scores := score(weights, slots):
                yield Scored(name, question, scores, blind)


def map_scores(
    inputs: ScoringInputs,
    viewers: pd.DataFrame,
    kept: KeptSamples,
    scorer: RankingScorer,
    track: Track,
) -> Iterator[Scored]:
    """On each question with gaze, for each model with a map of it."""
    layout = scorer.layout
    shapes = [pixel_grid(regions.width, regions.height) for regions in layout.regions]
    gaze = cache(lambda: _gaze_by_question(viewers, kept, layout, np.array(shapes)))
    for question, maps in inputs.maps(track, "Scoring maps"):
        if question not in gaze():
            continue
        image, views = layout.image[question], gaze().pop(question)
        pixels, weights = zip(*(views[subject] for subject in sorted(views)), strict=True)
        human = HumanMap(np.concatenate(pixels), np.concatenate(weights), shapes[image])
        elsewhere = scorer.blind.maps.total - scorer.blind.maps.own(image)
        blind = (
            human.score(_blurred(elsewhere, shapes[image]), elsewhere) if elsewhere.any() else {}
        )
        for name, cells in maps.items():
            yield Scored(name, question, human.score(cells, elsewhere), blind)


def _blurred(cells: NDArray[np.int64], shape: Shape) -> np.ndarray:
    """The blind map, blurred as the human map is."""
    sigmas = (BLUR * max(shape) * CELLS / pixels for pixels in shape)
    down, across = (spreading(np.arange(CELLS), CELLS, sigma) for sigma in sigmas)
    return down.T @ cells.astype(float) @ across


def _gaze_by_question(
    viewers: pd.DataFrame, kept: KeptSamples, layout: Layout, shapes: np.ndarray
) -> dict[int, dict[str, tuple[np.ndarray, np.ndarray]]]:
    """Per question and subject, the pixels that got time, and their shares of the trial's."""
    question = layout.ids.get_indexer(viewers.question_id)
    height, width = shapes[layout.image[question]].T
    subject, kept_ms = viewers.subject.tolist(), viewers.kept_ms.to_numpy()
    rows_of = viewers.groupby("session").indices
    gaze: dict[int, dict[str, tuple[np.ndarray, np.ndarray]]] = defaultdict(dict)
    for session, samples in kept():
        rows = rows_of[session]
        found = pd.Index(viewers.trial.iloc[rows]).get_indexer(samples.trial)
        used = (found >= 0) & (samples.duration_ms.to_numpy() > 0)
        x, y, duration_ms = (samples[n].to_numpy()[used] for n in ("x_rel", "y_rel", "duration_ms"))
        viewer = rows[found[used]].astype(np.int64)
        pixel = _pixel(y, height[viewer]) * width[viewer] + _pixel(x, width[viewer])
        keys, merged = np.unique(viewer * MAX_SIDE_PX**2 + pixel, return_inverse=True)
        viewer, pixel = np.divmod(keys, MAX_SIDE_PX**2)
        share = (np.bincount(merged, duration_ms) / kept_ms[viewer]).astype(np.float32)
        views, starts = np.unique(viewer, return_index=True)
        pieces = (np.split(values, starts)[1:] for values in (pixel.astype(np.int32), share))
        for view, pixels, shares in zip(views.tolist(), *pieces, strict=True):
            gaze[question[view]][subject[view]] = pixels, shares
    return gaze


def _pixel(relative: np.ndarray, pixels: np.ndarray) -> NDArray[np.int64]:
    return np.minimum(np.round(relative * pixels, 6).astype(np.int64), pixels - 1)


def score_rows(scored: list[Scored], layout: Layout) -> list[dict[str, object]]:
    """One row per model and question."""
    ids = layout.ids.tolist()
    return [{"model": s.model, "question_id": ids[s.question], **s.scores} for s in scored]


def mean_rows(scored: list[Scored], layout: Layout) -> Iterator[dict[str, object]]:
    """Each model's mean of each score, over the questions on which it is defined."""
    pairs = defaultdict(list)
    for model, question, scores, blind in scored:
        for score, value in scores.items():
            if not np.isnan(value):
                pairs[model, score].append(
                    (layout.image[question], value, blind.get(score, np.nan))
                )
    for (model, score), found in pairs.items():
        image, values, floors = map(np.array, zip(*found, strict=True))
        mean, low, high, images = bootstrap(values, image)
        least, most = _RANGES[score]
        yield {
            "model": model,
            "score": score,
            "questions": len(values),
            "images": images,
            "mean": mean,
            "mean_low": np.maximum(low, least),
            "mean_high": np.minimum(high, most),
            "prior": np.nan if np.isnan(floors).all() else np.nanmean(floors),
        }
