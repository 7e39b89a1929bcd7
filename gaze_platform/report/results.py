"""What the report is made of."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from gaze_platform.metrics.lattice import SIDE
from gaze_platform.models.base import Prediction
from gaze_platform.report.sources import Sources, sources_of
from gaze_platform.schemas.dataframes import among
from gaze_platform.settings import Settings
from gaze_platform.stimuli.regions import Regions

if TYPE_CHECKING:
    from gaze_platform.report.drawing import Plot


#: The other choices of method in words, by ``choice`` or by ``choice = value``.
_VARIANTS = {
    "study": "as in the study",
    "quantize = smallest": "gaze counts for the smallest box only",
    "quantize = all": "gaze counts for every box that holds it",
    "min_dwell_ms": "a region needs {} ms of gaze",
    "filter = mean-step": "the eye’s jumps found by the size of steps",
    "filter = ivt": "the eye’s jumps found by speed",
    "filter = idt": "the eye’s jumps found by spread",
    "filter = none": "the eye’s jumps left in",
    "drift = dots": "the tracker’s drift subtracted",
    "drift = none": "the tracker’s drift left in",
    "regions": "a {} as the regions",
    "maps": "{} maps",
    "trials": "no wrongly answered trials",
}


def _variant(choice: str, value: str) -> str:
    words = _VARIANTS.get(setting := f"{choice} = {value}") or _VARIANTS.get(choice, setting)
    return words.format(value.replace("grid:", "grid of ").replace("x", " × "))


def by_standing(bits: pd.DataFrame) -> pd.DataFrame:
    """Each model's deciding row, in the order of the models' ranks."""
    rows = bits[bits.group == "all"]
    return rows.dropna(subset="rank").sort_values("rank")[["model"]].merge(rows[rows.deciding])


def shareable(tables: Mapping[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """``trials`` and ``sessions``, without what a report must not hold."""
    sessions, trials = tables["sessions"], tables["trials"].drop(columns="unusable_because")
    # Why a person's trials are excluded is for the lab alone.
    reason = trials.reason.mask(trials.reason.str.startswith("excluded"), "excluded")
    # The report is not rebuilt when a waiting session appears, so it must not mention any.
    sessions = sessions[sessions.status != "waiting"]
    return {"trials": trials.assign(reason=reason), "sessions": sessions}


@dataclass(frozen=True)
class Results:
    """A study's settings and tables, and functions that read its gaze, pictures and maps."""

    name: str
    settings: Settings
    #: Each analysis's ``section.py``, in the order of the page.
    sections: Sequence[ModuleType]
    #: The tables of ``results/`` by name. ``sessions`` lacks those that wait, and ``trials`` also
    #: has the subject's ``answer``.
    tables: Mapping[str, pd.DataFrame]
    #: The known questions with a trial: question_id, image_id, question, answer_type, answers.
    questions: pd.DataFrame
    regions: Mapping[str, Regions]
    #: Per session with trials: ``target`` and the calibration's figures.
    signals: pd.DataFrame
    #: The keys of the sessions that came as fixations.
    of_fixations: frozenset[str]
    #: ``selection.csv``: question_id, model, stratum.
    selection: pd.DataFrame
    #: How many questions the study has, recorded or not.
    bank_size: int
    #: By model that is ok: the metadata of its ``attention``.
    model_metadata: Mapping[str, Mapping[str, Any]]
    #: These give a session's kept samples, and an image's file.
    kept: Callable[[str], pd.DataFrame]
    picture: Callable[[str], Path | None]
    #: One model's weights: question_id, region, weight.
    attention: Callable[[str], pd.DataFrame]
    #: One model's prediction for each row of some questions.
    predictions: Callable[[str, pd.DataFrame], Iterator[Prediction]]

    @cached_property
    def _table(self) -> Callable[[str], pd.DataFrame]:
        return cache(self.tables.__getitem__)

    def __getitem__(self, name: str) -> pd.DataFrame:
        return self._table(name)

    def brought(self, what: str) -> Iterator[Any]:
        """All that the sections' functions of this name yield, such as their ``caveats``."""
        return (x for own in self.sections if hasattr(own, what) for x in getattr(own, what)(self))

    def plots(self) -> dict[str, "Plot"]:
        """The sections' ``PLOTS`` for which the study has data, by name."""
        each = (pair for own in self.sections for pair in getattr(own, "PLOTS", {}).items())
        return {name: plot for name, make in each if (plot := make(self))}

    @cached_property
    def used(self) -> pd.DataFrame:
        """The used trials."""
        return self["trials"][self["trials"].used]

    @cached_property
    def images(self) -> int:
        """How many have a used trial."""
        asked = self.questions
        return asked.image_id[among(asked.question_id, self.used.question_id)].nunique()

    @cached_property
    def sessions(self) -> pd.DataFrame:
        """The sessions that the numbers rest on, or all that are ok if none has a used trial."""
        ok = self["sessions"][self["sessions"].status == "ok"]
        return ok[among(ok.session, self.used.session)] if len(self.used) else ok

    @cached_property
    def called(self) -> dict[str, str]:
        """What each session is called. Its key may hold a person's name, so a report has none."""
        rows = self["sessions"].set_index("session").subject
        rows = self["trials"].groupby("session").subject.first().reindex(rows.index).fillna(rows)
        numbers = rows.groupby(rows).cumcount() + 1
        return {k: f"{who or 'unknown subject'} no. {numbers[k]}" for k, who in rows.items()}

    @cached_property
    def misaligned(self) -> list[dict[str, Any]]:
        """The rows of ``alignment.csv`` that name another reading, with sessions as ``called``."""
        rows = self["alignment"].query("slip != ''").to_dict("records")
        for row in (row for row in rows if row["about"] == "session"):
            key, said = row["target"], row["message"].partition(" If it is meant")[0]
            name = self.called[key]
            row |= {"target": name, "message": said.replace(f"session {key}", f"session {name}")}
        return rows

    @cached_property
    def used_signals(self) -> pd.DataFrame:
        """The rows of ``signals`` for ``sessions``."""
        return self.signals[among(self.signals.target, self.sessions.session)]

    @cached_property
    def sources(self) -> Sources:
        return sources_of(self.sessions)

    @cached_property
    def models(self) -> list[str]:
        """The names of the models that are not rejected."""
        return self["models"].model[self["models"].status == "ok"].tolist()

    @cached_property
    def ranked(self) -> list[str]:
        """The ``models`` and those derived, best first. Those with no verdict are last."""
        return list(dict.fromkeys([*self.standing.model, *self.models]))

    @cached_property
    def free_viewing(self) -> bool:
        """Whether people were asked nothing."""
        texts = self.questions.question
        return self.settings.stimuli.free_viewing or (len(texts) > 0 and (texts == "").all())

    @property
    def item(self) -> str:
        """What a trial shows."""
        return "picture" if self.free_viewing else "question"

    @property
    def newest_recording(self) -> str:
        """The day of the last session that the numbers rest on; empty if none says its own."""
        days = self.used_signals.date.astype(str).str.extract(r"^(\d{4}-\d\d-\d\d)")[0]
        return max(days.dropna(), default="")

    @cached_property
    def units(self) -> list[str]:
        """What the used sessions' rows are: ``samples``, ``fixations``, or both."""
        given = {key in self.of_fixations for key in self.sessions.session}
        return [unit for unit in ("samples", "fixations") if (unit == "fixations") in given]

    def sentences(self, *topics: str) -> list[str]:
        """The sentences of ``findings.csv`` on these topics, each once."""
        return self["findings"].sentence[self["findings"].topic.isin(topics)].unique().tolist()

    @cached_property
    def standing(self) -> pd.DataFrame:
        """Each model's deciding row of the bits, the highest first."""
        return by_standing(self["bits"])

    def deciding(self, name: str) -> str:
        """The comparison that decides whether a model explains gaze."""
        return next(iter(self.standing.beyond[self.standing.model == name]), "position")

    def weights(self, name: str, questions: pd.DataFrame) -> pd.DataFrame:
        """One model's rows of ``attention.csv`` for these questions."""
        if name not in self.models:  # one that an analysis derived has only maps
            return pd.DataFrame(columns=["question_id", "region", "weight"])
        rows = self.attention(name)
        return rows[among(rows.question_id, questions.question_id)]

    def maps(self, name: str, questions: pd.DataFrame) -> Iterator[np.ndarray | None]:
        """A model's map, or None, for each of the questions; nothing if it gives only weights."""
        if name not in self.models:
            own = self["maps"][self["maps"].model == name].set_index("question_id")["map"]
            yield from (
                own[k].reshape(SIDE, SIDE) if k in own else None for k in questions.question_id
            )
        elif self.model_metadata[name]["gives_maps"]:
            yield from (prediction.map for prediction in self.predictions(name, questions))

    def question_bits(self, name: str, beyond: str) -> pd.Series:
        """A model's bits, or those of people, by question id."""
        rows = self["question_bits"]
        return rows[(rows.model == name) & (rows.beyond == beyond)].set_index("question_id").bits

    def varied(self, table: str) -> pd.DataFrame:
        """A sensitivity table, with each ``variant`` in words. Free viewing has no answers."""
        rows = self[table][self[table].choice != "trials"] if self.free_viewing else self[table]
        return rows.assign(variant=list(map(_variant, rows.choice, rows.value)))

    def in_order(self, rows: pd.DataFrame) -> list[str]:
        """The models that these rows name, best first."""
        return [name for name in self.ranked if name in set(rows.model)]

    def explainer(self, name: str) -> str:
        """What a model, or ``people``, is called."""
        return self.sources.others if name == "people" else name
