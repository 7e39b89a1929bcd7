"""The files that a user's code was seen to read, logged beside the predictions made from them.

They are known only after the code has run, so they cannot be part of a folder's name. Instead, a
model has a folder for each state of those files, and the one whose log still holds is current.
"""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from gaze_platform.engine.fingerprints import fingerprint
from gaze_platform.io.files import write_text
from gaze_platform.models.custom_files import Search, is_users

Digest = Callable[[Path], str]


def current_folder(version: Path, root: Path, digest: Digest) -> Path:
    """The folder of this version whose logged files are unchanged, or else a name for a new one."""
    folders = sorted(version.parent.glob(f"{version.name}.*"))
    changes = {folder.name: ReadLog(folder, root, digest).changes() for folder in folders}
    new = f"{version.name}.{fingerprint(changes)[:8]}"
    return version.with_name(next((name for name in changes if not changes[name]), new))


@dataclass(frozen=True)
class ReadLog:
    """The log of what was read for the predictions in ``folder``, in the study at ``root``."""

    folder: Path
    root: Path
    digest: Digest

    def changes(self) -> list[tuple[str, str]]:
        """Each logged file or search that gives something else now, with what it gives."""
        now = ((name, self._state(kind, name), then) for kind, name, then in self._lines())
        return [(name, state) for name, state, then in now if state != then]

    def files(self) -> list[Path]:
        """The logged files, without those of installed libraries."""
        paths = {self.root / name for kind, name, _ in self._lines() if kind == "file"}
        return sorted(path for path in paths if is_users(str(path)))

    def add(self, read: Iterable[Path | Search]) -> None:
        """Log files and searches, as they are now. Several workers may do so at once."""
        named = set()
        for one in read:
            path = one if isinstance(one, Path) else one.folder
            inside = path.is_relative_to(self.root)
            name = str(path.relative_to(self.root) if inside else path)
            if not name.startswith(("derived/", "derived\\", ".dagster", ".locks")):
                named.add(("file" if isinstance(one, Path) else one.pattern, name))
            if not inside and is_users(str(path)):
                named.add(("place", ""))  # in a copy of the study, "../weights.pt" is another file
        if lines := [(kind, name, self._state(kind, name)) for kind, name in sorted(named)]:
            write_text(self.folder / "read" / f"{fingerprint(lines)[:16]}.json", json.dumps(lines))

    def _state(self, kind: str, name: str) -> str:
        if kind == "file":
            return self.digest(self.root / name)
        if kind == "place":
            return fingerprint(str(self.root))
        folder = self.root / name
        return fingerprint(sorted(str(path.relative_to(folder)) for path in folder.glob(kind)))

    def _lines(self) -> list[tuple[str, str, str]]:
        lines = set()
        for path in (self.folder / "read").glob("*.json"):
            try:
                lines |= {(kind, name, then) for kind, name, then in json.loads(path.read_bytes())}
            except (OSError, ValueError, TypeError):
                lines.add(("place", "", "damaged"))  # which counts as a change
        return sorted(lines)
