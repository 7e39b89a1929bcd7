"""Digests of plain data and of files: what decides whether a stored result still holds."""

import hashlib
import json
import time
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from gaze_platform.errors import GazeError, Transient
from gaze_platform.io.files import Stamp, sha256, stamp, write_text

#: A file can change again within one tick of its clock, which is two seconds on FAT.
_CLOCK_TICK_S = 2


def fingerprint(*parts: object) -> str:
    """A digest of plain data."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def age_s(of: Stamp) -> float:
    """Seconds since a file was written. A time far ahead is another machine's clock, not news."""
    return min((abs(time.time() - ns / 1e9) for ns in of[2:]), default=float("inf"))


def _archive_digest(path: Path) -> str:
    """From a zip file's own checksums, which spares reading gigabytes of features twice."""
    try:
        with zipfile.ZipFile(path) as archive:
            return fingerprint([(m.filename, m.CRC, m.file_size) for m in archive.infolist()])
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        return sha256(path)


class FileDigests:
    """Each file's digest as of the first time that it is asked for.

    Digests are remembered in ``memory``, and reused while a file's stamp stays the same.
    """

    def __init__(self, memory: Path) -> None:
        self._memory = memory
        self._trusted: dict[str, list[object]] = {}
        self.stamps: dict[Path, Stamp] = {}
        self.digests: dict[Path, str] = {}

    def __reduce__(self) -> tuple[object, ...]:
        """A worker needs few of the digests, so it is sent none."""
        return FileDigests, (self._memory,)

    @cached_property
    def _remembered(self) -> dict[str, list[object]]:
        with suppress(OSError, ValueError, TypeError):
            return dict(json.loads(self._memory.read_bytes()))
        return {}

    def __call__(self, path: Path) -> str:
        if path not in self.digests:
            self.stamps[path] = stamp(path)
            self.digests[path] = self._digest(path, self.stamps[path])
        return self.digests[path]

    def _digest(self, path: Path, seen: Stamp) -> str:
        if not seen:
            return "missing"
        known = self._remembered.get(str(path))
        if not known or known[0] != seen:
            settled = age_s(seen) > _CLOCK_TICK_S
            try:
                digest = _archive_digest(path) if path.suffix == ".npz" else sha256(path)
            except OSError:
                return "unreadable"
            if not settled:
                return digest
            known = [seen, digest]
        self._trusted[str(path)] = known
        return str(known[1])

    def stamps_of(self, paths: Iterable[Path]) -> dict[Path, Stamp]:
        """The stamps that these files had when their digests were taken."""
        return {path: self.stamps[path] for path in paths if self(path)}

    def learn_from(self, other: "FileDigests") -> None:
        """Remember what another has found out, without going through the disk."""
        self._remembered = self._remembered | other._trusted

    def save(self, prune: bool = False) -> None:
        """Remember the new digests. With ``prune``, forget those that were not asked for."""
        known = self._trusted if prune else self._remembered | self._trusted
        if known != self._remembered:
            self._remembered = dict(known)
            with suppress(GazeError):  # it only saves time
                write_text(self._memory, json.dumps(known))


class InputChanged(Transient):
    """A file is no longer what its fingerprint says, so nothing made from it may be stored."""


def refuse_changes(stamps: dict[Path, Stamp]) -> None:
    """Raise if any of these files was written since it was stamped."""
    for path, seen in stamps.items():
        if (now := stamp(path)) != seen:
            raise InputChanged(
                f"{path} changed during the run. Let it finish, and run again."
                if now
                else f"{path} went missing during the run, or a Dask worker cannot see it. Share "
                "it at the same path, or run again."
            )
