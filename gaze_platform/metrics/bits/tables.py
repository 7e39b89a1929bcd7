"""From the trials' bits to the tables: means by group, differences, and plans."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gaze_platform.metrics.bits.estimates import (
    ALPHA,
    MIN_BITS,
    Estimate,
    difference,
    joint_alpha,
    trial_weights,
)
from gaze_platform.metrics.bits.groups import (
    WHOLE,
    Groups,
    Part,
    answer_groups,
    mean_of,
    study_groups,
)
from gaze_platform.metrics.bits.planning import planner
from gaze_platform.metrics.bits.rungs import TrialBits
from gaze_platform.metrics.bits.views import Views
from gaze_platform.schemas.bits_tables import BITS_TABLES, QUESTION_BITS
from gaze_platform.schemas.dataframes import as_table, stacked

Row = dict[str, Any]
#: Of a group with more values than this, each is compared with the rest and not with each other.
_MOST_PAIRED = 6
#: Two sides that differ by less than this are equal, but for the rounding of the fits.
_SLACK = 1e-4


class Explained(NamedTuple):
    """What a model, a baseline or people explain of each trial."""

    name: str
    kind: str
    bits: TrialBits
    #: A model's deciding rung, and by question id whether its answer is right.
    deciding: str = ""
    correct: pd.Series | None = None


def bits_tables(
    views: Views, references: dict[str, TrialBits], models: Iterable[Explained], by: Sequence[str]
) -> dict[str, pd.DataFrame]:
    """The ``BITS_TABLES`` by name. ``references`` are the baselines' and people's rungs.

    ``models`` are taken one at a time. ``by`` are the views' columns that make further groups.
    """
    people, groups = references.get("people", {}), study_groups(views, by)
    rows: dict[str, list[Row]] = defaultdict(list)
    questions: list[Any] = []
    compared: dict[str, tuple[str, dict[str, pd.Series]]] = {}

    def add(own: Explained) -> None:
        split = groups if own.kind != "baseline" else {"all": [WHOLE]}
        if own.correct is not None:
            split = split | answer_groups(views, own.correct)
        rows["bits"] += _bits_rows(views, own, split, people)
        if own.kind != "baseline":
            rows["bits_differences"] += _between_values(views, own, split)
            rows["planning"] += _plans(views, own)
            questions.extend(_question_bits(views, own))

    for model in models:
        if model.bits:
            add(model)
            fair = {
                rung: model.bits[rung] for rung in ("position", "regions") if rung in model.bits
            }
            compared[model.name] = model.deciding, {r: WHOLE.bits(b) for r, b in fair.items()}
    for name, bits in references.items():
        add(Explained(name, "people" if name == "people" else "baseline", bits))
    differences, plans = _between_models(views, compared)
    rows["bits_differences"][:0] = differences
    rows["planning"] += plans
    tables = {schema.name: as_table(rows[schema.name], schema) for schema in BITS_TABLES}
    return tables | {"question_bits": stacked(questions, QUESTION_BITS)}


def figures(found: Estimate) -> Row:
    """An estimate as the columns of a table of bits."""
    margin = found.margin()
    ends = {"bits_low": found.bits - margin, "bits_high": found.bits + margin}
    return _counts(found) | ends | {"bits": found.bits, "shown": found.shown}


def _counts(found: Estimate) -> Row:
    return {"questions": found.questions, "images": found.images, "subjects": found.subjects}


def _bits_rows(views: Views, own: Explained, groups: Groups, people: TrialBits) -> Iterator[Row]:
    for rung, trial_bits in own.bits.items():
        names = {"model": own.name, "kind": own.kind, "beyond": rung}
        for group, parts in groups.items():
            for part in parts:
                if found := mean_of(views, bits := part.bits(trial_bits)):
                    share = _share(views, bits, part.bits(people[rung])) if rung in people else None
                    row = {"group": group, "value": part.value, "share_of_people": share}
                    yield names | row | figures(found) | {"deciding": rung == own.deciding}


def _share(views: Views, bits: pd.Series, of_people: pd.Series) -> float | None:
    """On the trials that both have, since people have none on a question with one subject."""
    bits, of_people = bits.align(of_people, join="inner")
    theirs = mean_of(views, of_people)
    if not theirs or not theirs.shown:
        return None
    return float(trial_weights(views.question[bits.index]) @ bits.to_numpy() / theirs.bits)


def _question_bits(views: Views, own: Explained) -> Iterator[pd.DataFrame]:
    for rung, trial_bits in own.bits.items():
        means = WHOLE.bits(trial_bits).groupby(views.rows.question_id).mean()
        rows = means.rename("bits").reset_index().assign(model=own.name, beyond=rung)
        yield as_table(rows, QUESTION_BITS)


def _plans(views: Views, own: Explained) -> Iterator[Row]:
    for rung, trial_bits in own.bits.items():
        found = mean_of(views, bits := WHOLE.bits(trial_bits))
        if found and found.margin() > _SLACK:
            for row in planner(views, bits, found, ALPHA, MIN_BITS).rows(found.bits):
                yield row | {"model": own.name, "beyond": rung}


def _difference_row(found: Estimate, alpha: float, first: str, second: str) -> Row:
    margin = found.margin(alpha)
    low, high = found.bits - margin, found.bits + margin
    better = first if low > _SLACK else second if high < -_SLACK else ""
    ends = {"difference_low": low, "difference_high": high, "better": better}
    return _counts(found) | ends | {"difference": found.bits}


def _between_values(views: Views, own: Explained, groups: Groups) -> Iterator[Row]:
    """On the deciding rung. The pairs of one group are a family."""
    rung = own.deciding or "position"
    several = views.subject.max() > 0
    for group, parts in groups.items():
        pairs = {}
        for sides in _pairs(parts):
            first, second = (mean_of(views, side.bits(own.bits[rung])) for side in sides)
            # One person against others shows nothing about the group that they stand for.
            if first and second and min(first.subjects, second.subjects) > several:
                pairs[sides[0].value, sides[1].value] = difference(first, second)
        alpha = joint_alpha(pairs.values())
        names = {"model": own.name, "other": own.name, "beyond": rung, "group": group}
        for (value, other), found in pairs.items():
            row = _difference_row(found, alpha, value, other)
            yield names | row | {"value": value, "other_value": other}


def _pairs(parts: list[Part]) -> Iterable[tuple[Part, Part]]:
    if len(parts) <= _MOST_PAIRED:
        return combinations(parts, 2)
    every = np.concatenate([part.views for part in parts if part.views is not None])
    return ((p, Part("the rest", np.setdiff1d(every, np.asarray(p.views)))) for p in parts)


def _between_models(
    views: Views, models: dict[str, tuple[str, dict[str, pd.Series]]]
) -> tuple[list[Row], list[Row]]:
    """The differences and their plans. Each model has its deciding rung, and its bits by rung.

    If either of two was handed the boxes, both are judged beyond them. All pairs are one family.
    """

    def gaps() -> Iterator[tuple[Row, pd.Series, Estimate]]:
        for (name, (deciding, own)), (other, (theirs, bits)) in combinations(models.items(), 2):
            rung = "regions" if "regions" in (deciding, theirs) else "position"
            if found := mean_of(views, apart := (own[rung] - bits[rung]).dropna()):
                yield {"model": name, "other": other, "beyond": rung}, apart, found

    # There are many pairs, so each is computed twice and none is held.
    alpha = joint_alpha(found for _, _, found in gaps())
    differences, plans = [], []
    for names, apart, found in gaps():
        row = _difference_row(found, alpha, names["model"], names["other"])
        differences.append(names | row | dict.fromkeys(("group", "value", "other_value"), "all"))
        if found.margin() > _SLACK:
            plans += [
                names | r for r in planner(views, apart, found, alpha, 0).rows(abs(found.bits))
            ]
    return differences, plans
