"""The used trials as gaze on a 32 × 32 lattice of relative position."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from gaze_platform.metrics.blind import Sparse

SIDE = 32
CELLS = SIDE**2
THIRDS = ("early", "middle", "late")
Numbers = NDArray[np.intp]


def third_shares(kept: pd.DataFrame, trials: int) -> Sparse:
    """A row per trial of a session, with the cells of each third of its kept time side by side.

    A third's shares sum to 1. A fixation that spans two thirds is divided between them.
    """
    kept = kept[kept.duration_ms > 0]
    row, column = ((kept[name].to_numpy() * SIDE).astype(np.int32) for name in ("y_rel", "x_rel"))
    trial, cell = kept.trial.to_numpy(np.int32) - 1, row * SIDE + column
    runs = np.flatnonzero(np.diff(cell, prepend=-1) | np.diff(trial, prepend=-1))
    trial, cell, time = trial[runs], cell[runs], np.add.reduceat(kept.duration_ms.to_numpy(), runs)
    totals = np.bincount(trial, time, trials)
    ends = time.cumsum() - (totals.cumsum() - totals)[trial]
    edges = np.stack([ends - time, ends]) / totals[trial] * len(THIRDS)
    before, after = np.clip(edges[:, :, None] - np.arange(len(THIRDS)), 0, 1)
    run, third = np.nonzero(after - before > 1e-12)
    places = trial[run], (third * CELLS + cell[run]).astype(np.int32)
    return sparse.csr_array(((after - before)[run, third], places), (trials, len(THIRDS) * CELLS))


@dataclass(frozen=True)
class Views:
    """Used trials in order of image, question and subject. A *view* is one of them."""

    #: image_id, question_id, subject, and the columns that make groups. The index is their number.
    rows: pd.DataFrame
    #: A row per view: its shares of the cells in each *part* of its time, side by side.
    parts: Sparse

    def __len__(self) -> int:
        return len(self.rows)

    def where(self, chosen: NDArray[np.bool_]) -> "Views":
        """Some of the views. They keep their numbers, but images and questions are counted anew."""
        return Views(self.rows[chosen], self.parts[np.flatnonzero(chosen)])

    @cached_property
    def whole(self) -> Sparse:
        """A row per view: its shares of the cells over all of its time."""
        count = self.parts.shape[1] // CELLS
        return self.parts @ sparse.vstack([sparse.eye_array(CELLS)] * count, "csr") / count

    @cached_property
    def image(self) -> Numbers:
        return pd.factorize(self.rows.image_id)[0]

    @cached_property
    def question(self) -> Numbers:
        return pd.factorize(self.rows.question_id)[0]

    @cached_property
    def subject(self) -> Numbers:
        return pd.factorize(self.rows.subject, sort=True)[0]


def as_views(trials: pd.DataFrame, parts: Sparse) -> Views:
    """From used trials with their ``image_id``, and a row of shares for each.

    With ``min_gaze_ms = 0`` a used trial may have no gaze at all. It is no view.
    """
    rows = trials.reset_index(drop=True)[np.diff(parts.indptr) > 0]
    rows = rows.sort_values(["image_id", "question_id", "subject"])
    return Views(rows.reset_index(drop=True), parts[rows.index.to_numpy()])
