"""Tables 4.1 to 4.9 of the thesis (Salim 2020), and the choice of its figures 4.1 to 4.3."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sized
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gaze_platform.analyses.thesis.schemas import THESIS_TABLES
from gaze_platform.gaze.signal import describe
from gaze_platform.metrics.scores import THRESHOLDS, cpig
from gaze_platform.recordings.files import natural_order
from gaze_platform.schemas.dataframes import among, as_table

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

    def steps_px(only_kept: bool) -> Iterator[NDArray[np.float64]]:
        for session, numbers in units["samples"].groupby("session").trial:
            own = steps(session)
            yield own.step_px[own.trial.isin(numbers) & (own.kept | (not only_kept))].to_numpy()

    before, after = (describe_pooled(partial(steps_px, kept)) for kept in (False, True))
    image_of = given["questions"].set_index("question_id").image_id
    sizes = image_of.map({key: len(own) for key, own in regions.items()})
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


def describe_pooled(parts: Callable[[], Iterable[NDArray[np.float64]]]) -> dict[str, float]:
    """``describe`` of numbers from 0 up, which come in parts.

    It is exact, though the parts are never in memory together: a first pass counts the numbers
    in narrow bins, and a second keeps those in the bins that hold the quantiles.
    """
    counts, total = np.zeros(1 << _BIN_BITS, np.int64), 0.0
    for values in parts():
        np.add.at(counts, _bins(values), 1)
        total += values.sum()
    if not (size := int(counts.sum())):
        return describe(np.empty(0))
    ranks, wanted = (size - 1) * np.array(list(_QUANTILES.values())), np.zeros(len(counts), bool)
    wanted[counts.cumsum().searchsorted([np.floor(ranks), np.ceil(ranks)], "right")] = True
    each = [(v[wanted[_bins(v)]], np.square(v - total / size).sum()) for v in parts()]
    kept = np.sort(np.concatenate([values for values, _ in each]))
    places = np.arange(len(kept)) + np.where(wanted, 0, counts).cumsum()[_bins(kept)]
    spread = np.sqrt(sum(squares for _, squares in each) / (size - 1)) if size > 1 else np.nan
    quantiles = dict(zip(_QUANTILES, np.interp(ranks, places, kept).tolist(), strict=True))
    return {"count": size, "mean": total / size, "std": spread} | quantiles


def _bins(values: NDArray[np.float64]) -> NDArray[np.int64]:
    return values.view(np.int64) >> (64 - _BIN_BITS)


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
