"""The study-wide steps on gaze: which trials count, and their vote."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from gaze_platform.errors import list_first
from gaze_platform.gaze.signal import gaze_counts
from gaze_platform.gaze.voting import consensus, vote
from gaze_platform.metrics.agreement import pair_agreement, region_agreement
from gaze_platform.pipeline.doubts import doubts
from gaze_platform.pipeline.entries import Built
from gaze_platform.pipeline.run import Run
from gaze_platform.recordings.files import natural_order
from gaze_platform.recordings.info import NOT_GAZE
from gaze_platform.schemas import result_tables as tables
from gaze_platform.schemas.dataframes import stacked
from gaze_platform.schemas.schema import Column, Schema

_TRIALS = Schema(
    "trials",
    "",
    (*tables.TRIALS.columns, Column("answer", "text", ""), Column("kept_ms", "number", "")),
)


def session_quality(run: Run) -> Built:
    """Every session's status, every trial's use, and where each sample went."""
    stored = run.stored
    each = {key: stored.table("filtered_gaze", "trials", key) for key in stored.sessions}
    trials = stacked((rows.assign(session=key) for key, rows in each.items()), _TRIALS)
    trials = stored.chosen(trials, run.settings.method.min_gaze_ms)
    keys = sorted([*run.study.sessions, *run.study.waiting], key=natural_order)
    sessions = pd.DataFrame([_session_row(run, key) for key in keys], columns=tables.SESSIONS.names)
    steps = [
        {"session": key, **row}
        for key in stored.sessions
        for row in run.ledger.facts("filtered_gaze", key)["steps"]
    ]
    rejected = sessions[sessions.status == "rejected"]
    doubted = doubts(run, trials)
    return Built(
        {
            "sessions": sessions,
            "trials": trials,
            "step_distances": pd.DataFrame(steps, columns=tables.STEP_DISTANCES.names),
            "fixations": stacked(_fixations(run, each), tables.FIXATIONS),
            "gaze_counts": gaze_counts(trials),
        },
        {
            "faults": [
                f"Session {r.session} is rejected. {r.message}" for r in rejected.itertuples()
            ],
            "warnings": [*doubted, *_warnings(run, sessions, trials)],
            "doubts": doubted,
            "sessions": len(stored.sessions),
            "rejected_sessions": len(rejected),
            "waiting_sessions": len(run.study.waiting),
            "subjects": trials.subject.nunique(),
            "trials": len(trials),
            "used_trials": int(trials.used.sum()),
        },
    )


def _session_row(run: Run, key: str) -> dict[str, Any]:
    if key in run.study.waiting:
        return {"session": key, "status": "waiting", "message": run.study.waiting[key]}
    read, filtered = (run.ledger.facts(step, key) for step in ("raw_sessions", "filtered_gaze"))
    row = {"session": key, "source": read.get("info", {}).get("source", "")}
    if filtered["fault"]:
        return row | {"status": "rejected", "message": filtered["fault"]}
    counts = {name: read[name] for name in ("duplicates", "rows", "cut_rows")}
    notes = [f"{read['cut_rows']} cut-off last line dropped."] if read["cut_rows"] else []
    notes += [] if read["questions"] else ["It has no trials."]
    counts["between_trials"] = filtered["between_trials"]
    return row | counts | {"status": "ok", "message": " ".join(notes)}


def _fixations(run: Run, trials: dict[str, pd.DataFrame]) -> Iterator[pd.DataFrame]:
    for key, rows in trials.items():
        if "fixations" not in run.ledger.manifest("filtered_gaze", key).rows:
            continue
        found = run.stored.table("filtered_gaze", "fixations", key)
        images = run.ledger.images(rows.question_id)
        shown = [run.stored.regions.get(images.get(question, "")) for question in rows.question_id]
        sizes = np.array([(r.width, r.height) if r else (np.nan, np.nan) for r in shown])
        x_px, y_px = (found[["x_rel", "y_rel"]].to_numpy() * sizes[found.trial - 1]).round(6).T
        yield found[["trial", "start_s", "end_s"]].assign(session=key, x_px=x_px, y_px=y_px)


def _warnings(run: Run, sessions: pd.DataFrame, trials: pd.DataFrame) -> Iterator[str]:
    ok = sessions[sessions.status == "ok"]
    for source in NOT_GAZE:
        if count := (ok.source == source).sum():
            yield f"{count} of {len(ok)} sessions have the source {source}: not a person's gaze."
    for key, reason in run.study.waiting.items():
        yield f"Session {key} is waiting. {reason}"
    for row in ok[ok.message != ""].itertuples():
        yield f"Session {row.session}: {row.message}"
    if len(again := trials[trials.used & trials.seen_before]):
        places = (f"{row.session} trial {row.trial}" for row in again.itertuples())
        yield (
            f"These used trials repeat a showing that was interrupted: {list_first(places)}. To "
            "leave them out, list them in exclusions.csv."
        )
    if run.study.strays:
        yield (
            f"These files in recordings/ belong to no session: {list_first(run.study.strays)}. A "
            'session is NAME.trials.csv beside NAME.gaze.csv; "gaze import" makes one of an export.'
        )
    for where, ids in (
        ("Trials name", sorted(trials.question_id.unique())),
        ("selection.csv names", run.ledger.facts("selection")["questions"]),
    ):
        known = run.ledger.images(ids)
        if unknown := [key for key in ids if key not in known]:
            yield f"{where} questions that stimuli.questions lacks: {list_first(unknown)}."


def ground_truth(run: Run) -> Built:
    """The vote, and how far the subjects agree."""
    stored = run.stored
    dwell = stored.dwell()
    ground = vote(stored.trials, dwell, run.settings.method)
    sizes = {image_id: len(regions) for image_id, regions in stored.regions.items()}
    counts = stored.questions.set_index("question_id").image_id.map(sizes).dropna().astype(int)
    agreement = region_agreement(ground, counts)
    return Built(
        {
            "viewers": ground.viewers,
            "looks": ground.looks,
            "ground_truth": ground.truth,
            "consensus": consensus(ground, dwell),
            "agreement": agreement,
            "pair_agreement": pair_agreement(ground, counts),
        },
        {
            "recorded_questions": len(stored.questions),
            "questions_with_ground_truth": ground.truth.question_id.nunique(),
            "mean_agreement": float(agreement.agreement.mean()),
        },
    )
