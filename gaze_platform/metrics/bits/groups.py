"""The groups of trials for which the bits are given."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from gaze_platform.metrics.bits.estimates import Estimate, estimate
from gaze_platform.metrics.bits.views import THIRDS, Views
from gaze_platform.metrics.intervals import MIN_IMAGES


class Part(NamedTuple):
    """One value of a group: some trials, and maybe only one third of their time."""

    value: str
    #: The numbers of the views, or None for all.
    views: np.ndarray | None = None
    third: int | None = None

    def bits(self, trial_bits: pd.DataFrame) -> pd.Series:
        """This part's bits by view, from one rung of ``TrialBits``."""
        values = trial_bits.to_numpy()
        values = values.mean(axis=1) if self.third is None else values[:, self.third]
        found = pd.Series(values, trial_bits.index)
        return found if self.views is None else found[np.isin(found.index, self.views)]


WHOLE = Part("all")
Groups = dict[str, list[Part]]


def mean_of(views: Views, bits: pd.Series) -> Estimate | None:
    """``estimate`` of bits by view."""
    return estimate(views, bits.index.to_numpy(), bits.to_numpy())


def study_groups(views: Views, by: Sequence[str]) -> Groups:
    """The groups that are the same for all models. ``by`` are columns of the views' rows."""
    thirds = [Part(name, third=third) for third, name in enumerate(THIRDS)]
    named = {column: list(_parts(views, views.rows[column])) for column in ("answer_type", *by)}
    return {"all": [WHOLE], "answer_type": [], "time": thirds} | named


def answer_groups(views: Views, correct: pd.Series) -> Groups:
    """The questions that a model got right, and wrong. ``correct`` is by question id."""
    words = correct.dropna().map({True: "correct", False: "wrong"})
    return {"answers": list(_parts(views, views.rows.question_id.map(words)))}


def _parts(views: Views, values: pd.Series) -> Iterator[Part]:
    for value, rows in sorted(values.groupby(values).indices.items()):
        if value != "" and len(np.unique(views.image[rows])) >= MIN_IMAGES:
            yield Part(str(value), rows)
