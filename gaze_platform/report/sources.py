"""The words that mark simulated gaze and mouse movements as such, on every page and figure."""

from dataclasses import dataclass

import pandas as pd

from gaze_platform.recordings.info import NOT_GAZE, POOLED

_TITLES = {"simulated": "simulated gaze", "mouse": "mouse movements"}


@dataclass(frozen=True)
class Sources:
    """The words for a set of sessions. ``title`` and ``warning`` are empty for people's gaze."""

    title: str = ""
    warning: str = ""
    #: The name of the verdict's row ``people``.
    person: str = "another person"
    #: Whether they are maps of many people's gaze, with no single people and no time.
    pooled: bool = False

    @property
    def gaze(self) -> str:
        """What is explained."""
        return self.title.lower() or ("pooled gaze" if self.pooled else "gaze")

    @property
    def others(self) -> str:
        """The name of the bits' row ``people``."""
        return "other subjects" if self.title else "other people"


def sources_of(sessions: pd.DataFrame) -> Sources:
    """The words for these rows of ``sessions.csv``."""
    counts = {name: n for name in NOT_GAZE if (n := int((sessions.source == name).sum()))}
    if not counts:
        return Sources(pooled=bool(len(sessions) and (sessions.source == POOLED).all()))
    title = " and ".join(_TITLES[name] for name in counts)
    total, warning = sum(counts.values()), "No session here is a person’s gaze."
    if total < len(sessions):
        verb = "is" if total == 1 else "are"
        warning = f"{total:,} of {len(sessions):,} sessions {verb} not a person’s gaze."
    for name, count in counts.items():
        if count == len(sessions):
            person = "another simulated subject" if name == "simulated" else "another subject"
            return Sources(title.capitalize(), warning, person)
    partly = title if total == len(sessions) else f"partly {title}"
    return Sources(partly.capitalize(), warning, "another subject")
