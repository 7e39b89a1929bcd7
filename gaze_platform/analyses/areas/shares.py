"""Each label's share of the picture, the gaze, a model's attention and a model's prediction."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from gaze_platform.analyses.bits.comparisons import Fits, held_out_probabilities
from gaze_platform.analyses.bits.estimates import ALPHA, estimate, trial_weights
from gaze_platform.errors import counted
from gaze_platform.metrics.lattice import SIDE, Cells, TrialMaps
from gaze_platform.report.wording import listed, percent
from gaze_platform.stimuli.masks import read_mask

#: A model misses a label if the gaze on it is shown to be more than a tenth above both the expected
#: share and the attention's, plus 0.01. The fit blurs a map, so it expects too little on a small or
#: sharp-edged area even from a model that has it exactly right.
ALLOWANCE, MIN_SHARE = 1.1, 0.01
SHARES = ["area_share", "gaze_share", "attention_share", "expected_share"]


class Covers:
    """For each question and label, the share of each cell that lies in the label's areas."""

    def __init__(self, trials: TrialMaps, masks: pd.DataFrame) -> None:
        self._trials, self._rows = trials, trials.rows.groupby("question_id").indices
        self._covers: dict[Any, dict[str, np.ndarray]] = defaultdict(dict)
        asked = trials.rows[["image_id", "question_id"]].drop_duplicates()
        each = asked.merge(masks.rename(columns={"question_id": "only"}))
        each = each[(each.only == "") | (each.only == each.question_id)]
        for (key, label), own in each.groupby(["question_id", "label"])["mask"]:
            if (points := np.any([*map(read_mask, own)], axis=0)).any():
                blocks = points.reshape(SIDE, -1, SIDE, len(points) // SIDE)
                self._covers[key][label] = blocks.mean(axis=(1, 3), dtype=np.float16).ravel()

    def shares(self, maps: Mapping[str, Cells], fits: Fits) -> list[dict[str, Any]]:
        """One model's rows of ``area_shares.csv``, the most missed first."""
        if not (fits and self._covers):
            return []
        trials, by_label = self._trials, defaultdict(list)
        for key, expected in held_out_probabilities(trials, maps, fits):
            rows, attention = self._rows[key], maps[key] / (maps[key].sum() or 1)
            gaze = trials.whole[rows].toarray()
            for label, cover in self._covers.get(key, {}).items():
                shares = cover.mean(dtype=float), gaze @ cover, attention @ cover, expected @ cover
                by_label[label].append(np.broadcast_arrays(rows, *shares))
        found: list[Any] = []
        for label, parts in by_label.items():
            rows, *columns = np.hstack(parts)
            each = pd.DataFrame(np.transpose(columns), rows.astype(int), SHARES)
            means = trial_weights(trials.question[each.index]) @ each
            credited = each[means[["expected_share", "attention_share"]].idxmax()]
            if missed := estimate(trials, each.gaze_share - each.expected_share):
                row = {"label": label, "questions": missed.questions, "images": missed.images}
                low, high = missed.bits - missed.margin(), missed.bits + missed.margin()
                row |= {"missed": missed.bits, "missed_low": low, "missed_high": high, **means}
                found.append((row, estimate(trials, each.gaze_share - ALLOWANCE * credited)))
        # Bonferroni's level, since max-t needs all labels to be on the same pictures.
        return [
            row | {"shown_jointly": excess.bits - excess.margin(ALPHA / len(found)) > MIN_SHARE}
            for row, excess in sorted(found, key=lambda each: -round(each[0]["missed"], 6))
        ]


def sentence(rows: pd.DataFrame, gaze: str) -> str:
    """What a model misses, from its rows of ``area_shares.csv``."""
    missed = [
        f"“{row.label}” ({percent(row.gaze_share)} of the {gaze}, "
        f"{percent(row.expected_share)} expected)"
        for row in rows[rows.shown_jointly].itertuples()
    ]
    claim = f"misses {listed(missed)}" if missed else "is not shown to miss any"
    return f"Of {counted(len(rows), 'label')}, {rows.model.iloc[0]} {claim}."
