"""Telling that a file was written, without reading it."""

from pathlib import Path

Stamp = list[int]


def stamp(path: Path) -> Stamp:
    """What changes whenever a file is written: size, inode and two times. Empty if it is gone."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return []
    return [status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns]
