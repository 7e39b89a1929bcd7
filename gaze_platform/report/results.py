"""What the report is made of."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gaze_platform.report.headline import by_standing, whole_study
from gaze_platform.report.sources import Sources, sources_of
from gaze_platform.report.wording import BASELINES, BEYOND
from gaze_platform.schemas.dataframes import among
from gaze_platform.settings import Settings
from gaze_platform.stimuli.regions import Regions


def _variant(choice: str, value: str) -> str:
    """A variant's label: where possible, the setting that would give it."""
    words = {"study": "as in the study", "maps": f"{value} maps"}
    words["trials"] = "no wrongly answered trials"
    return words.get(choice, f"{choice} = {value}")


def shareable(tables: Mapping[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """The tables without what a report must not hold."""
    sessions, trials = tables["sessions"], tables["trials"].drop(columns="barred")
    # Why a person's trials are excluded is for the lab alone.
    reason = trials.reason.mask(trials.reason.str.startswith("excluded"), "excluded")
    # The report is not rebuilt when a waiting session appears, so it must not mention any.
    sessions = sessions[sessions.status != "waiting"]
    return {**tables, "trials": trials.assign(reason=reason), "sessions": sessions}


@dataclass(frozen=True)
class Results:
    """A study's settings and tables, and functions that read its gaze, pictures and maps."""

    name: str
    settings: Settings
    #: The tables of ``results/`` by name. ``sessions`` lacks those that wait, and ``trials`` also
    #: has the subject's ``answer``.
    tables: Mapping[str, pd.DataFrame]
    #: The known questions with a trial: question_id, image_id, question, answer_type, answers.
    questions: pd.DataFrame
    regions: Mapping[str, Regions]
    #: The tables ``similarity`` and ``answers`` of all models. Empty if no model is ok.
    of_models: Mapping[str, pd.DataFrame]
    #: Per session with trials: ``target`` and the calibration's figures.
    signals: pd.DataFrame
    #: The keys of the sessions that came as fixations.
    of_fixations: frozenset[str]
    #: ``selection.csv``: question_id, model, stratum.
    selection: pd.DataFrame
    #: How many questions the study has, recorded or not.
    bank_size: int
    #: By model that is ok: the facts of its ``attention``.
    model_facts: Mapping[str, Mapping[str, Any]]
    #: These give a session's kept samples, and an image's file.
    kept: Callable[[str], pd.DataFrame]
    picture: Callable[[str], Path | None]
    #: One model's weights: question_id, region, weight.
    attention: Callable[[str], pd.DataFrame]
    #: A model's map, or None, for each row of ``questions``; nothing if it gives only weights.
    maps: Callable[[str, pd.DataFrame], Iterator[np.ndarray | None]]

    def __getitem__(self, name: str) -> pd.DataFrame:
        return self.tables[name]

    def _of_models(self, name: str, *columns: str) -> pd.DataFrame:
        rows = self.of_models.get(name, pd.DataFrame())
        return rows if len(rows) else pd.DataFrame(columns=["model", *columns])

    @cached_property
    def similarity(self) -> pd.DataFrame:
        return self._of_models("similarity", "image_id", "pairs", "similarity")

    @cached_property
    def answers(self) -> pd.DataFrame:
        return self._of_models("answers", "question_id", "answer", "confidence", "trained_on")

    @cached_property
    def used(self) -> pd.DataFrame:
        """The used trials."""
        return self["trials"][self["trials"].used]

    @cached_property
    def sessions(self) -> pd.DataFrame:
        """The sessions that the numbers rest on, or all that are ok if none has a used trial."""
        ok = self["sessions"][self["sessions"].status == "ok"]
        return ok[among(ok.session, self.used.session)] if len(self.used) else ok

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
        """The ``models`` and each scan's best heads, best first. Those with no verdict are last."""
        return list(dict.fromkeys([*self.judged.model, *self.models]))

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
    def judged(self) -> pd.DataFrame:
        """Each model's deciding row of the bits, the highest first."""
        return by_standing(self["bits"])

    @cached_property
    def explained(self) -> pd.DataFrame:
        """The bits on the whole study: people, the models in that order, and the baselines."""
        rows = whole_study(self["bits"])
        place = rows.model.map({name: n for n, name in enumerate(self.judged.model)})
        place = place.where(rows.kind == "model", rows.kind.map({"people": -1}))
        return rows.loc[place.sort_values(kind="stable").index]

    def deciding(self, name: str) -> str:
        """The rung on which a model is judged."""
        return next(iter(self.judged.beyond[self.judged.model == name]), "position")

    @cached_property
    def shared(self) -> str:
        """The comparison in which the models are ranked."""
        return next(iter(self["bits"].dropna(subset="rank").beyond), "position")

    def weights(self, name: str, questions: pd.DataFrame) -> pd.DataFrame:
        """One model's rows of ``attention.csv`` for these questions."""
        if name not in self.models:  # the best heads of a scan have only maps
            return pd.DataFrame(columns=["question_id", "region", "weight"])
        rows = self.attention(name)
        return rows[among(rows.question_id, questions.question_id)]

    def question_bits(self, name: str, rung: str) -> pd.Series:
        """A model's bits, or those of people, by question id."""
        rows = self["question_bits"]
        return rows[(rows.model == name) & (rows.beyond == rung)].set_index("question_id").bits

    @cached_property
    def groups(self) -> list[str]:
        """The groups of ``bits.csv`` that have two values or more, except for ``time``."""
        values = self["bits"].groupby("group", sort=False).value.nunique()
        return [group for group in values.index[values > 1] if group != "time"]

    def _variants(self, table: str) -> pd.DataFrame:
        """A sensitivity table. Free viewing has no answers, so it has no variant for wrong ones."""
        return self[table][self[table].choice != "trials"] if self.free_viewing else self[table]

    @cached_property
    def bits_sweep(self) -> pd.DataFrame:
        """``bits_sensitivity``, with each ``variant`` in words."""
        rows = self._variants("bits_sensitivity")
        return rows.assign(variant=list(map(_variant, rows.choice, rows.value)))

    @cached_property
    def overall(self) -> pd.DataFrame:
        """The gains on all questions: people, then models and baselines, each by gain."""
        rows = self["verdict"]
        rows = rows[(rows.answers == "all") & (rows.answer_type == "all")]
        order = rows.kind.map({"people": 0, "model": 1, "baseline": 2})
        return rows.assign(order=order).sort_values(["order", "gain"], ascending=[True, False])

    @cached_property
    def sweep(self) -> pd.DataFrame:
        """``sensitivity``, with each ``variant`` in words and whether it ``reordered`` models."""
        rows = self._variants("sensitivity")
        return rows.assign(
            variant=list(map(_variant, rows.choice, rows.value)),
            reordered=~rows.same_order.astype("boolean").fillna(True).astype(bool),
        )

    def left_out(self, *kinds: str) -> dict[str, int]:
        """How many trials have a ``reason`` that starts with each of these words, if any do."""
        counts = Counter(reason.partition(":")[0] for reason in self["trials"].reason)
        return {kind: counts[kind] for kind in kinds if counts[kind]}

    def of_kind(self, kind: str) -> pd.DataFrame:
        """The rows of ``overall`` on a ``model``, a ``baseline`` or ``people``."""
        return self.overall[self.overall.kind == kind]

    def explainer(self, name: str, kind: str = "") -> str:
        """What a row of the bits is called."""
        if kind == "baseline":
            return f"{BEYOND[name]} alone"
        return self.sources.others if name == "people" else name

    def label(self, name: str) -> str:
        """What a row of the gains is called."""
        labels = {key: f"{words} regions" for key, words in BASELINES.items()}
        return (labels | {"people": self.sources.person}).get(name, name)
