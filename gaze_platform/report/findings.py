"""The verdict in words. Nothing is called better unless its interval says so."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from gaze_platform.metrics.intervals import MIN_IMAGES
from gaze_platform.metrics.verdict import MIN_JUDGES, SLACK
from gaze_platform.report.results import Results
from gaze_platform.report.wording import BASELINES, counted, listed, signed

_MAX_NAMES_LENGTH = 60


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
        tied = [f"Picking {_regions(level)} does as well, within the interval."] if level else []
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
        return _why_no_verdict(results)
    if all(finding.standing == "untested" for finding in found):
        images = counted(int(max(finding.row.images for finding in found)), "image")
        return f"No verdict yet: an interval needs {MIN_IMAGES} images, and there is gaze for {images}."
    place = results.sources.place
    if winners := [finding for finding in found if finding.standing == "better"]:
        verb = "finds" if len(winners) == 1 else "find"
        claim = f"{_names(winners, len(found))} {verb} {place} better than a blind guess"
        return f"{claim}{_but(winners)}."
    who = {1: f"{found[0].row.model} is not", 2: "Neither model is"}
    claim = who.get(len(found), f"None of the {len(found)} models is")
    unbeaten = [name for name in BASELINES if all(name in finding.rivals for finding in found)]
    nor = f", or than picking {_regions(unbeaten)}" if unbeaten else ""
    return f"{claim} shown to find {place} better than a blind guess{nor}."


def _but(winners: list[Finding]) -> str:
    rivals = [name for name in BASELINES if any(name in winner.rivals for winner in winners)]
    if not rivals:
        return ", and better than every baseline"
    if all(winner.betters == rivals for winner in winners):
        return f", but picking {_regions(rivals)} does better still"
    if all(winner.rivals == rivals for winner in winners):
        return f", but not clearly better than picking {_regions(rivals)}"
    return f", but not all of them clearly beat picking {_regions(rivals)}"


def _why_no_verdict(results: Results) -> str:
    if results.used.empty:
        why = "no trial can be used" if len(results["sessions"]) else "there are no sessions"
    elif (most := int(results.used.question_id.value_counts().max())) < MIN_JUDGES:
        why = f"it needs {MIN_JUDGES} subjects on a question, and no question has more than {most}"
    elif results.overall.empty:
        why = f"no question with {MIN_JUDGES} subjects has regions on which they agree"
    elif results["models"].empty:
        why = "the study has no models"
    elif not results.models:
        why = "every model is rejected"
    else:
        why = "no model gives attention for a question that can be judged"
    return f"No verdict yet: {why}."


def variant_label(choice: str, value: str) -> str:
    """A variant of the sweep, as the setting that would give it where there is one."""
    if choice == "study":
        return "as in the study"
    return f"{choice} = {value}" if choice not in ("maps", "trials") else f"{choice}: {value}"


def robustness(results: Results) -> list[str]:
    """Sentences on what the other choices do to the models' verdicts and order."""
    sweep = results["sensitivity"]
    rows = sweep[sweep.kind == "model"]
    rows = rows.assign(variant=list(map(variant_label, rows.choice, rows.value)))
    own = rows[rows.choice == "study"].set_index("model").better_than_blind.astype(bool)
    others = rows[(rows.choice != "study") & rows.model.isin(own.index)]
    if others.empty:
        return []
    tried = counted(others.variant.nunique(), "other choice")
    changed = others[others.better_than_blind.astype(bool) != others.model.map(own)]
    sentences = []
    for model, flips in changed.groupby("model", sort=False):
        now = "is no longer shown to be" if own[model] else "becomes"
        sentences.append(f"{model} {now} better than blind with {listed(flips.variant, 'or')}.")
    if others.gain_low.notna().any() and not sentences:
        sentences.append(f"No model’s verdict changes under {tried}.")
    if len(own) == 1:
        least, most = signed(others.gain.min()), signed(others.gain.max())
        return [*sentences, f"The gain stays between {least} and {most}."]
    reordered = others.variant[others.same_order.eq(False).fillna(False)].unique()
    if len(reordered):
        return [*sentences, f"The models’ order changes with {listed(reordered, 'or')}."]
    return [*sentences, f"The models’ order survives {tried}."]
