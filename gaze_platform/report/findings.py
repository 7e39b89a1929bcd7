"""The verdict in words. Nothing is called better unless its interval says so."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from gaze_platform.errors import counted
from gaze_platform.metrics.intervals import MIN_IMAGES
from gaze_platform.metrics.verdict import MIN_JUDGES, SLACK
from gaze_platform.report.results import Results
from gaze_platform.report.wording import BASELINES, listed

_MAX_NAMES_LENGTH = 60
_MAX_SENTENCES = 3


@dataclass(frozen=True)
class Finding:
    """One model's verdict."""

    row: Any
    #: better, worse, unclear, or untested where there is no interval.
    standing: str
    #: The baselines that it is not shown to beat, and those of them that are shown to beat it.
    rivals: list[str]
    betters: list[str]

    @property
    def against_baselines(self) -> str:
        level = [name for name in self.rivals if name not in self.betters]
        if self.standing == "untested":
            return ""
        if not self.rivals:
            return "It beats all three baselines."
        lost = [f"Picking {_regions(self.betters)} does better."] if self.betters else []
        tied = [f"It does not clearly beat picking {_regions(level)}."] if level else []
        return " ".join(lost + tied)


def standing(row: Any) -> str:
    """Where a row of the verdict or the sweep stands against the blind guess."""
    if pd.isna(row.gain_low):
        return "untested"
    return "better" if row.better_than_blind else "worse" if row.gain_high < -SLACK else "unclear"


def findings(results: Results) -> list[Finding]:
    """One for each model with a verdict, the highest gain first."""
    pairs = results["comparisons"]
    better = dict(zip(zip(pairs.model, pairs.other, strict=True), pairs.better, strict=True))
    return [
        Finding(
            row,
            standing(row),
            rivals=[name for name in BASELINES if better.get((row.model, name)) != row.model],
            betters=[name for name in BASELINES if better.get((row.model, name)) == name],
        )
        for row in results.of_kind("model").itertuples()
    ]


def _regions(baselines: Iterable[str]) -> str:
    return f"the {listed((BASELINES[name] for name in baselines), 'or')} regions"


def _names(some: list[Finding], total: int) -> str:
    names = listed(finding.row.model for finding in some)
    if len(some) == total > 1:
        return "Both models" if total == 2 else f"All {total} models"
    if len(some) == 1 or len(names) <= _MAX_NAMES_LENGTH:
        return names
    return f"{len(some)} of {total} models"


def headline(results: Results, found: list[Finding]) -> str:
    """The verdict in one sentence."""
    if not found:
        return f"No verdict yet: {_why_no_verdict(results)}."
    if all(finding.standing == "untested" for finding in found):
        most = max(finding.row.images for finding in found)
        return f"No verdict yet: it needs {MIN_IMAGES} images, and only {most} can be judged."
    claim = f"better than a blind guess at finding {results.sources.place}"
    if winners := [finding for finding in found if finding.standing == "better"]:
        verb = "is" if len(winners) == 1 else "are"
        return f"{_names(winners, len(found))} {verb} {claim}, {_and_baselines(winners)}."
    who = {1: f"{found[0].row.model} is not", 2: "Neither model is"}
    none = who.get(len(found), f"None of the {len(found)} models is")
    unbeaten = [name for name in BASELINES if all(name in finding.rivals for finding in found)]
    nor = f", or to beat picking {_regions(unbeaten)}" if unbeaten else ""
    return f"{none} shown to be {claim}{nor}."


def _and_baselines(winners: list[Finding]) -> str:
    rivals = [name for name in BASELINES if any(name in winner.rivals for winner in winners)]
    if not rivals:
        return "and better than every baseline"
    if all(winner.betters == rivals for winner in winners):
        return f"but picking {_regions(rivals)} is better still"
    if all(winner.rivals == rivals for winner in winners):
        return f"but not clearly better than picking {_regions(rivals)}"
    return f"but not all of them clearly beat picking {_regions(rivals)}"


def _why_no_verdict(results: Results) -> str:
    if results.used.empty:
        return "no trial can be used" if len(results["sessions"]) else "there are no sessions"
    if (most := int(results.used.question_id.value_counts().max())) < MIN_JUDGES:
        return f"it needs {MIN_JUDGES} subjects on a question, and no question has more than {most}"
    if not results.models:
        return "every model is rejected" if len(results["models"]) else "the study has no models"
    if results["question_scores"].empty and len(results["ground_truth"]):
        return "no model gives attention for a question with a ground truth"
    return f"no question with attention has {MIN_JUDGES} subjects who agree on its regions"


def reversals(results: Results) -> list[str]:
    """Sentences on the choices that change whether a model is better than blind."""
    rows = results.sweep[results.sweep.kind == "model"]
    own = rows[rows.choice == "study"].set_index("model").better_than_blind.astype(bool)
    rows = rows[rows.model.isin(own.index)]
    changed = rows[rows.better_than_blind.astype(bool) != rows.model.map(own)]
    if (models := changed.model.nunique()) > _MAX_SENTENCES:
        choices = _either(changed.variant.unique())
        return [
            f"Whether a model is better than blind changes for {models} of them with {choices}."
        ]
    return [
        f"With {_either(flips.variant)}, {model} "
        f"{'is no longer shown to be' if own[model] else 'becomes'} better than blind."
        for model, flips in changed.groupby("model", sort=False)
    ]


def robustness(results: Results) -> list[str]:
    """Sentences on what the other choices do to the models' verdicts and order."""
    others = results.sweep[(results.sweep.kind == "model") & (results.sweep.choice != "study")]
    sentences = reversals(results)
    if others.gain_low.notna().any() and not sentences:
        tried = counted(others.variant.nunique(), "other choice")
        sentences = [f"Under {tried}, no model gains or loses the label “better than blind”."]
    if len(reordered := others.variant[others.reordered].unique()):
        return [*sentences, f"The models’ order changes with {_either(reordered)}."]
    ordered = others.same_order.notna().any()
    return [*sentences, "The models’ order survives every choice."] if ordered else sentences


def _either(variants: Iterable[str]) -> str:
    return listed((f"“{variant}”" for variant in variants), "or")
