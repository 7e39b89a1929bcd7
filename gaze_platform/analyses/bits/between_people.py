"""Whether groups of people look at different places: a permutation test over the subjects.

The bits' interval would not do. A subject both predicts and is predicted, so a group that is drawn
at random seems to have habits of its own on all pictures.
"""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter

from gaze_platform.analyses.bits.estimates import ALPHA
from gaze_platform.analyses.bits.groups import Part, pairs, parts_by
from gaze_platform.metrics.intervals import MIN_IMAGES
from gaze_platform.metrics.lattice import CELLS, SIDE, TrialMaps

_SPLITS, _MOST_SHOWN = 1999, 100
#: A group's map starts as that of so many people who look everywhere alike.
_PRIOR = 2 / CELLS


def between_people(trials: TrialMaps, by: Sequence[str]) -> Iterator[dict[str, Any]]:
    """The rows of ``group_differences.csv``, for the columns that have one value for a subject."""
    for name in by:
        if trials.rows[name].groupby(trials.subject).nunique().max() == 1:
            sides = pairs([*parts_by(trials, trials.rows[name])])
            for row in (rows := [own for pair in sides if (own := _compared(trials, *pair))]):
                yield row | {"group": name, "shown": row["p_value"] <= ALPHA / len(rows)}


def _compared(trials: TrialMaps, first: Part, second: Part) -> dict[str, Any] | None:
    """On the same questions; or on the same pictures, if the groups were asked other things."""
    ids = trials.rows[["image_id", "question_id", "subject"]]
    sides = (ids.loc[part.trials].assign(first=part is first) for part in (first, second))
    rows = pd.concat(sides).sample(frac=1, random_state=0)
    for same in ("question", "image"):
        each = rows.drop_duplicates([f"{same}_id", "subject"]).groupby(f"{same}_id", sort=False)
        both = (own for _, own in each if 2 <= own["first"].sum() <= len(own) - 2)
        shown = list(islice(both, _MOST_SHOWN))
        if (images := len({own.image_id.iloc[0] for own in shown})) >= MIN_IMAGES:
            break
    else:
        return None
    given = pd.concat(shown).groupby("subject")["first"].first()
    drawn = np.random.default_rng(0).permuted(np.tile(given, (_SPLITS, 1)), axis=1)
    splits = pd.DataFrame(np.vstack([given, drawn]), columns=given.index)
    leads = (_lead(trials.whole[o.index].toarray(), splits[o.subject].to_numpy()) for o in shown)
    bits = pd.DataFrame(leads).mean().dropna().to_numpy()
    row = {"value": first.value, "other_value": second.value, "same": same, "bits": bits[0]}
    p_value = np.mean(bits >= bits[0] - 1e-6)
    return row | {"images": images, "subjects": len(given), "p_value": p_value}


def _lead(gaze: np.ndarray, in_first: np.ndarray) -> np.ndarray:
    """For each split: the bits by which a person's own group predicts them better than the other.

    ``gaze`` has a row for each person. The larger group is cut to the size of the smaller, and each
    person is predicted by all but one of a group.
    """
    person, cell = np.nonzero(gaze)
    blurred = gaussian_filter(gaze.reshape(-1, SIDE, SIDE), (0, 1, 1)).reshape(-1, CELLS)[:, cell]
    size = np.minimum(in_first.sum(axis=1), (~in_first).sum(axis=1))[:, None]
    place = np.where(in_first, in_first.cumsum(axis=1), (~in_first).cumsum(axis=1))

    def summed(members: np.ndarray, side: np.ndarray) -> np.ndarray:
        return np.where(side[:, person], *((members & s) @ blurred for s in (in_first, ~in_first)))

    own = (summed(place <= size, in_first) - blurred[person, np.arange(len(cell))]).clip(0)
    gains = np.log2((own + _PRIOR) / (summed(place < size, ~in_first) + _PRIOR))
    weights = (place <= size) / np.where(size > 1, 2 * size, np.nan)
    return (gains * weights[:, person]) @ gaze[person, cell]
