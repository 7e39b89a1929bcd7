"""How the processes behave that Dagster starts for ``gaze ui``: its code server, and each run."""

import multiprocessing
import os
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from gaze_platform.engine.pool import end_with

#: The variable that holds the id of the ``gaze ui`` process, and the folder that it was started in.
PARENT = "GAZE_UI_PARENT"


def log(root: Path) -> Path:
    return root / ".dagster" / "ui.log"


def adopt() -> None:
    """In such a process: end with the UI, print to its log, and let its watcher go first."""
    process_id, _, folder = os.environ.get(PARENT, "").partition(" ")
    if not process_id:
        return
    end_with(int(process_id))
    with log(Path(os.environ["GAZE_STUDY"])).open("ab") as file:
        for stream in (1, 2):
            os.dup2(file.fileno(), stream)
    with suppress(psutil.Error):
        psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS if sys.platform == "win32" else 3)
    if multiprocessing.parent_process():  # a run, in which the user's code may name relative paths
        os.chdir(folder)
