"""``quality.html``. It is rebuilt while a subject waits, so it has no script and no matplotlib."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from gaze_platform.errors import counted
from gaze_platform.quality import outcomes
from gaze_platform.quality.advice import ADVICE, FAULTS, FOUND, exclusion
from gaze_platform.quality.suites import NO_QUESTION
from gaze_platform.recordings.files import natural_order
from gaze_platform.recordings.info import NOT_GAZE
from gaze_platform.report.coverage import coverage
from gaze_platform.report.drift import drift_plots
from gaze_platform.report.page import render
from gaze_platform.report.sources import sources_of
from gaze_platform.report.trends import trends
from gaze_platform.report.wording import listed
from gaze_platform.settings.checks import Checks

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
    #: Per session with trials: ``target``, ``subject``, ``date``, its ``Outcome`` and figures.
    signals: pd.DataFrame
    #: By session, the shuffled NSS of its gaze on the other subjects'.
    fits: Mapping[str, float]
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
    trials, checks = quality.trials, quality.checks[quality.checks.detail != NO_QUESTION]
    failed = checks[~checks.passed]
    counts = fates(quality.sessions, trials)
    sessions = _sessions(quality, counts, failed)
    ok = quality.sessions[quality.sessions.status == "ok"]
    voting = ok[ok.session.isin(trials.session[trials.used].unique())]
    shown = trials[~trials.reason.str.startswith(("excluded", "copy"))]
    found = quality.alignment[quality.alignment.slip != ""]
    # What is said of a session stands beside its outcome, and nowhere else.
    told = (*filter(None, quality.alignment.message), *filter(None, quality.sessions.message))
    return render(
        "quality",
        quality=quality,
        sources=sources_of(voting if len(voting) else ok),
        trends=trends(quality.signals, quality.fits, quality.limits),
        drift=drift_plots(shown, quality.corrects_drift),
        misaligned=found[found.scored | ~found.about.isin(["session", "subject"])].to_dict(
            "records"
        ),
        faults=[text for text in quality.faults if not text.endswith(told)],
        warnings=[text for text in quality.warnings if not text.endswith(told)],
        advice=ADVICE,
        found=FOUND,
        headline=_headline(sessions),
        tally=Counter(session["outcome"] for session in sessions),
        sessions=sessions,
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
    """Each with its ``outcome``, its ``reasons`` and lines to ``exclude``; the worst first."""
    signals, fates = quality.signals.set_index("target").to_dict("index"), counts.to_dict("index")
    of_session, of_subject = _failures(failed, "session"), _failures(failed, "subject")
    unmeant = quality.alignment.query("slip == '' or not scored")
    found = unmeant.set_index(["about", "target"]).message.to_dict()
    sessions = []
    for row in quality.sessions.fillna({"source": ""}).to_dict("records"):
        key, signal = row["session"], signals.get(row["session"])
        row |= {"signal": signal, "fate": fates.get(key), "failed": of_session.get(key, {})}
        if signal is None:
            idle = outcomes.WAITING if row["status"] == "waiting" else outcomes.LEFT_OUT
            row |= {
                "outcome": outcomes.LOOK if row["failed"] else idle,
                "reasons": [row["message"]],
            }
        else:
            checks = row["failed"] | of_subject.get(signal["subject"], {})
            said = found.get(("session", key)) or found.get(("subject", signal["subject"]), "")
            row |= _outcome(key, signal, checks, said)
        sessions.append(row)

    def urgency(row: dict[str, Any]) -> tuple[int, float]:
        used = row["fate"]["used"] / row["fate"]["trials"] if row["signal"] else 0
        return outcomes.OUTCOMES.index(row["outcome"]), used * (row["outcome"] != outcomes.KEEP)

    return sorted(sessions, key=urgency)


def _outcome(key: str, signal: dict[str, Any], failed: dict[str, Any], said: str) -> dict[str, Any]:
    """Add the failed checks, and what was ``said`` of its alignment, to what its trials show."""
    outcome, reasons = signal["outcome"], [signal["reason"]]
    if outcome in (outcomes.REPLACED, outcomes.LEFT_OUT):
        return {"outcome": outcome, "reasons": reasons}
    reasons.append(said)
    advice = {ADVICE[name]: name for name in failed}  # each once, after the last check that has it
    reasons += [
        f"{FAULTS[name].format(row.observed)} {ADVICE[name] if name in advice.values() else ''}"
        for name, row in failed.items()
        if (name, outcome) != ("kept_samples", outcomes.AGAIN)  # which its reason covers
    ]
    if outcome == outcomes.KEEP and any(reasons):
        outcome = outcomes.LOOK
    lines = {earlier: exclusion(earlier, f"redone in {key}") for earlier in signal["instead"]}
    lines[key] = exclusion(key, f"fails {next(iter(failed))}" if failed else "doubtful")
    return {"outcome": outcome, "reasons": reasons, "exclude": lines}


def _headline(sessions: list[dict[str, Any]]) -> str:
    again = {row["subject"]: 0 for row in sessions if row["outcome"] == outcomes.AGAIN}
    doubts = sum(row["outcome"] == outcomes.LOOK for row in sessions)
    look = f"look at {counted(doubts, 'other session' if again else 'session')}"
    if again:
        return f"Record {listed(again)} again{f', and {look}' if doubts else ''}."
    if doubts:
        return f"Nobody has to be recorded again so far, but {look}."
    return "Nobody has to be recorded again." if sessions else "No sessions yet."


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
