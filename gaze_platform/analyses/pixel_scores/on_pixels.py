"""The usual scores on pixels, per question: of a model's maps, of people, and of the blind map."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from statistics import fmean

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gaze_platform.analyses.pixel_scores.pixels import (
    MAX_SIDE_PX,
    Fixations,
    HumanMap,
    Shape,
    pixel_grid,
)
from gaze_platform.metrics.blind import CELLS, BlindMaps
from gaze_platform.metrics.lattice import smoothed
from gaze_platform.metrics.region_index import RegionIndex
from gaze_platform.metrics.study_gaze import StudyGaze

Scores = dict[str, float]
#: Of one trial: the pixels that got time, and their shares of it.
_Trial = tuple[np.ndarray, np.ndarray]


class PixelGaze:
    """The used trials' gaze on the pixels of their images. ``sessions`` have the kept samples."""

    def __init__(self, gaze: StudyGaze, sessions: Mapping[str, Mapping[str, pd.DataFrame]]) -> None:
        index, viewers = gaze.index, gaze.used
        kept = ((key, sessions[key]["kept"]) for key in viewers.session.unique())
        image = index.image[index.ids.get_indexer(viewers.question_id)]
        self._index, self._blind = index, BlindMaps(gaze.cell_times, image, len(index.regions))
        self._shapes = [pixel_grid(regions.width, regions.height) for regions in index.regions]
        #: By question with gaze: its trials, in order of subject.
        self.trials = _trials_by_question(viewers, kept, index, np.array(self._shapes))

    def _of(self, question: int) -> tuple[list[_Trial], Shape, NDArray[np.int64]]:
        image = self._index.image[question]
        elsewhere = self._blind.total - self._blind.own(image)
        return self.trials[question], self._shapes[image], elsewhere

    def model(self, question: int, cells: np.ndarray) -> Scores:
        """The scores of a model's map."""
        trials, shape, elsewhere = self._of(question)
        return _human(trials, shape).score(cells, elsewhere)

    def blind(self, question: int) -> Scores:
        """The scores of the blind map, blurred as the human map is; none without other images."""
        trials, shape, elsewhere = self._of(question)
        if not elsewhere.any():
            return {}
        human = _human(trials, shape)
        # A map is high on the very gaze that it is made of, which must not count against it. So
        # the map of half of the other images meets the gaze on the other half.
        first, second = self._blind.halves(self._index.image[question])
        pairs = (first, second), (second, first)
        shuffled = fmean(human.shuffled_auc(smoothed(a, *shape[::-1]), b) for a, b in pairs)
        return human.score(smoothed(elsewhere, *shape[::-1])) | {"shuffled_auc": shuffled}

    def people(self, question: int) -> Scores:
        """The scores of other people's blurred gaze; none with one subject.

        Under fixations, each subject is scored by the map of all the others. The scores that
        compare two maps take one half of the subjects against the other.
        """
        trials, shape, elsewhere = self._of(question)
        if len(trials) < 2:
            return {}
        cells = np.array([_in_cells(trial, shape) for trial in trials])
        total = cells.sum(axis=0)
        held_out = [
            Fixations(*trial, shape).score(smoothed(total - own, *shape[::-1]), elsewhere)
            for trial, own in zip(trials, cells, strict=True)
        ]
        halves = [
            _human(trials[n::2], shape).likeness(
                smoothed(cells[1 - n :: 2].sum(axis=0), *shape[::-1])
            )
            for n in (0, 1)
        ]
        return {
            name: fmean(s[name] for s in each) for each in (held_out, halves) for name in each[0]
        }


def _human(trials: list[_Trial], shape: Shape) -> HumanMap:
    pixels, shares = map(np.concatenate, zip(*trials, strict=True))
    return HumanMap(pixels, shares, shape)


def _in_cells(trial: _Trial, shape: Shape) -> NDArray[np.int64]:
    """In whole billionths, so that taking a trial from a sum leaves exactly the others."""
    places = zip(np.divmod(trial[0], shape[1]), shape, strict=True)
    row, column = ((2 * place + 1) * CELLS // (2 * length) for place, length in places)
    shares = np.bincount(row * CELLS + column, trial[1], CELLS**2)
    return np.rint(shares * 1e9).astype(np.int64).reshape(CELLS, CELLS)


def _trials_by_question(
    viewers: pd.DataFrame,
    kept: Iterable[tuple[str, pd.DataFrame]],
    index: RegionIndex,
    shapes: np.ndarray,
) -> dict[int, list[_Trial]]:
    question = index.ids.get_indexer(viewers.question_id)
    height, width = shapes[index.image[question]].T
    subject, kept_ms = viewers.subject.tolist(), viewers.kept_ms.to_numpy()
    rows_of = viewers.groupby("session").indices
    gaze: dict[int, dict[str, _Trial]] = defaultdict(dict)
    for session, samples in kept:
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
            gaze[int(question[view])][subject[view]] = pixels, shares
    return {key: [own[name] for name in sorted(own)] for key, own in sorted(gaze.items())}


def _pixel(relative: np.ndarray, pixels: np.ndarray) -> NDArray[np.int64]:
    return np.minimum(np.round(relative * pixels, 6).astype(np.int64), pixels - 1)


def score_table(scores: Mapping[int, Scores], index: RegionIndex) -> pd.DataFrame:
    """A row for each question that has scores, by its number: ``question_id``, and each score."""
    scored = sorted(question for question, found in scores.items() if found)
    rows = pd.DataFrame([scores[question] for question in scored], dtype=float)
    return rows.assign(question_id=index.ids[scored])
