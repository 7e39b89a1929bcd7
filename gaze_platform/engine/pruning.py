"""Deleting what is no longer needed from ``derived/``.

Only names that we give are deleted, because a folder there may be a link to one with other files.
"""

import re
import shutil
from collections.abc import Container
from contextlib import suppress
from pathlib import Path

from gaze_platform.engine.entries import LATEST

#: A fingerprint with any endings, a half-written file, or a step's list of its latest outputs.
_OURS = re.compile(rf"[0-9a-f]{{32}}(\..+)?|\.[0-9a-f]{{32}}\.part|{LATEST}")


def prune(folder: Path, kept: Container[str] = ()) -> None:
    """Delete a folder's outputs, but for the ``kept`` fingerprints; and the folder, if empty."""
    for path in list(folder.glob("*")):
        if _OURS.fullmatch(path.name) and path.name.partition(".")[0] not in kept:
            with suppress(OSError):
                shutil.rmtree(path) if path.is_dir() else path.unlink()
    with suppress(OSError):
        folder.rmdir()
