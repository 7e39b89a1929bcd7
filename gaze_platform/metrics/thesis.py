"""Tables 4.1 to 4.9 of the thesis (Salim 2020), and the choice of its figures 4.1 to 4.3."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sized

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gaze_platform.gaze.signal import describe
from gaze_platform.metrics.scores import THRESHOLDS, cpig
from gaze_platform.recordings.files import natural_order
from gaze_platform.schemas.dataframes import among, as_table
from gaze_platform.schemas.thesis_tables import THESIS_TABLES

#: By figure: whether the answer is right, and whether the attention is a hit.
EXAMPLES = {"4.1": (False, False), "4.2": (True, False), "4.3": (True, True)}
_QUANTILES = {"min": 0, "q25": 0.25, "q50": 0.5, "q75": 0.75, "max": 1}
#: The leading bits of a positive float sort as it does. 20 of them give 256 bins to each octave.
_BIN_BITS = 20


def thesis_tables(
    given: Mapping[str, pd.DataFrame],
    regions: Mapping[str, Sized],
    steps: Callable[[str], pd.DataFrame],
    of_fixations: Collection[str],
) -> dict[str, pd.DataFrame]:
    """The tables by number. All rest on the used trials alone.

    They are ``given`` the tables ``trials``, ``questions``, ``ground_truth``, ``agreement`` and
    ``question_scores``. ``regions`` are by image. ``steps`` gives a session's ``Filtered.steps``,
    unless it is one of those ``of_fixations``.
    """
    used, scores = given["trials"][given["trials"].used], given["question_scores"]
    fixed = among(used.session, list(of_fixations))
    units = {"samples": used[~fixed], "fixations": used[fixed]}

    def each_session() -> Iterator[list[NDArray[np.float64]]]:
        for session, numbers in units["samples"].groupby("session").trial:
            own = steps(session)
            step_px, wanted = own.step_px.to_numpy(), own.trial.isin(numbers).to_numpy()
            yield [step_px[wanted], step_px[wanted & own.kept.to_numpy()]]

    before, after = describe_pooled(each_session, 2)
    sizes = (
        given["questions"]
        .set_index("question_id")
        .image_id.map({k: len(r) for k, r in regions.items()})
    )
    truth_shares = given["ground_truth"].groupby("question_id").size() / sizes
    scores = scores.assign(flat=scores.question_id.map(truth_shares).astype(float))
    missed = [cpig(own).assign(model=name) for name, own in scores.groupby("model", sort=False)]
    rows = {
        "4.1": [before] if before["count"] else [],
        "4.2": [after] if before["count"] else [],
        "4.3": [
            {"unit": unit, **describe(own.kept.to_numpy(float))}
            for unit, own in units.items()
            if len(own)
        ],
        "4.4": _precision(scores),
        "4.5": _precision(scores[_answered(scores, True)]),
        "4.6": _precision(scores[_answered(scores, False)]),
        "4.7": [row for own in missed for row in own[own.definition == "iou"].to_dict("records")],
        "4.8": given["agreement"],
        "4.9": given["agreement"],
    }
    return {number: as_table(rows[number], schema) for number, schema in THESIS_TABLES.items()}


def _answered(scores: pd.DataFrame, rightly: bool) -> NDArray[np.bool_]:
    return (scores.correct.astype("boolean") == rightly).to_numpy(bool, na_value=False)


def _precision(scores: pd.DataFrame) -> list[tuple[object, ...]]:
    """Equal weights attend to every region, so their IoU is the ground truth's share of those."""
    rows: list[tuple[object, ...]] = []
    for model, own in scores.groupby("model", sort=False):
        for threshold in THRESHOLDS:
            hits, flat = (own[["iou", "flat"]] >= threshold).sum()
            rows.append((model, threshold, hits, len(own), hits / len(own), flat, flat / len(own)))
    return rows


def describe_pooled(
    parts: Callable[[], Iterable[list[NDArray[np.float64]]]], columns: int
) -> list[dict[str, float]]:
    """``describe`` for each of some columns of numbers from 0 up, which come in parts.

    It is exact, though the parts are never in memory together: a first pass counts the numbers
    in narrow bins, and a second keeps those in the bins that hold the quantiles.
    """
    pools = [_Pool() for _ in range(columns)]
    for look in (_Pool.count, _Pool.collect):
        for part in parts():
            for pool, values in zip(pools, part, strict=True):
                look(pool, values)
    return [pool.described() for pool in pools]


class _Pool:
    def __init__(self) -> None:
        self._counts = np.zeros(1 << _BIN_BITS, np.int64)
        self._size, self._sum, self._squares = 0, 0.0, 0.0
        self._wanted: NDArray[np.bool_] | None = None
        self._kept = [np.empty(0)]

    @staticmethod
    def _bins(values: NDArray[np.float64]) -> NDArray[np.int64]:
        return values.view(np.int64) >> (64 - _BIN_BITS)

    def _ranks(self) -> NDArray[np.float64]:
        return (self._size - 1) * np.array(list(_QUANTILES.values()))

    def count(self, values: NDArray[np.float64]) -> None:
        np.add.at(self._counts, self._bins(values), 1)
        self._size, self._sum = self._size + len(values), self._sum + values.sum()

    def collect(self, values: NDArray[np.float64]) -> None:
        if not len(values):
            return
        if self._wanted is None:
            ranks = np.concatenate([np.floor(self._ranks()), np.ceil(self._ranks())])
            self._wanted = np.zeros(len(self._counts), bool)
            self._wanted[self._counts.cumsum().searchsorted(ranks, "right")] = True
        self._kept.append(values[self._wanted[self._bins(values)]])
        self._squares += np.square(values - self._sum / self._size).sum()

    def described(self) -> dict[str, float]:
        if self._wanted is None:
            return describe(np.empty(0))
        kept = np.sort(np.concatenate(self._kept))
        passed_over = np.where(self._wanted, 0, self._counts).cumsum()
        ranks = np.arange(len(kept)) + passed_over[self._bins(kept)]
        quantiles = np.interp(self._ranks(), ranks, kept).tolist()
        spread = np.sqrt(self._squares / (self._size - 1)) if self._size > 1 else np.nan
        figures = {"count": self._size, "mean": self._sum / self._size, "std": spread}
        return figures | dict(zip(_QUANTILES, quantiles, strict=True))


def examples(scores: pd.DataFrame) -> dict[str, tuple[str, int]]:
    """By figure, a question from one model's ``question_scores``, and how many are of its kind.

    It is the one with the median IoU of its kind, so it is typical and not the most striking. Of
    two in the middle it is the lower, and ties go by question id.
    """
    chosen = {}
    for number, (right, hit) in EXAMPLES.items():
        kind = scores[_answered(scores, right) & ((scores.iou >= THRESHOLDS[0]) == hit)]
        pairs = zip(kind.iou, kind.question_id, strict=True)
        ordered = sorted(pairs, key=lambda pair: (pair[0], natural_order(pair[1])))
        if ordered:
            chosen[number] = (ordered[(len(ordered) - 1) // 2][1], len(ordered))
    return chosen
