"""A bundle as a zip file: what it may hold, packing it, and unpacking one from a stranger."""

import platform
import shutil
import struct
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Literal

from pydantic import BaseModel

from gaze_platform.engine.code import LIBRARIES, versions
from gaze_platform.errors import GazeError, printable
from gaze_platform.io.files import is_disk_full, replacing, sha256
from gaze_platform.io.limits import MAX_BUNDLE_BYTES, MAX_BUNDLE_FILES

MANIFEST, EXPECTED, NOT_RERUN = "bundle.json", "expected", "not-rerun"
#: Only files in these folders and with these endings are unpacked. That keeps out code, and stored
#: outputs that the rerun would reuse instead of computing them.
_FOLDERS = ("recordings", "images", "models", EXPECTED, NOT_RERUN)
_ENDINGS = (".csv", ".json", ".npy", ".jpg", ".png", ".toml", ".txt")
#: The first bytes of gzip and Parquet files. They are refused, because the study's readers would
#: decompress them and so get around the limit on size.
_PACKED = (b"\x1f\x8b", b"PAR1")


#: What ``zipfile`` raises for a file that has lost or changed bytes.
_DAMAGED = (
    zipfile.BadZipFile,
    zlib.error,
    struct.error,
    EOFError,
    OSError,
    RuntimeError,
    ValueError,
)


class Manifest(BaseModel):
    """``bundle.json``."""

    format: Literal[1] = 1
    study: str
    #: The versions of Python and the libraries, and the hash of Gaze Platform's own source.
    versions: dict[str, str]
    code: str
    #: The commit of each pretrained network.
    revisions: dict[str, str]
    personal_data: list[str]
    #: The SHA-256 of every other file.
    files: dict[str, str]


def software() -> dict[str, str]:
    return {"python": platform.python_version(), **versions(*LIBRARIES)}


def _belongs(name: str) -> bool:
    path = PurePosixPath(name)
    return path.suffix in _ENDINGS and (len(path.parts) == 1 or path.parts[0] in _FOLDERS)


def digests(folder: Path) -> dict[str, str]:
    """The SHA-256 of each file that belongs in a bundle, except for the manifest."""
    names = (path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    return {n: sha256(folder / n) for n in sorted(filter(_belongs, names)) if n != MANIFEST}


def _check(path: Path, sizes: list[tuple[str, int]]) -> None:
    """Refuse a name that leads out of the folder on any system, and a bundle that is too large."""
    for name, _ in sizes:
        if PureWindowsPath(name).anchor or ".." in PureWindowsPath(name).parts:
            raise GazeError(
                f"{path}: the name {printable(name)} leads out of the bundle's folder. Ask for a "
                "bundle that gaze export wrote; if this is a session's name, rename its files."
            )
    total = sum(size for _, size in sizes)
    if total > MAX_BUNDLE_BYTES or len(sizes) > MAX_BUNDLE_FILES:
        raise GazeError(
            f"{path} unpacks to {total:,} bytes in {len(sizes):,} files. The limits are "
            f"{MAX_BUNDLE_BYTES:,} and {MAX_BUNDLE_FILES:,}. Export it with --no-pictures, or with "
            "fewer models."
        )


@contextmanager
def temporary_folder(bundle: Path) -> Iterator[Path]:
    """Where a bundle is put together or unpacked. It holds recordings, and is always deleted."""
    with tempfile.TemporaryDirectory(prefix="gaze-bundle-") as name:
        folder = Path(name).resolve()
        try:
            yield folder
        except (GazeError, OSError) as error:
            if not is_disk_full(error) or str(error).startswith(f"{bundle} cannot be written"):
                raise
            raise GazeError(
                f"The temporary folder {folder.parent} has no room for the bundle's study. Free "
                "some, or name another folder in the variable TMPDIR."
            ) from error


def study_of(path: Path) -> str | None:
    """The name of the study in a bundle, or None if the file is no bundle."""
    with suppress(*_DAMAGED, KeyError), zipfile.ZipFile(path) as archive:
        return Manifest.model_validate_json(archive.read(MANIFEST)).study
    return None


def pack(folder: Path, names: list[str], path: Path) -> None:
    """Write the zip file. It holds no dates, so that the same study gives the same bytes."""
    _check(path, [(name, (folder / name).stat().st_size) for name in names])
    with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for name in names:
            member = zipfile.ZipInfo(name)
            member.compress_type, member.external_attr = zipfile.ZIP_DEFLATED, 0o100644 << 16
            member.file_size = (folder / name).stat().st_size
            with (folder / name).open("rb") as source, archive.open(member, "w") as target:
                shutil.copyfileobj(source, target)


def unpack(path: Path, folder: Path) -> list[str]:
    """Unpack a bundle, and return the names of the files that do not belong and were skipped.

    ``zipfile`` creates no links, and never writes more than a member's declared size.
    """
    try:
        with zipfile.ZipFile(path) as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
            _check(path, [(member.filename, member.file_size) for member in members])
            for member in (member for member in members if _belongs(member.filename)):
                with Path(archive.extract(member, folder)).open("rb") as file:
                    if file.read(4).startswith(_PACKED):
                        raise zipfile.BadZipFile(f"{member.filename} is packed a second time")
    except _DAMAGED as error:
        raise GazeError(
            f"{path} cannot be unpacked as a bundle: {printable(str(error))}. Fetch it again."
        ) from error
    return [member.filename for member in members if not _belongs(member.filename)]
