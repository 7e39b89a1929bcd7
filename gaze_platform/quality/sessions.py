"""A study's sessions and trials in one table each, and what the user should be told of them."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from gaze_platform.errors import counted, list_first
from gaze_platform.gaze.trials import REPEAT
from gaze_platform.recordings.files import natural_order
from gaze_platform.recordings.info import NOT_GAZE
from gaze_platform.recordings.names import subject_key
from gaze_platform.schemas.dataframes import as_table, stacked
from gaze_platform.schemas.result_tables import FIXATIONS, SESSIONS, TRIALS
from gaze_platform.stimuli.regions import Regions

Metadata = Mapping[str, Any]
_COUNTS = ("duplicates", "rows", "cut_rows", "between_trials")


def session_table(
    read: Mapping[str, Metadata],
    faults: Mapping[str, str],
    copies: Mapping[str, str],
    unscored: Mapping[str, str],
) -> pd.DataFrame:
    """``sessions.csv``, with an extra column ``subject``.

    ``read`` has the metadata of each session that was read. ``unscored`` says why each waiting
    session waits; a stray file is in it with an empty reason.
    """
    rows = [
        {"session": key, "status": "waiting", "message": why}
        for key, why in unscored.items()
        if why
    ]
    for key, metadata in read.items():
        row = {
            "session": key,
            "source": metadata.get("source", ""),
            "subject": metadata.get("subject", ""),
        }
        if key in faults:
            rows.append(row | {"status": "rejected", "message": faults[key]})
            continue
        notes = (
            [f"{metadata['cut_rows']} cut-off last line dropped."] if metadata["cut_rows"] else []
        )
        notes += [] if metadata["questions"] else ["It has no trials."]
        notes += [f"It is a copy of {copies[key]}, which counts once."] if key in copies else []
        rows.append(
            row | {n: metadata[n] for n in _COUNTS} | {"status": "ok", "message": " ".join(notes)}
        )
    rows.sort(key=lambda row: natural_order(row["session"]))
    return as_table(rows, SESSIONS).assign(
        subject=pd.Series([r.get("subject", "") for r in rows], dtype=str)
    )


def all_trials(sessions: Mapping[str, pd.DataFrame], copies: Mapping[str, str]) -> pd.DataFrame:
    """All sessions' trials in one table. A subject's name is spelled as in their first session."""
    trials = stacked(sessions.values(), TRIALS)
    keys = pd.Series(list(sessions), dtype=str).repeat([len(rows) for rows in sessions.values()])
    trials = trials.assign(session=keys.array)
    if trials.empty:
        return trials.assign(answer="", kept_ms=0.0, judged_ms=0.0, lost_ms=0.0, frozen_ms=0.0)
    names = [*trials.subject[~trials.session.isin(list(copies))].unique(), *trials.subject.unique()]
    spelling = {subject_key(name): name for name in reversed(names)}
    return trials.assign(subject=trials.subject.map({n: spelling[subject_key(n)] for n in names}))


def fixation_table(
    found: Mapping[str, pd.DataFrame], trials: pd.DataFrame, regions: Mapping[str, Regions | None]
) -> pd.DataFrame:
    """``fixations.csv``, from each session's fixations. ``regions`` is by question id."""
    if not found:
        return as_table([], FIXATIONS)
    rows = stacked((table.assign(session=key) for key, table in found.items()), FIXATIONS)
    trials = trials[~trials.reason.str.startswith("excluded")]  # they may have withdrawn
    rows = rows.merge(trials[["session", "trial", "subject", "question_id"]])
    for axis, side in (("x", "width"), ("y", "height")):
        sizes = {key: getattr(own, side) if own else np.nan for key, own in regions.items()}
        rows[f"{axis}_px"] = (
            rows[f"{axis}_rel"] * rows.question_id.map(sizes).astype(float)
        ).round(6)
    return rows[FIXATIONS.names]


def counts(sessions: pd.DataFrame, trials: pd.DataFrame, read: list[Metadata]) -> dict[str, float]:
    """The whole study's counts and means. ``read`` has the metadata of the sessions that are ok."""
    statuses = sessions.status.tolist()
    figures = pd.DataFrame(read, columns=["signal_lost", "accuracy_deg"]).astype(float)
    return {
        "sessions": statuses.count("ok"),
        "rejected_sessions": statuses.count("rejected"),
        "waiting_sessions": statuses.count("waiting"),
        "subjects": trials.subject.nunique(),
        "trials": len(trials),
        "used_trials": int(trials.used.sum()),
        **{f"mean_{name}": float(figures[name].mean()) for name in figures},
    }


def warnings(
    sessions: pd.DataFrame, trials: pd.DataFrame, unscored: Mapping[str, str], shown: Metadata
) -> Iterator[str]:
    """A warning for each thing that is left out, or that is used although it is unusual."""
    ok, voting = sessions[sessions.status == "ok"], trials.session[trials.used].unique()
    yield from _left_out(trials)
    sources = ok.source[ok.session.isin(voting)].tolist()
    for source in filter(sources.__contains__, NOT_GAZE):
        share = f"{sources.count(source)} of {len(sources)}"
        yield f"{share} sessions have the source {source}: not a person's gaze."
    yield from (f"Session {key} is waiting. {why}" for key, why in unscored.items() if why)
    yield from (
        f"Session {row.session}: {row.message}" for row in ok[ok.message != ""].itertuples()
    )
    if len(again := trials[trials.used & trials.seen_before]):
        places = (f"{row.session} trial {row.trial}" for row in again.itertuples())
        yield (
            f"These used trials repeat a showing that was interrupted: {list_first(places)}. To "
            "leave them out, list them in exclusions.csv."
        )
    if strays := [name.removeprefix("recordings/") for name, why in unscored.items() if not why]:
        yield (
            f"These files in recordings/ belong to no session: {list_first(strays)}. A session is "
            'NAME.trials.csv beside NAME.gaze.csv; "gaze import" makes one of an export.'
        )
    named = {
        "Trials name": sorted(trials.question_id.unique()),
        "selection.csv names": shown["selected"],
    }
    for where, ids in named.items():
        if unknown := [key for key in ids if key not in shown["images"]]:
            yield f"{where} questions that stimuli.questions lacks: {list_first(unknown)}."


def _left_out(trials: pd.DataFrame) -> Iterator[str]:
    """Warn of sessions with unusable trials, and of those that mostly repeat an earlier one."""
    sizes, view = trials.session.value_counts(), ["subject", "question_id"]
    for key, rows in trials[trials.reason.str.startswith(("unusable", "tryout"))].groupby(
        "session", sort=False
    ):
        yield (
            f"Session {key}: {len(rows):,} of {counted(sizes[key], 'trial')} not used. Trial "
            f"{rows.trial.iloc[0]} is marked {rows.reason.iloc[0]}."
        )
    lost = trials.loc[trials.reason == REPEAT, ["session", *view]].merge(
        trials.loc[trials.used, ["session", *view]], on=view, suffixes=("", "_used")
    )
    for key, rows in lost[lost.session != lost.session_used].groupby("session", sort=False):
        if len(rows) > sizes[key] / 2:
            yield (
                f"Session {key} loses {len(rows):,} of its {counted(sizes[key], 'trial')} to "
                f"{list_first(rows.session_used.unique())}, in which {rows.subject.iloc[0]} saw "
                "the same questions first. If it is a redo, exclude the earlier session. If it is "
                "another person's, correct its subject."
            )
