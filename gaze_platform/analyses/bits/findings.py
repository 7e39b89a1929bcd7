"""The bits in words, for the terminal, the report and ``evaluate``."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from gaze_platform.analyses.bits.schemas import FINDINGS
from gaze_platform.errors import counted
from gaze_platform.metrics.intervals import MIN_IMAGES
from gaze_platform.report.results import by_standing
from gaze_platform.report.sources import Sources, sources_of
from gaze_platform.report.wording import figure, listed, percent, signed
from gaze_platform.schemas.dataframes import among, as_table

#: What the bits of each comparison are added to.
BEYOND = {"position": "position", "regions": "the boxes", "edges": "edges"}
BEYOND |= {"other-questions": "other questions"}
_CLAIMS = {"edges": "add to an edge detector", "other-questions": "follow the question"}
_UNTESTED = "is not tested for following the question, which needs five pictures with two"
_MOST_MODELS, _MOST_SENTENCES = 8, 3


def whole_study(bits: pd.DataFrame) -> pd.DataFrame:
    """The rows of ``bits.csv`` that are about the whole study, and not about a group."""
    return bits[bits.group == "all"]


def share(row: Any) -> str:
    """A row's share of people's bits, with its interval."""
    if pd.isna(row.share_of_people) or row.kind == "people":
        return percent(row.share_of_people)
    return f"{percent(row.share_of_people)} ({percent(row.share_low)} to {percent(row.share_high)})"


def others(rows: Any, sources: Sources) -> str:
    """How many other people the shares of these rows are of."""
    if not len(counts := pd.Series(rows.other_people).dropna()):
        return sources.others
    count = round(counts.mean())
    about = "" if abs(counts - count).max() < 1e-6 else "about "
    one = sources.others.replace("people", "person").removesuffix("s")
    return about + counted(count, one, sources.others)


def findings(
    tables: Mapping[str, pd.DataFrame],
    sessions: pd.DataFrame,
    used: pd.DataFrame,
    questions: pd.DataFrame,
    models_ok: list[bool],
    cropped: Collection[str] = (),
) -> pd.DataFrame:
    """``findings.csv``, from the ``tables`` of the bits. ``used`` are trials with ``image_id``.

    The ``cropped`` models attend only to the central square of a picture.
    """
    images = used.image_id.nunique()
    if used.empty:
        recorded = (sessions.status != "waiting").any()
        lacking = "no trial can be used" if recorded else "there are no sessions"
    elif not any(models_ok):
        lacking = "every model is rejected" if models_ok else "the study has no models"
    elif images < MIN_IMAGES:
        lacking = f"it needs gaze on {MIN_IMAGES} images, and there is gaze on {images}"
    else:
        lacking = f"no model has attention on {MIN_IMAGES} of the recorded images"
    sources = sources_of(sessions[among(sessions.session, used.session)])
    words = _Words(tables, sources, (questions.question == "").all(), cropped)
    return as_table(words.rows(lacking), FINDINGS)


@dataclass(frozen=True)
class _Words:
    """Sentences on the tables of the bits. What they claim holds for all models at once."""

    tables: Mapping[str, pd.DataFrame]
    sources: Sources
    free_viewing: bool
    cropped: Collection[str]

    def rows(self, lacking: str) -> Iterator[tuple[str, str, str]]:
        """The rows of ``findings.csv``. ``lacking`` says why no model is scored, if none is."""
        models = list(by_standing(self.tables["bits"]).itertuples())
        yield "verdict", "", self._verdict(models, lacking)
        for row in models:
            yield "model", row.model, self._claim(row)
        for row in models[:1] or filter(None, [self._row("people", "position")]):
            for topic, sentences in {
                "difference": [self._difference(row, rival) for rival in models[1:2]],
                "time": self._time(row.model),
                "enough": self._enough(row, models[1:2]),
            }.items():
                yield from ((topic, row.model, sentence) for sentence in sentences)
        for group, rows in self.tables["group_differences"].groupby("group", sort=False):
            yield "groups", "", self._groups(str(group), rows)

    def _groups(self, group: str, rows: pd.DataFrame) -> str:
        who = f"By {group}, the groups{f' in {self.sources.gaze}' if self.sources.title else ''}"
        shown = rows[rows.shown].sort_values("bits", ascending=False).itertuples()
        leads = [f"{figure(r.bits)} bits for {r.value} against {r.other_value}" for r in shown]
        if not leads:
            return f"{who} are not shown to look at different places."
        return (
            f"{who} look at different places: a subject’s own group predicts them better than "
            f"another of the same size, by {listed(leads, limit=6)}."
        )

    def _row(self, model: str, beyond: str) -> Any:
        rows = whole_study(self.tables["bits"])
        rows = rows[(rows.model == model) & (rows.beyond == beyond) & (rows.kind != "baseline")]
        return next(rows.itertuples(), None)

    def _pair(self, model: str, other: str) -> Any:
        rows = whole_study(self.tables["bits_differences"])
        both = rows.model.isin([model, other]) & rows.other.isin([model, other])
        return next(rows[both].itertuples(), None)

    def _name(self, model: str) -> str:
        part = ", whose attention covers only the central square of each picture,"
        return model + (part if model in self.cropped else "")

    def _explains(self, row: Any) -> str:
        alone = row.subjects == 1 and not self.sources.pooled
        gaze = f"one subject’s {self.sources.gaze}" if alone else self.sources.gaze
        floor = f"where {'subjects' if self.sources.title else 'people'} look on any picture"
        floor = "what the boxes’ places explain" if row.beyond == "regions" else floor
        interval = f"95% interval {figure(row.bits_low)} to {figure(row.bits_high)}"
        if row.shown_jointly:
            return f"explains {figure(row.bits)} bits of {gaze} ({interval}) beyond {floor}"
        luck = ", which among this many models may be luck" if row.shown else ""
        found = f"{figure(row.bits)} bits, {interval}{luck}"
        return f"is not shown to explain any {gaze} beyond {floor} ({found})"

    def _verdict(self, models: list[Any], lacking: str) -> str:
        if not models:
            row, words = self._row("people", "position"), self.sources
            known = row and f"; {words.others} explain {figure(row.bits)} bits of {words.gaze}"
            return f"No verdict yet: {lacking}{known or ''}."
        if len(models) == 1:
            return self._claim(models[0])
        rows = whole_study(self.tables["bits"]).query("kind == 'model'")
        count = rows.shown_jointly[rows.deciding].sum()
        verb = "are" if count > 1 else "is"
        parts = [f"{count or 'none'} {verb} shown to explain {self.sources.gaze}"]
        counts = rows.groupby("beyond").shown_jointly.sum()
        parts += [f"{counts[b] or 'none'} to {to}" for b, to in _CLAIMS.items() if b in counts]
        first = next(rows[rows["rank"] == 1].itertuples())
        return f"Of {len(models)} models, {listed(parts)}{self._leader(first, models[1:])}."

    def _leader(self, first: Any, rivals: list[Any]) -> str:
        """A model is named only if it is shown in the comparison that all share."""
        if not first.shown_jointly:
            return "; none is shown to add to the boxes" if first.beyond == "regions" else ""
        pairs = {rival.model: self._pair(first.model, rival.model) for rival in rivals}
        level = [name for name, pair in pairs.items() if not pair or pair.better != first.model]
        lead = f"; {self._name(first.model)} {'ranks first' if level else 'is the best'} and "
        doubt = f", but is not shown to be better than {listed(level, 'or', 2)}" if level else ""
        return lead + self._explains(first) + doubt

    def _claim(self, row: Any) -> str:
        claim = f"{self._name(row.model)} {self._explains(row)}"
        if row.shown_jointly and not pd.isna(row.share_of_people):
            claim += f", which is {share(row)} of what {others(row, self.sources)} can explain"
        further = list(self._further(row.model, row.beyond))
        return claim + (f"; it {', and '.join(further)}." if further else ".")

    def _further(self, model: str, deciding: str) -> Iterator[str]:
        if own := self._row(model, "edges"):
            adds = f"adds {figure(own.bits)} bits" if own.shown_jointly else "is not shown to add"
            boxes = ", boxes included" if deciding == "regions" and own.shown_jointly else ""
            yield f"{adds} to an edge detector{boxes}"
        own, people = (self._row(name, "other-questions") for name in (model, "people"))
        if own is None:
            yield from [] if self.free_viewing else [_UNTESTED]
        elif own.shown_jointly:
            yield f"follows the question by {figure(own.bits)} bits"
        elif own.bits_low == own.bits_high == 0:
            yield "does not follow the question"
        else:
            nor = ", but nor are the subjects" if people and not people.shown else ""
            yield f"is not shown to follow the question{nor}"

    def _difference(self, best: Any, rival: Any) -> str:
        if not (pair := self._pair(best.model, rival.model)):
            return f"{best.model} and {rival.model} share too few images to be compared."
        sign = 1 if pair.model == (pair.better or best.model) else -1
        first, second = (pair.model, pair.other)[::sign]
        low, high = sorted([sign * pair.difference_low, sign * pair.difference_high])
        claim = "is better than" if pair.better else "is not shown to differ from"
        return (
            f"{first} {claim} {second}: its lead beyond {BEYOND[pair.beyond]} is "
            f"{signed(sign * pair.difference)} bits ({signed(low)} to {signed(high)})."
        )

    def _time(self, model: str) -> Iterator[str]:
        rows = self.tables["bits_differences"]
        rows = rows[(rows.group == "time") & (rows.model == model)]
        for row in rows.drop_duplicates("value", keep="last").head(1).itertuples():
            form = "gaze at {}" if row.value.endswith(" s") else "fixation {}"
            form = "{} gaze" if row.value.isalpha() else form
            sides = f"{form.format(row.value)} less {form.format(row.other_value)}"
            name = self.sources.others if model == "people" else model
            ends = f"({signed(row.difference_low)} to {signed(row.difference_high)})"
            own = f"For {name}, {sides} is {signed(row.difference)} bits {ends}"
            than = "more than" if row.excess_low > 0 else "not shown to differ from"
            than = "less than" if row.excess_high < 0 else than
            theirs = f"the {signed(row.difference - row.excess)} of {self.sources.others}"
            yield f"{own}." if pd.isna(row.excess) else f"{own}, which is {than} {theirs}."

    def _plans(self, model: str, other: str, beyond: str = "") -> dict[str, Any]:
        rows = self.tables["planning"]
        pair = rows.model.isin([model, other]) & rows.other.isin([model, other])
        return {r.goal: r for r in rows[pair].itertuples() if beyond in ("", r.beyond)}

    def _enough(self, row: Any, rivals: list[Any]) -> Iterator[str]:
        if plans := self._plans(row.model, "", row.beyond):
            now = plans["now"]
            yield (
                f"With {_size(now)}, this study can show a model that explains "
                f"{figure(now.smallest_bits)} bits or more."
            )
            if "half" in plans:
                yield f"Half of that would take {_size(plans['half'])}."
            if now.better_buy:
                other = "subjects" if now.better_buy == "images" else "images"
                yield f"More {now.better_buy} are a better buy than more {other}."
        for rival in rivals:
            plans = self._plans(row.model, rival.model)
            if plans and not self._pair(row.model, rival.model).better:
                smallest, gap = figure(plans["now"].smallest_bits), plans.get("observed")
                yield (
                    f"Between {row.model} and {rival.model} it can show a gap of {smallest} bits"
                    + (f"; one as small as theirs would take {_size(gap)}." if gap else ".")
                )


def terminal(tables: Mapping[str, pd.DataFrame]) -> list[Any]:
    """What ``gaze run`` prints: the sentences, and one table of the best models' bits."""
    rows, said = whole_study(tables["bits"]), tables["findings"].groupby("topic").sentence.agg(list)
    ranked = by_standing(rows).model.tolist()
    names = [("people", "people"), *((name, "model") for name in ranked[:_MOST_MODELS])]
    names += [(name, "baseline") for name in ("regions", "edges")]
    cells = {}
    for row in rows.itertuples():
        margin = figure(row.bits_high - row.bits) + ("*" if row.shown else " ")
        cells[row.model, row.kind, row.beyond] = f"{figure(row.bits)} ± {margin}"
    columns = [name for name in BEYOND if name in set(rows.beyond)]
    lines = [
        [f"{BEYOND[name]} alone" if kind == "baseline" else name, *own]
        for name, kind in names
        if any(own := [cells.get((name, kind, beyond), "") for beyond in columns])
    ]
    cut = f", for the first {_MOST_MODELS} models" if ranked[_MOST_MODELS:] else ""
    title = f"Explained gaze in bits, with 95% intervals{cut} (* shown)"
    return [
        *dict.fromkeys([*said["verdict"], *said.get("model", [])[:_MOST_SENTENCES]]),
        {"title": title, "rows": [["beyond", *map(BEYOND.get, columns)], *lines]},
        " ".join([*said.get("difference", []), *said.get("enough", [])]),
        *said.get("groups", []),
    ]


def _size(plan: Any) -> str:
    if pd.isna(plan.images):
        return "a study of no feasible size"
    subjects = f" × {counted(int(plan.subjects), 'subject')}" if plan.subjects > 1 else ""
    return counted(int(plan.images), "image") + subjects
