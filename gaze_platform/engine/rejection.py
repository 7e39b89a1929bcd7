"""Turning an error into the rejection of one session, image or model, while the others go on."""

import errno
from collections.abc import Callable

from gaze_platform.engine.pool import ClusterError
from gaze_platform.errors import GazeError, Transient
from gaze_platform.io.files import WriteError

_LASTING = (None, errno.ENOENT, errno.ENOTDIR, errno.EISDIR)


def fault_of(error: Exception, redact: Callable[[object], str]) -> str:
    """The words for a rejection. An error of the run itself, such as a full disk, is raised."""
    of_the_run = (ClusterError, MemoryError, Transient, WriteError)
    if isinstance(error, of_the_run):
        raise error
    if isinstance(error, GazeError):
        return redact(error)
    return (
        f"Gaze Platform failed on it unexpectedly ({type(error).__name__}: {redact(error)}). Check "
        "its files, and please report this."
    )


def is_transient(error: BaseException | None) -> bool:
    """Whether the same fingerprint could succeed later.

    It could after a locked file or a network share's hiccup. It could also after damage inside an
    ``.npz`` file, whose fingerprint covers only the archive's table of contents.
    """
    from gaze_platform.stimuli.features import DamagedArchive

    while error:
        if isinstance(error, MemoryError | DamagedArchive):
            return True
        if isinstance(error, OSError) and error.errno not in _LASTING:
            return True
        error = error.__cause__
    return False
