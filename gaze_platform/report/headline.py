"""The bits in words, for the terminal, the report and ``evaluate``."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from gaze_platform.errors import counted
from gaze_platform.metrics.intervals import MIN_IMAGES
from gaze_platform.report.sources import Sources, sources_of
from gaze_platform.report.wording import figure, percent
from gaze_platform.schemas.bits_tables import FINDINGS
from gaze_platform.schemas.dataframes import among, as_table


def whole_study(bits: pd.DataFrame) -> pd.DataFrame:
    """The rows of ``bits.csv`` that are about the whole study, and not about a group."""
    return bits[bits.group == "all"]


def by_standing(bits: pd.DataFrame) -> pd.DataFrame:
    """Each model's deciding row: those that explain gaze first, and then by their share."""
    rows = whole_study(bits)
    order = ["shown", "share_of_people", "bits"]
    return rows[rows.deciding].sort_values(order, ascending=False, kind="stable")


def findings(
    tables: Mapping[str, pd.DataFrame],
    sessions: pd.DataFrame,
    used: pd.DataFrame,
    questions: pd.DataFrame,
    models_ok: list[bool],
) -> pd.DataFrame:
    """``findings.csv``, from the ``tables`` of the bits. ``used`` are trials with ``image_id``."""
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
    words = _Words(tables["bits"], tables["planning"], sources, (questions.question == "").all())
    return as_table(words.rows(lacking), FINDINGS)


@dataclass(frozen=True)
class _Words:
    """Sentences on ``bits.csv`` and ``planning.csv``."""

    bits: pd.DataFrame
    planning: pd.DataFrame
    sources: Sources
    free_viewing: bool

    def rows(self, lacking: str) -> Iterator[tuple[str, str, str]]:
        """The rows of ``findings.csv``. ``lacking`` says why no model is judged, if none is."""
        models = list(by_standing(self.bits).itertuples())
        yield "verdict", "", self._verdict(models, lacking)
        for row in models:
            yield "model", row.model, f"{row.model} {self._claim(row)}."
        for row in models[:1] or filter(None, [self._row("people", "position")]):
            for sentence in self._enough(row, models[1:2]):
                yield "enough", row.model, sentence

    def _row(self, model: str, beyond: str) -> Any:
        rows = whole_study(self.bits)
        rows = rows[(rows.model == model) & (rows.beyond == beyond) & (rows.kind != "baseline")]
        return next(rows.itertuples(), None)

    def _verdict(self, models: list[Any], lacking: str) -> str:
        if not models:
            people, words = self._row("people", "position"), self.sources
            known = (
                people and f"; {words.others} explain {figure(people.bits)} bits of {words.gaze}"
            )
            return f"No verdict yet: {lacking}{known or ''}."
        best = models[0]
        if len(models) == 1:
            return f"{best.model} {self._claim(best)}."
        if best.shown:
            return f"{best.model}, the highest of {len(models)} models, {self._claim(best)}."
        none = "Neither model" if len(models) == 2 else f"None of the {len(models)} models"
        asked = {row.model: self._row(row.model, "other-questions") for row in models}
        following = [name for name, row in asked.items() if row and row.shown]
        also = ", or to follow the question" if all(asked.values()) else ""
        if following:
            also = f", though {following[0]} follows the question"
        return f"{none} is shown to explain any {self.sources.gaze}{also}."

    def _claim(self, row: Any) -> str:
        gaze, others = self.sources.gaze, self.sources.others
        beyond = " beyond the boxes" if row.beyond == "regions" else ""
        if not row.shown:
            claim = f"is not shown to explain any {gaze}{beyond}"
            claim += f" ({figure(row.bits_low)} to {figure(row.bits_high)} bits)"
        elif pd.isna(row.share_of_people):
            claim = f"explains {figure(row.bits)} bits of {gaze}{beyond}"
        else:
            claim = f"explains {percent(row.share_of_people)} of the {gaze} that {others} explain"
            claim += f"{beyond} ({figure(row.bits)} bits)"
        return claim + self._following(row)

    def _following(self, row: Any) -> str:
        own, people = (self._row(name, "other-questions") for name in (row.model, "people"))
        if own is None:
            untested = "; too few pictures have two questions to tell if it follows the question"
            return "" if self.free_viewing else untested
        if own.shown:
            return f", {'and' if row.shown else 'but'} follows the question"
        if own.bits_low == own.bits_high == 0:
            return f", {'but' if row.shown else 'and'} does not follow the question"
        if people and not people.shown:
            return "; neither it nor the subjects are shown to follow the question"
        return f", {'but is not shown' if row.shown else 'nor'} to follow the question"

    def _plans(self, model: str, other: str, beyond: str = "") -> dict[str, Any]:
        rows = self.planning
        pair = rows.model.isin([model, other]) & rows.other.isin([model, other])
        return {r.goal: r for r in rows[pair].itertuples() if beyond in ("", r.beyond)}

    def _enough(self, row: Any, rivals: list[Any]) -> Iterator[str]:
        if plans := self._plans(row.model, "", row.beyond):
            now = plans["now"]
            yield (
                f"With {_size(now)}, this study can show an effect of {figure(now.smallest_bits)} "
                "bits or more."
            )
            if "half" in plans:
                yield f"Half of that would take {_size(plans['half'])}."
            if now.better_buy:
                other = "subjects" if now.better_buy == "images" else "images"
                yield f"More {now.better_buy} are a better buy than more {other}."
        for rival in rivals:
            if plans := self._plans(row.model, rival.model):
                smallest, gap = figure(plans["now"].smallest_bits), plans.get("observed")
                yield (
                    f"Between {row.model} and {rival.model} it can show a gap of {smallest} bits"
                    + (f"; one as small as theirs would take {_size(gap)}." if gap else ".")
                )


def _size(plan: Any) -> str:
    if pd.isna(plan.images):
        return "a study of no feasible size"
    return f"{counted(int(plan.images), 'image')} × {counted(int(plan.subjects), 'subject')}"
