"""The second versions that sync programs leave when two machines have changed one file."""

import filecmp
import re
from pathlib import Path

from gaze_platform.errors import GazeError

#: Dropbox, Nextcloud, Seafile and Google Drive, in several languages; and Syncthing.
_MARK = re.compile(r" ?[(\[][^()\[\]/]*[ck]onfli[^()\[\]/]*[)\]]|[._](sync-)?conflict-[\w-]+", re.I)
#: OneDrive adds the machine's name, and iCloud and browsers a number.
_WORDLESS_MARK = re.compile(r"-(DESKTOP|LAPTOP)-[\w-]+|-.*(MacBook|iMac).*| ?\(\d+\)| \d")


def without_conflict_mark(name: str) -> str:
    """The name of the original, if this is that of a conflicted copy."""
    return _MARK.sub("", name)


def conflicted_copies(path: Path) -> list[Path]:
    """The other versions of a file that lie beside it."""
    others = sorted(path.parent.glob(f"{path.stem}?*{path.suffix}"))
    marks = {other: other.stem.removeprefix(path.stem) for other in others}
    return [p for p, mark in marks.items() if _MARK.search(mark) or _WORDLESS_MARK.fullmatch(mark)]


def refuse_conflicts(path: Path) -> None:
    """Raise if another version differs, since either may be the one that is meant."""
    for other in conflicted_copies(path):
        if not (path.exists() and filecmp.cmp(path, other, shallow=False)):
            raise GazeError(
                f"{other} is another version of {path.name}, as sync programs leave them, and "
                f"differs from it. Put what is right into {path.name}, and delete the other."
            )
