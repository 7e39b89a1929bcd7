"""What the report is made of."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from gaze_platform.report.sources import Sources, sources_of
from gaze_platform.report.wording import BASELINES
from gaze_platform.schemas.ids import among
from gaze_platform.settings import Settings
from gaze_platform.stimuli.regions import Regions


def _variant(choice: str, value: str) -> str:
    """As the setting that would give it, where there is one."""
    words = {"study": "as in the study", "maps": f"{value} maps"}
    words["trials"] = "no wrongly answered trials"
    return words.get(choice, f"{choice} = {value}")


@dataclass(frozen=True)
class Results:
    """A study's settings and tables."""

    settings: Settings
    #: The tables of ``results/`` by name. ``sessions`` lacks those that wait, and ``trials`` also
    #: has the subject's ``answer``.
    tables: Mapping[str, pd.DataFrame]
    #: The known questions with a trial: question_id, image_id, question, answer_type, answers.
    questions: pd.DataFrame
    regions: Mapping[str, Regions]
    #: Per model and image: model, image_id, pairs, similarity.
    similarity: pd.DataFrame
    #: Per model and question: model, question_id, answer, confidence, trained_on.
    answers: pd.DataFrame
    #: Per session with trials: ``target`` and the calibration's figures.
    signals: pd.DataFrame
    #: The keys of the sessions that came as fixations.
    of_fixations: frozenset[str]
    #: ``selection.csv``: question_id, model, stratum.
    selection: pd.DataFrame
    #: What in the input looks like a slip.
    doubts: Sequence[str]

    def __getitem__(self, name: str) -> pd.DataFrame:
        return self.tables[name]

    @cached_property
    def used(self) -> pd.DataFrame:
        """The trials that vote."""
        return self["trials"][self["trials"].used]

    @cached_property
    def sessions(self) -> pd.DataFrame:
        """The sessions that the numbers rest on, or all that are ok if none has a used trial."""
        ok = self["sessions"][self["sessions"].status == "ok"]
        return ok[among(ok.session, self.used.session)] if len(self.used) else ok

    @cached_property
    def used_signals(self) -> pd.DataFrame:
        """The rows of ``signals`` on those sessions."""
        return self.signals[among(self.signals.target, self.sessions.session)]

    @cached_property
    def sources(self) -> Sources:
        return sources_of(self.sessions)

    @cached_property
    def models(self) -> list[str]:
        """The names of those that are not rejected."""
        return self["models"].model[self["models"].status == "ok"].tolist()

    @cached_property
    def overall(self) -> pd.DataFrame:
        """The verdict on all questions: people, then models and baselines, each by gain."""
        rows = self["verdict"]
        rows = rows[(rows.answers == "all") & (rows.answer_type == "all")]
        order = rows.kind.map({"people": 0, "model": 1, "baseline": 2})
        return rows.assign(order=order).sort_values(["order", "gain"], ascending=[True, False])

    @cached_property
    def sweep(self) -> pd.DataFrame:
        """``sensitivity``, with each ``variant`` in words and whether it ``reordered`` models."""
        rows = self["sensitivity"]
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

    def label(self, name: str) -> str:
        """What a row of the verdict is called."""
        labels = {key: f"{words} regions" for key, words in BASELINES.items()}
        return (labels | {"people": self.sources.person}).get(name, name)
