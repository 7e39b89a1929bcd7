"""What this user has allowed a study to run: its Python files, and its Dask scheduler.

The answers are kept in the user's own configuration folder, where no study can bring them along.
"""

import hashlib
import json
import os
import re
from contextlib import suppress
from pathlib import Path

import click

from gaze_platform.errors import GazeError
from gaze_platform.io.files import write_text
from gaze_platform.settings import Settings

#: A model's Python file, or the address of a scheduler.
Subject = Path | str


def needing_trust(settings: Settings) -> list[Subject]:
    """All in a study's settings that can run code as the user."""
    files = dict.fromkeys(filter(None, (m.code_file() for m in settings.models.values())))
    address = settings.compute.scheduler
    remote = [address] if address and not _is_on_this_machine(address) else []
    return [*(path for path in files if path.is_file()), *remote]


def is_trusted(root: Path, subject: Subject) -> bool:
    """Whether the user has trusted it, and this is still the study that they trusted.

    An author edits either ``study.toml`` or a model's file between runs. Another study that is
    unpacked in its place replaces both. So trust lasts while one of the two is unchanged.
    """
    try:
        known = json.loads(_record(root, subject).read_bytes())["written"]
        return any(then == now for then, now in zip(known, _written(root, subject), strict=True))
    except (OSError, ValueError, KeyError, TypeError):
        return False


def grant(root: Path, subject: Subject) -> None:
    """Record that the user trusts it."""
    content = {"study": str(root), "runs": str(subject), "written": _written(root, subject)}
    write_text(_record(root, subject), json.dumps(content))


def revoke(root: Path) -> None:
    """Forget all that was allowed to this study."""
    for path in _folder(root).glob("*.json"):
        path.unlink()


def require_trust(root: Path, subject: Subject) -> None:
    """Raise unless it is trusted. If it is, record the files' new times for the next check."""
    if is_trusted(root, subject):
        with suppress(GazeError):  # on a cluster, the home folder may be read-only
            grant(root, subject)
        return
    what = (
        f"{subject} is Python code"
        if isinstance(subject, Path)
        else (f'compute.scheduler = "{subject}" can send code to this machine')
    )
    since = " since study.toml and it both changed" if _record(root, subject).exists() else ""
    raise GazeError(
        f"{what}, which would run with your rights, and you have not trusted it{since}. If you "
        'know it to be safe, run "gaze trust" on this study.'
    )


def require_trusted_scheduler(root: Path, address: str) -> None:
    """Dask unpickles what its scheduler sends, so whoever runs that can run code here."""
    if not _is_on_this_machine(address):
        require_trust(root, address)


def _is_on_this_machine(address: str) -> bool:
    loopback = r"(\w+://)?(localhost|127\.0\.0\.1|\[::1\])(:\d+)?|inproc://.*"
    return bool(re.fullmatch(loopback, address))


def _written(root: Path, subject: Subject) -> list[list[int]]:
    """Each file's mtime and ctime. Unpacking an archive can set the mtime, but not the ctime."""
    if isinstance(subject, str):  # an address is the same machine in any study
        return [[]]
    found = (root / "study.toml").stat(), subject.stat()
    return [[status.st_mtime_ns, status.st_ctime_ns] for status in found]


def _folder(root: Path) -> Path:
    home = os.environ.get("GAZE_CONFIG_DIR") or click.get_app_dir("gaze-platform", roaming=False)
    return Path(home, "trusted", _digest(root))


def _record(root: Path, subject: Subject) -> Path:
    return _folder(root) / f"{_digest(subject)}.json"


def _digest(subject: Subject) -> str:
    name = subject.resolve() if isinstance(subject, Path) else subject
    return hashlib.sha256(os.fsencode(name)).hexdigest()[:32]
