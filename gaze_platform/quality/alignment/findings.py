"""The rows of ``alignment.csv``, and their words."""

import json
from collections.abc import Collection
from typing import Any

from gaze_platform.quality.alignment.evidence import Better
from gaze_platform.quality.alignment.kinds import Misalignment
from gaze_platform.recordings.names import subject_key

Finding = dict[str, Any]
#: The names of the whole study's gaze and of its boxes, also in ``checks.as_given``.
GAZE, REGIONS = "gaze", "regions"
_WHAT = {
    GAZE: "The study's gaze",
    REGIONS: "The regions",
    "subject": "The gaze of subject {}",
    "session": "The gaze of session {}",
    "model": "The attention of model {}",
}


def aligned(about: str, target: str) -> Finding:
    """The row for an input that no other reading fits clearly better."""
    return {"about": about, "target": target, "slip": "", "scored": True, "message": ""}


def doubtful(session: str, fit: float, usual: float, offsets: list[Misalignment]) -> Finding:
    """The row for a session that is scored, although it hardly fits the other subjects' gaze."""
    causes = [f"It fits when {kind.reading}, as if the tracker was off." for kind in offsets]
    cause = causes[0] if causes else "Check its question ids, and that the task was understood."
    message = (
        f"The gaze of session {session} hardly fits that of the other subjects: "
        f"{round(fit, 2) + 0:.2f} in NSS, where {usual:.2f} is usual. {cause} It is scored. If it "
        f"is sound, set as_given = [{json.dumps(session, ensure_ascii=False)}] under [checks]."
    )
    return aligned("session", session) | {"fit": fit, "message": message}


def is_meant(target: str, as_given: Collection[str]) -> bool:
    return subject_key(target) in map(subject_key, as_given)


def misaligned(
    about: str,
    target: str,
    better: Better,
    reference: str,
    as_given: Collection[str],
    doubt: str = "",
    withheld: str = "",
) -> Finding:
    """The row for an input that another reading fits clearly better.

    ``reference`` is what it was compared with. ``doubt`` is a sentence on what else could be at
    fault. ``withheld`` is a sentence on what is not scored, if that is not the target itself.
    """
    many, meant = about == REGIONS, is_meant(target, as_given)
    evidence = (
        f"{_WHAT[about].format(target)} {'fit' if many else 'fits'} {reference} better when "
        f"{better.kind.reading}: {better.other_fit:.2f} against {round(better.fit, 2) + 0:.2f} as "
        f"given, in NSS over {better.images} images."
    )
    it = "They are" if many else "It is"
    withheld = withheld or f"{it} not scored."
    outcome = (
        f"{it} scored as given, because checks.as_given says that this is meant."
        if meant
        else f"{doubt}{withheld} {better.kind.advice} If it is meant so, set as_given = "
        f"[{json.dumps(target, ensure_ascii=False)}] under [checks], or pass it to evaluate."
    )
    figures = {name: getattr(better, name) for name in ("fit", "other_fit", "images")}
    words = {"slip": better.kind.name, "scored": meant, "message": f"{evidence} {outcome}"}
    return aligned(about, target) | figures | words
