"""The study's Dagster instance, ``.dagster/``: one history for the sensor, the UI and the CLI."""

import shutil
from pathlib import Path

import dagster as dg
from filelock import FileLock

from gaze_platform.io.files import write_text

_CONFIGURATION = """\
# Written by Gaze Platform, which undoes any change.
# This folder holds the run history, and no results.
telemetry:
  enabled: false
instance_class:
  module: gaze_platform.definitions
  class: Instance
nux:
  enabled: false
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager
run_coordinator:
  module: dagster
  class: QueuedRunCoordinator
  config:
    dequeue_interval_seconds: 1
"""


def open_instance(root: Path) -> dg.DagsterInstance:
    """The instance, which is made if it is not there.

    Two processes that make one at once break it for good, and so may a kill or a full disk. So it
    is made under a lock, and counts only once it is marked as whole.
    """
    home = root / ".dagster"
    unfinished = home / "unfinished"
    with FileLock(root / ".locks" / "instance.lock"):
        if unfinished.exists():
            shutil.rmtree(home)
        if (configuration := home / "dagster.yaml").exists():
            # It can name any class to run, and the study may be someone else's.
            if configuration.read_bytes() != _CONFIGURATION.encode():
                write_text(configuration, _CONFIGURATION)
            return dg.DagsterInstance.from_config(str(home))
        write_text(unfinished, "")
        write_text(configuration, _CONFIGURATION)
        instance = dg.DagsterInstance.from_config(str(home))
        # Each store makes its tables when it is first used.
        _ = instance.run_storage, instance.event_log_storage, instance.schedule_storage
        unfinished.unlink()
        return instance
