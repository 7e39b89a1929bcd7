"""``quality.html``. It is rebuilt while a subject waits, so it has no script and no matplotlib."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from gaze_platform.quality.cures import CURES, exclusion
from gaze_platform.recordings.files import natural_order
from gaze_platform.recordings.info import NOT_GAZE
from gaze_platform.report.coverage import coverage
from gaze_platform.report.drift import drift_plots
from gaze_platform.report.page import render
from gaze_platform.report.sources import sources_of
from gaze_platform.report.trends import trends
from gaze_platform.report.wording import listed
from gaze_platform.settings.checks import Checks

#: A session's possible verdicts, the most urgent first, as the headline says them of one and many.
_VERDICTS = {
    "rejected": ("is rejected", "are rejected"),
    "unusable": ("is unusable", "are unusable"),
    "misaligned": ("is misaligned", "are misaligned"),
    "warning": ("fails a check", "fail a check"),
    "waiting": ("is waiting", "are waiting"),
    "empty": ("has no trials", "have no trials"),
    "excluded": ("is excluded", "are excluded"),
    "copy": ("is a copy", "are copies"),
    "tryout": ("is a tryout", "are tryouts"),
}


#: In the order in which the method decides them. They add up to a session's rows.
FATES = {
    "duplicates": ("Duplicate", "repeats an earlier time stamp"),
    "between_trials": ("Between trials", "falls in no trial"),
    "lost": ("Lost", "has no position"),
    "off_image": ("Off image", "lies beside the picture"),
    "saccade": ("Saccade", "removed by the filter"),
    "kept_unused": ("Kept, trial unused", "kept, but its trial does not vote"),
    "kept_used": ("Kept and used", "counts towards the ground truth"),
}


def fates(sessions: pd.DataFrame, trials: pd.DataFrame) -> pd.DataFrame:
    """By session that is ok: its ``rows``, a count per fate, its ``trials`` and those ``used``."""
    ok = sessions[sessions.status == "ok"].set_index("session")
    kept_used = trials.kept.where(trials.used, 0)
    counts = trials[["session", "lost", "off_image", "saccade", "used"]].assign(
        kept_used=kept_used, kept_unused=trials.kept - kept_used, trials=1
    )
    within = counts.groupby("session").sum().reindex(ok.index, fill_value=0)
    return ok[["rows", "duplicates", "between_trials"]].join(within).astype("int64")


def unused_reasons(trials: pd.DataFrame) -> pd.DataFrame:
    """Per kind of ``reason``, the most frequent first: its ``trials``, and ``examples`` of them."""
    unused = trials[~trials.used]
    kinds = unused.groupby(unused.reason.map(lambda reason: reason.partition(":")[0]))
    rows = [
        (kind, len(rows), [f"{r.session} trial {r.trial}" for r in rows.head(3).itertuples()])
        for kind, rows in kinds
    ]
    table = pd.DataFrame(rows, columns=["reason", "trials", "examples"])
    return table.sort_values("trials", ascending=False, kind="stable")


@dataclass(frozen=True)
class Quality:
    """What the page shows. Tables have the columns of their namesakes in ``results/``."""

    sessions: pd.DataFrame
    trials: pd.DataFrame
    agreement: pd.DataFrame
    #: With ``description``, and ``about``: what kind of thing the target is.
    checks: pd.DataFrame
    alignment: pd.DataFrame
    #: Per session with trials: ``target``, ``subject``, ``date``, ``left_out`` and its figures.
    signals: pd.DataFrame
    #: The ids in ``selection.csv``.
    selected: Sequence[str]
    limits: Checks
    corrects_drift: bool
    faults: Sequence[str]
    warnings: Sequence[str]
    #: Whether the models are still to be checked.
    is_draft: bool


def quality_page(quality: Quality) -> bytes:
    """The whole page."""
    trials, checks = quality.trials, quality.checks
    failed = checks[~checks.passed]
    counts = fates(quality.sessions, trials)
    sessions = _sessions(quality, counts, failed)
    verdicts = Counter(session["verdict"] for session in sessions)
    ok = quality.sessions[quality.sessions.status == "ok"]
    voting = ok[ok.session.isin(trials.session[trials.used].unique())]
    shown = trials[~trials.reason.str.startswith(("excluded", "copy"))]
    slipped = quality.alignment[quality.alignment.slip != ""]
    return render(
        "quality",
        quality=quality,
        sources=sources_of(voting if len(voting) else ok),
        trends=trends(quality.signals, quality.agreement, quality.limits),
        drift=drift_plots(shown, quality.corrects_drift),
        slipped=slipped.to_dict("records"),
        faults=[text for text in quality.faults if not text.endswith(tuple(slipped.message))],
        cures=CURES,
        exclusion=exclusion,
        headline=_headline(verdicts),
        sessions=sessions,
        flagged=[
            session for session in sessions if session["failed"] and session["status"] == "ok"
        ],
        subjects=_subjects(quality, failed),
        checks=_checks(checks),
        fates=FATES,
        not_gaze=NOT_GAZE,
        totals=counts.sum().to_dict(),
        cut_rows=int(quality.sessions.cut_rows.astype(float).sum()),
        reasons=unused_reasons(trials),
        coverage=coverage(trials, quality.selected, quality.limits.min_subjects),
    )


def _failures(failed: pd.DataFrame, about: str) -> dict[str, dict[str, Any]]:
    """The failed rows on one kind of thing, by target and check."""
    found: dict[str, dict[str, Any]] = {}
    for row in failed[failed.about == about].itertuples():
        found.setdefault(row.target, {})[row.check] = row
    return found


def _sessions(quality: Quality, counts: pd.DataFrame, failed: pd.DataFrame) -> list[dict[str, Any]]:
    signals = quality.signals.set_index("target").to_dict("index")
    fate, failures = counts.to_dict("index"), _failures(failed, "session")
    sessions = []
    for row in quality.sessions.to_dict("records"):
        key, row["source"] = row["session"], "" if pd.isna(row["source"]) else row["source"]
        row |= {"signal": signals.get(key), "fate": fate.get(key), "failed": failures.get(key, {})}
        sessions.append(row | {"verdict": _verdict(row)})
    return sessions


def _verdict(session: dict[str, Any]) -> str:
    if session["status"] != "ok":
        return session["status"]
    if session["signal"] is None:
        return "empty"
    return session["signal"]["left_out"] or ("warning" if session["failed"] else "passed")


def _headline(verdicts: Counter[str]) -> str:
    total, passed = verdicts.total(), verdicts["passed"]
    if not total:
        return "No sessions yet."
    if passed == total:
        who = {1: "The session passes", 2: "Both sessions pass"}
        return f"{who.get(total, f'All {total:,} sessions pass')} every check of the signal."
    if total == 1:
        return f"The session {_VERDICTS[next(iter(verdicts))][0]}."
    others = [f"{n:,} {words[n > 1]}" for v, words in _VERDICTS.items() if (n := verdicts[v])]
    return (
        f"{passed:,} of {total:,} sessions {'passes' if passed == 1 else 'pass'}; {listed(others)}."
    )


def _subjects(quality: Quality, failed: pd.DataFrame) -> pd.DataFrame:
    """Per subject, those who fail a check first."""
    table = quality.trials.groupby("subject").agg(
        sessions=("session", "nunique"), trials=("used", "size"), used=("used", "sum")
    )
    failures = _failures(failed, "subject")
    order = sorted(table.index, key=lambda name: (name not in failures, natural_order(name)))
    table = table.join(quality.agreement.set_index("subject")).loc[order]
    return table.assign(failed=[failures.get(name, {}) for name in order]).reset_index()


def _checks(checks: pd.DataFrame) -> list[dict[str, Any]]:
    """Per check, those that fail first."""
    summaries = [
        {
            **{name: rows[name].iat[0] for name in ("check", "description", "expected", "about")},
            "judged": len(rows),
            "least": rows.observed.min(),
            "most": rows.observed.max(),
            "failed": rows[~rows.passed],
        }
        for _, rows in checks.groupby("check", sort=False)
    ]
    return sorted(summaries, key=lambda summary: summary["failed"].empty)
