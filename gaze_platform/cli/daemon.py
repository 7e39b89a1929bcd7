"""Dagster's daemon, which here looks at backfills every second and not every thirty.

"Materialize all" is a backfill, and each of its runs would wait that long.
"""

import runpy

from dagster._daemon import controller

from resources.connections import kept_connections

if __name__ == "__main__":
    controller.DEFAULT_DAEMON_INTERVAL_SECONDS = 1
    with kept_connections(to_runs=False):
        runpy.run_module("dagster._daemon", run_name="__main__")
