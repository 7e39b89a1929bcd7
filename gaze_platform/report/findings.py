"""The scores on regions, and what other choices change, in words.

Nothing is called better or worse unless its interval says so.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from gaze_platform.errors import counted
from gaze_platform.metrics.intervals import MIN_IMAGES
from gaze_platform.metrics.verdict import MIN_JUDGES, SLACK
from gaze_platform.report.results import Results
from gaze_platform.report.wording import BASELINES, listed

_BECOMES = {
    "better": "becomes better than blind",
    "worse": "becomes worse than blind",
    "unclear": "is no longer shown to differ from blind",
}
_MAX_NAMES_LENGTH = 60
_MAX_SENTENCES = 3


@dataclass(frozen=True)
class Finding:
    """One model's verdict."""

    row: Any
    #: better, worse, unclear, or untested where there is no interval.
    standing: str
    #: ``rivals`` are the baselines that the model is not shown to beat, and ``betters`` those that
    #: are shown to beat it.
    baselines: list[str]
    rivals: list[str]
    betters: list[str]

    @property
    def against_baselines(self) -> str:
        level = [name for name in self.rivals if name not in self.betters]
        if self.standing == "untested":
            return ""
        if not self.rivals:
            return f"It beats picking {_regions(self.baselines)}."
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
    baselines = [name for name in BASELINES if name in set(results.of_kind("baseline").model)]
    return [
        Finding(
            row,
            standing(row),
            baselines,
            rivals=[name for name in baselines if better.get((row.model, name)) != row.model],
            betters=[name for name in baselines if better.get((row.model, name)) == name],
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


def on_regions(results: Results, found: list[Finding]) -> str:
    """The gains in one sentence."""
    if not found:
        return f"No model has a gain: that needs a question on which {MIN_JUDGES} subjects agree."
    if all(finding.standing == "untested" for finding in found):
        most = max(finding.row.images for finding in found)
        return f"The gains have no interval: that needs {MIN_IMAGES} images, and they have {most}."
    claim = f"better than a blind guess at finding {results.sources.place}"
    if winners := [finding for finding in found if finding.standing == "better"]:
        verb = "is" if len(winners) == 1 else "are"
        return f"{_names(winners, len(found))} {verb} {claim}, {_and_baselines(winners)}."
    if all(finding.standing == "worse" for finding in found):
        verb = "is" if len(found) == 1 else "are"
        return f"{_names(found, len(found))} {verb} {claim.replace('better', 'worse', 1)}."
    who = {1: f"{found[0].row.model} is not", 2: "Neither model is"}
    none = who.get(len(found), f"None of the {len(found)} models is")
    unbeaten = [name for name in BASELINES if all(name in finding.rivals for finding in found)]
    nor = f", or to beat picking {_regions(unbeaten)}" if unbeaten else ""
    return f"{none} shown to be {claim}{nor}."


def _and_baselines(winners: list[Finding]) -> str:
    rivals = [name for name in BASELINES if any(name in winner.rivals for winner in winners)]
    if not rivals and len(winners[0].baselines) == 1:
        return f"and better than picking {_regions(winners[0].baselines)}"
    if not rivals:
        return "and better than every baseline"
    if all(winner.betters == rivals for winner in winners):
        return f"but picking {_regions(rivals)} is better still"
    if all(winner.rivals == rivals for winner in winners):
        return f"but not clearly better than picking {_regions(rivals)}"
    return f"but not all of them clearly beat picking {_regions(rivals)}"


def _flips(rows: pd.DataFrame, states: pd.Series) -> pd.DataFrame:
    """The rows of a sensitivity table in which a model's state differs from that in the study."""
    rows = rows.assign(state=states)
    own = rows.model.map(rows[rows.choice == "study"].set_index("model").state)
    return rows[own.notna() & (rows.state != own)]


def _sentences(flips: pd.DataFrame, what: str) -> list[str]:
    if (models := flips.model.nunique()) > _MAX_SENTENCES:
        return [f"{what} changes for {models} of them with {_either(flips.variant.unique())}."]
    return [
        f"With {_either(rows.variant)}, {model} {state}."
        for (model, state), rows in flips.groupby(["model", "state"], sort=False)
    ]


def reversals(results: Results) -> list[str]:
    """Sentences on the choices that change where a model stands against the blind guess."""
    rows = results.sweep[(results.sweep.kind == "model") & results.sweep.gain_low.notna()]
    states = pd.Series([_BECOMES[standing(row)] for row in rows.itertuples()], rows.index, object)
    return _sentences(_flips(rows, states), "How a model stands against blind")


def bits_reversals(results: Results) -> list[str]:
    """Sentences on the choices that change whether a model explains gaze or follows questions."""
    rows, sentences = results.bits_sweep.dropna(subset="bits"), []
    asked = rows.beyond == "other-questions"
    for own, claim in ((rows[~asked], "explain gaze"), (rows[asked], "follow the question")):
        states = own.shown.map({True: f"is shown to {claim}", False: f"is not shown to {claim}"})
        sentences += _sentences(_flips(own, states), f"Whether a model is shown to {claim}")
    return sentences


def robustness(results: Results) -> list[str]:
    """Sentences on what the other choices do to the models' verdicts and order."""
    others = results.sweep[(results.sweep.kind == "model") & (results.sweep.choice != "study")]
    sentences = reversals(results)
    if others.gain_low.notna().any() and not sentences:
        tried = counted(others.variant.nunique(), "other choice")
        sentences = [f"Under {tried}, no model’s standing against blind changes."]
    if len(reordered := others.variant[others.reordered].unique()):
        return [*sentences, f"The models’ order changes with {_either(reordered)}."]
    ordered = others.same_order.notna().any()
    return [*sentences, "The models’ order survives every choice."] if ordered else sentences


def _either(variants: Iterable[str]) -> str:
    return listed((f"“{variant}”" for variant in variants), "or")
