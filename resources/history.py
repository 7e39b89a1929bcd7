"""Erasing the run history once a subject has withdrawn.

Their name and figures are in the previews and checks of every run since they were recorded, so all
of it goes. It holds no results, and the next run shows each asset again.
"""

import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path

import dagster as dg

from gaze_platform.engine.outputs import OutputStore
from gaze_platform.errors import GazeError
from gaze_platform.recordings.files import SessionFiles
from gaze_platform.recordings.names import subject_key
from gaze_platform.schemas.input_tables import SUBJECT
from gaze_platform.schemas.schema import Schema

ERASED = (
    "A subject's last session is gone, so the run history, which named them, has been erased. The "
    "results are made anew."
)
#: In the history's folder. It is written at each erasure, so that ``gaze ui`` can tell of it.
MARK = "erased"
_SESSIONS = dg.AssetKey("raw_sessions")
_SUBJECTS = Schema("trials", "", (SUBJECT,))


def has_withdrawn(instance: dg.DagsterInstance, store: OutputStore) -> bool:
    """Whether the history knows of a session that is gone, and its subject has no other."""
    study = store.study
    gone = instance.get_materialized_partitions(_SESSIONS).difference(study.sessions, study.waiting)
    subjects = {_last_subject(instance, key) for key in gone} - {None}
    return bool(subjects) and not subjects <= set(map(_subject_now, study.sessions.values())) - {""}


def _subject_now(files: SessionFiles) -> str:
    from gaze_platform.io.tables import read_table

    with suppress(GazeError, IndexError):
        return subject_key(read_table(files.trials[0], _SUBJECTS).rows.subject.iloc[0])
    return ""


def _last_subject(instance: dg.DagsterInstance, key: str) -> str | None:
    """None for a partition that never had files, such as one that was added in the UI."""
    only = dg.AssetRecordsFilter(_SESSIONS, asset_partitions=[key])
    for record in instance.fetch_materializations(only, 100).records:
        if (event := record.asset_materialization) and (named := event.metadata.get("subject")):
            # A session that could never be read has no subject, but may lie in the folder of one.
            return subject_key(str(named.value) or key.split("/")[0])
    return None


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
    (home / MARK).write_text(ERASED, encoding="utf-8")
    with suppress(OSError), (home / "ui.log").open("r+b") as log:
        log.truncate()
