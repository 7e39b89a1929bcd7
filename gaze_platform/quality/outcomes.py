"""What a session's trials alone say is to be done about it."""

from collections import Counter
from typing import NamedTuple

import pandas as pd

from gaze_platform.errors import counted, list_first

#: The most urgent first.
OUTCOMES = ("record again", "look at", "waiting", "replaced", "left out", "keep")
AGAIN, LOOK, WAITING, REPLACED, LEFT_OUT, KEEP = OUTCOMES
#: The kinds of reason that set a trial aside on purpose, and those that a new recording mends.
SET_ASIDE, _BROKEN = ("excluded", "copy", "tryout"), ("unusable", "too little gaze")
#: For each kind of reason: what it says of some trials, and what to do about it.
_SAID = {
    "excluded": ("listed in exclusions.csv", ""),
    "tryout": ("a tryout, in a study that has people’s gaze", ""),
    "copy": ("a copy {}", ""),
    "unusable": ("unusable (in the first, {})", "Seat the subject again, and calibrate."),
    "too little gaze": ("without enough gaze on the picture", "Check the calibration."),
    "misaligned": ("not used, because {}", ""),
    "no regions": ("without regions ({})", "Correct the regions."),
    "unknown question": ("of unknown questions", "Correct the ids, or add the questions."),
    "repeat": ("a repeat of what the subject saw before, and only the first viewing is used", ""),
}


class Outcome(NamedTuple):
    outcome: str
    reason: str = ""
    #: The sessions whose trials are used in place of its own.
    instead: tuple[str, ...] = ()


def used_instead(trials: pd.DataFrame) -> pd.Series:
    """For each trial, the session of the used trial of its subject and question; or empty."""
    used = trials.session.where(trials.used).groupby([trials.subject, trials.question_id])
    return used.transform("first").fillna("")


def outcome_of(key: str, trials: pd.DataFrame, few: float) -> Outcome:
    """``trials`` have ``instead``, and their reason's ``kind``. A share of ``few`` may be lost."""
    rows = list(zip(trials.kind.tolist(), trials.instead.tolist(), strict=True))
    taken = [(kind, other) for kind, other in rows if other not in ("", key)]
    missing = [kind for kind, other in rows if not other and kind not in SET_ASIDE]
    unused = [kind for kind, other in rows if other != key]
    if len(missing) <= few * len(rows) and len(taken) <= len(rows) / 2 and len(unused) < len(rows):
        return Outcome(KEEP)
    is_missed = len(missing) > few * len(rows)
    kind, count = Counter(missing if is_missed else unused).most_common(1)[0]
    said, advice = _SAID[kind]
    said = said.format(trials.reason[trials.kind == kind].iloc[0].partition(": ")[2])
    reason = (
        f"{count:,} of its {counted(len(rows), 'trial')} {'are' if count > 1 else 'is'} {said}."
    )
    if is_missed:
        if sum(kind in _BROKEN for kind, _ in rows) <= len(rows) / 2:
            return Outcome(LOOK, f"{reason} {advice}")
        # The recorder knows by itself only of lost signal and of bad calibrations.
        first = "" if kind == "unusable" else " Move this session’s files out of recordings/ first."
        return Outcome(AGAIN, f"{reason} {advice} Then record these questions again.{first}")
    others = tuple(dict.fromkeys(other for _, other in taken))
    if kind == "repeat":
        reason += f" That is in {list_first(others)}. Leave out the worse of the two."
        return Outcome(LOOK, reason, others)
    return Outcome(REPLACED if others else LEFT_OUT, reason, others)
