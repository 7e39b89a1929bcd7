"""Erasing the run history once a subject has withdrawn.

Their name and figures are in the previews and checks of every run since they were recorded, so all
of it goes. It holds no results, and the next run shows each asset again.
"""

import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path

import dagster as dg

from gaze_platform.recordings.names import subject_key
from gaze_platform.store.outputs import OutputStore

_SESSIONS = dg.AssetKey("raw_sessions")


def has_withdrawn(instance: dg.DagsterInstance, store: OutputStore) -> bool:
    """Whether the history knows of a session that is gone, and its subject has no other."""
    study = store.study
    known = {
        *instance.get_materialized_partitions(_SESSIONS),
        *instance.get_dynamic_partitions("sessions"),
    }
    gone = known.difference(study.sessions, study.waiting)
    if not gone:
        return False
    present = {_subject(instance, store, key) for key in study.sessions} - {""}
    return not present.issuperset(_subject(instance, store, key) for key in gone)


def _subject(instance: dg.DagsterInstance, store: OutputStore, key: str) -> str:
    """As its files say now, or else as they last did. Empty if they never could be read."""
    if key in store.study.sessions and store.is_built("raw_sessions", key):
        return subject_key(store.facts("raw_sessions", key).get("subject", ""))
    latest = instance.fetch_materializations(
        dg.AssetRecordsFilter(_SESSIONS, asset_partitions=[key]), 1
    )
    named = [
        r.asset_materialization.metadata.get("subject")
        for r in latest.records
        if r.asset_materialization
    ]
    return subject_key(str(named[0].value)) if named and named[0] else ""


def erase(instance: dg.DagsterInstance) -> None:
    """Delete all runs, events and ticks, also from free pages on disk. The UI may be open."""
    instance.wipe()
    instance.event_log_storage.delete_events("")  # those of no run, which that leaves
    if instance.is_ephemeral:
        return
    for state in instance.all_instigator_state():
        instance.purge_ticks(state.instigator_origin_id, state.selector_id, before=time.time())
    home = Path(instance.root_directory)
    for database in home.rglob("*.db"):
        with closing(sqlite3.connect(database, timeout=30, isolation_level=None)) as connection:
            connection.execute("VACUUM")
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    with suppress(OSError), (home / "ui.log").open("r+b") as log:
        log.truncate()
