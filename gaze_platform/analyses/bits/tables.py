"""From the trials' bits to the tables: means by group, differences, and plans."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gaze_platform.analyses.bits.comparisons import COMPARISONS, TrialBits
from gaze_platform.analyses.bits.estimates import (
    Estimate,
    difference,
    estimate,
    joint_alpha,
    ratio_interval,
    trial_weights,
)
from gaze_platform.analyses.bits.groups import (
    WHOLE,
    Groups,
    Part,
    answer_groups,
    pairs,
    study_groups,
)
from gaze_platform.analyses.bits.planning import Planner, planner
from gaze_platform.analyses.bits.schemas import BITS, BITS_DIFFERENCES, PLANNING, QUESTION_BITS
from gaze_platform.metrics.lattice import TrialMaps
from gaze_platform.schemas.dataframes import as_table, stacked

Row = dict[str, Any]
#: By model and comparison, each trial's bits.
Compared = dict[str, dict[str, pd.Series]]
#: Two sides that differ by less than this are equal, but for the rounding of the fits.
_SLACK = 1e-4


class Explained(NamedTuple):
    """What a model, a baseline or people explain of each trial."""

    name: str
    kind: str
    bits: TrialBits
    #: A model's deciding comparison, and by question id whether its answer is right.
    deciding: str = ""
    correct: pd.Series | None = None


def bits_tables(
    trials: TrialMaps,
    references: dict[str, TrialBits],
    models: Iterable[Explained],
    by: Sequence[str],
    windows: Sequence[str] = (),
) -> dict[str, pd.DataFrame]:
    """The tables by name. ``references`` are the baselines' and people's bits.

    ``models`` are taken one at a time. ``by`` are the trials' columns that make further groups.
    """
    people, groups = references.get("people", {}), study_groups(trials, by, windows)
    rows: dict[str, list[Row]] = defaultdict(list)
    questions: list[Any] = []
    compared: Compared = {}
    planners = [each for bits in references.values() for each in _planners(trials, bits).items()]

    def add(own: Explained) -> None:
        split = groups if own.kind != "baseline" else {"all": [WHOLE]}
        if own.correct is not None:
            split = split | answer_groups(trials, own.correct)
        rows["bits"] += _bits_rows(trials, own, split, people)
        if own.kind != "baseline":
            rows["bits_differences"] += _between_values(trials, own, split, people)
            for beyond, plan in _planners(trials, own.bits).items():
                names = {"model": own.name, "beyond": beyond}
                alike = [other for name, other in planners if name == beyond]
                plan = plan.with_effect(alike or [other for _, other in planners])
                rows["planning"] += [row | names for row in plan.rows()]
            questions.extend(_question_bits(trials, own))

    shared = "position"
    for model in models:
        if model.bits:
            add(model)
            # Copies, since a view would keep the columns of all time windows in memory.
            compared[model.name] = {b: WHOLE.bits(own).copy() for b, own in model.bits.items()}
            shared = "regions" if model.deciding == "regions" else shared
    differences, plans = _between_models(trials, compared, shared)
    _add_standing(trials, rows["bits"], compared, shared, differences)
    for name, bits in references.items():
        add(Explained(name, "people" if name == "people" else "baseline", bits))
    rows["bits_differences"][:0] = differences
    rows["planning"] += plans
    tables = {s.name: as_table(rows[s.name], s) for s in (BITS, BITS_DIFFERENCES, PLANNING)}
    return tables | {"question_bits": stacked(questions, QUESTION_BITS)}


def _add_standing(
    trials: TrialMaps, rows: list[Row], models: Compared, shared: str, differences: list[Row]
) -> None:
    """Give the models' ``rows`` on the whole study their ``shown_jointly`` and ``rank``.

    The rank is by a model's mean lead over the others, so that easier questions do not help.
    """
    rows = [row for row in rows if row["group"] == "all"]
    for beyond in COMPARISONS:
        alike = [row for row in rows if row["beyond"] == beyond]
        found = list(filter(None, (estimate(trials, models[r["model"]][beyond]) for r in alike)))
        alpha = joint_alpha(found)
        for row, own in zip(alike, found, strict=True):
            row["shown_jointly"] = own.is_shown(alpha)

    def standing(row: Row) -> tuple[float, float]:
        sides = (("model", 1), ("other", -1))
        leads = [d["difference"] * s for d in differences for k, s in sides if d[k] == row["model"]]
        return -round(fmean(leads or [0]), 6), -round(row["bits"], 6)

    for place, row in enumerate(sorted((r for r in rows if r["beyond"] == shared), key=standing)):
        row["rank"] = place + 1


def figures(found: Estimate) -> Row:
    """An estimate as the columns of a table of bits."""
    margin = found.margin()
    ends = {"bits_low": found.bits - margin, "bits_high": found.bits + margin}
    return _counts(found) | ends | {"bits": found.bits, "shown": found.is_shown()}


def _counts(found: Estimate) -> Row:
    return {"questions": found.questions, "images": found.images, "subjects": found.subjects}


def _bits_rows(
    trials: TrialMaps, own: Explained, groups: Groups, people: TrialBits
) -> Iterator[Row]:
    for beyond, trial_bits in own.bits.items():
        names = {"model": own.name, "kind": own.kind, "beyond": beyond}
        for group, parts in groups.items():
            for part in parts:
                if found := estimate(trials, bits := part.bits(trial_bits)):
                    share = (
                        _share(trials, bits, part.bits(people[beyond])) if beyond in people else {}
                    )
                    row = {"group": group, "value": part.value, "deciding": beyond == own.deciding}
                    yield names | row | figures(found) | share


def _share(trials: TrialMaps, bits: pd.Series, of_people: pd.Series) -> Row:
    """On the trials that both have, since people have none on a question with one subject."""
    bits, of_people = bits.align(of_people, join="inner")
    theirs = estimate(trials, of_people)
    if not theirs or not theirs.is_shown():
        return {}
    weights = trial_weights(question := trials.question[bits.index])
    share = float(weights @ bits.to_numpy() / theirs.bits)
    rest = estimate(trials, bits - share * of_people)
    assert rest
    low, high = ratio_interval(share, rest, theirs)
    others = weights @ np.bincount(trials.question)[question] - 1
    return {"share_of_people": share, "share_low": low, "share_high": high, "other_people": others}


def _question_bits(trials: TrialMaps, own: Explained) -> Iterator[pd.DataFrame]:
    for beyond, trial_bits in own.bits.items():
        means = WHOLE.bits(trial_bits).groupby(trials.rows.question_id).mean()
        rows = means.rename("bits").reset_index().assign(model=own.name, beyond=beyond)
        yield as_table(rows, QUESTION_BITS)


def _planners(trials: TrialMaps, bits: TrialBits) -> dict[str, Planner]:
    """For each comparison whose bits vary at all."""
    whole = {name: WHOLE.bits(own) for name, own in bits.items()}
    varying = {n: m for n in whole if (m := estimate(trials, whole[n])) and m.margin() > _SLACK}
    return {name: planner(trials, whole[name], now) for name, now in varying.items()}


def _difference_row(found: Estimate, alpha: float, first: str, second: str) -> Row:
    margin = found.margin(alpha)
    low, high = found.bits - margin, found.bits + margin
    better = first if low > _SLACK else second if high < -_SLACK else ""
    ends = {"difference_low": low, "difference_high": high, "better": better}
    return _counts(found) | ends | {"difference": found.bits}


def _between_values(
    trials: TrialMaps, own: Explained, groups: Groups, people: TrialBits
) -> Iterator[Row]:
    """In the deciding comparison. The pairs of one group are a family.

    Gaze may be harder to predict on one side, so the model's bits less people's are compared too.
    """
    beyond = own.deciding or "position"
    bits, theirs = own.bits[beyond], people.get(beyond) if own.kind == "model" else None
    for group, parts in groups.items():
        apart, alpha = _differences(trials, bits, parts)
        excess, level = ({}, 0) if theirs is None else _differences(trials, bits - theirs, parts)
        for (value, other), found in apart.items():
            row = _difference_row(found, alpha, value, other)
            if more := excess.get((value, other)):
                ends = more.bits - more.margin(level), more.bits + more.margin(level)
                row |= {"excess": more.bits, "excess_low": ends[0], "excess_high": ends[1]}
            names = {"model": own.name, "other": own.name, "beyond": beyond, "group": group}
            yield names | row | {"value": value, "other_value": other}


def _differences(
    trials: TrialMaps, bits: pd.DataFrame, parts: list[Part]
) -> tuple[dict[tuple[str, str], Estimate], float]:
    """By pair of values; and the level at which their intervals hold together."""
    found, several = {}, trials.subject.max() > 0
    for sides in pairs(parts):
        first, second = (estimate(trials, side.bits(bits)) for side in sides)
        # One person against others shows nothing about the group that they stand for.
        if first and second and min(first.subjects, second.subjects) > several:
            found[sides[0].value, sides[1].value] = difference(first, second)
    return found, joint_alpha(found.values())


def _between_models(
    trials: TrialMaps, models: Compared, beyond: str
) -> tuple[list[Row], list[Row]]:
    """The differences and their plans. All pairs are one family."""

    def gaps() -> Iterator[tuple[Row, pd.Series, Estimate]]:
        for (name, own), (other, theirs) in combinations(models.items(), 2):
            if found := estimate(trials, apart := (own[beyond] - theirs[beyond]).dropna()):
                yield {"model": name, "other": other, "beyond": beyond}, apart, found

    # There are many pairs, so each is computed twice and none is held.
    alpha = joint_alpha(found for _, _, found in gaps())
    differences, plans = [], []
    for names, apart, found in gaps():
        row = _difference_row(found, alpha, names["model"], names["other"])
        differences.append(names | row | dict.fromkeys(("group", "value", "other_value"), "all"))
        if found.margin() > _SLACK:
            plans += [names | r for r in planner(trials, apart, found, alpha).rows()]
    return differences, plans
