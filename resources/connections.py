"""Keeping Dagster's connections to SQLite open.

Dagster makes a new engine and connection for each event. It then compiles the statement again, and
SQLite writes its whole log back to the disk, which together take longer than our steps do.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest.mock import patch

import sqlalchemy
from dagster._core.storage.event_log.sqlite import sqlite_event_log
from dagster._core.storage.runs.sqlite import sqlite_run_storage
from dagster._core.storage.schedules.sqlite import sqlite_schedule_storage

_LASTING = ("index.db", "runs.db", "schedules.db")


@contextmanager
def kept_connections(to_runs: bool = True) -> Iterator[None]:
    """Reuse the connections within this block.

    Each run has a database of its own. A long-lived process passes ``to_runs=False``, so that it
    does not keep all of those open.
    """
    engines: dict[str, sqlalchemy.Engine] = {}

    def engine(url: str, **options: Any) -> sqlalchemy.Engine:
        if not (to_runs or url.endswith(_LASTING)):
            return sqlalchemy.create_engine(url, **options)
        if url not in engines:
            engines[url] = sqlalchemy.create_engine(
                url, max_overflow=-1, connect_args={"timeout": 30}
            )
            sqlalchemy.event.listen(engines[url], "connect", _sync_less)
            stack.enter_context(_never_disposed(engines[url]))
        return engines[url]

    with ExitStack() as stack:
        for module in (sqlite_event_log, sqlite_run_storage, sqlite_schedule_storage):
            stack.enter_context(patch.object(module, "create_engine", engine))
        yield


@contextmanager
def _never_disposed(engine: sqlalchemy.Engine) -> Iterator[None]:
    """Ignore Dagster's calls of ``dispose``, and dispose of the engine when the block ends."""
    try:
        with patch.object(engine, "dispose", lambda: None):
            yield
    finally:
        engine.dispose()


def _sync_less(connection: Any, _: object) -> None:
    """A power cut can then cost the history its last events, but cannot damage it."""
    connection.execute("PRAGMA synchronous = NORMAL")
