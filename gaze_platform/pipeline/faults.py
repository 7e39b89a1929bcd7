"""Turning an error into the rejection of one session, image or model, while the others go on."""

import errno
from pathlib import Path

from gaze_platform.errors import GazeError
from gaze_platform.io.storage import WriteError
from gaze_platform.pipeline.cluster import ClusterError
from gaze_platform.pipeline.entries import Built, Damaged
from gaze_platform.pipeline.fingerprints import InputChanged
from gaze_platform.pipeline.settling import Superseded
from gaze_platform.pipeline.study import relative
from gaze_platform.stimuli.features import DamagedArchive

#: These are the run's own, and say nothing of what it was working on.
_OF_THE_RUN = (ClusterError, Damaged, InputChanged, MemoryError, Superseded, WriteError)
_LASTING = (None, errno.ENOENT, errno.ENOTDIR, errno.EISDIR)


def rejection(error: Exception, root: Path, **facts: object) -> Built:
    """An output with a ``fault`` and no tables. It is a setback if the cause may pass."""
    if isinstance(error, _OF_THE_RUN):
        raise error
    fault = relative(error, root).encode(errors="backslashreplace").decode()
    if not isinstance(error, GazeError):
        fault = (
            f"Gaze Platform failed on it unexpectedly ({type(error).__name__}: {fault}). Check "
            "its files, and please report this."
        )
    return Built(facts={**facts, "fault": fault}, setback=fault if may_pass(error) else "")


def may_pass(error: BaseException | None) -> bool:
    """Whether the same fingerprint could succeed later.

    So it is for a locked file or a hiccup of a share, and for damage inside an ``.npz`` file,
    whose fingerprint is only that of its directory.
    """
    while error:
        if isinstance(error, MemoryError | DamagedArchive):
            return True
        if isinstance(error, OSError) and error.errno not in _LASTING:
            return True
        error = error.__cause__
    return False
