"""The files that a user's code was seen to read, kept beside the predictions made from them.

They are known only once the code has run, but a fingerprint must be the same before and after.
So it holds a *generation*, which stays as it is until one of the noted files changes.
"""

import hashlib
import json
import re
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from gaze_platform.io.storage import write_text
from gaze_platform.models.custom_files import Search, is_users


@dataclass(frozen=True)
class Followed:
    """The notes on the predictions in ``folder``, for the study at ``root``."""

    folder: Path
    root: Path
    #: Gives the digest of a file's content.
    digest: Callable[[Path], str]

    def generation(self) -> str:
        """Changes when a noted file does."""
        changed = [
            (kind, name, now)
            for kind, name, then in self._notes()
            if (now := self._state(kind, name)) != then
        ]
        return _hashed([self._stored(), changed]) if changed else self._stored()

    def files(self) -> list[Path]:
        """Those that are the user's own."""
        paths = {self.root / name for kind, name, _ in self._notes() if kind == "file"}
        return sorted(path for path in paths if is_users(str(path)))

    def renew(self) -> None:
        """Delete the predictions if a noted file has changed. A kill leaves no old one valid."""
        old, new = self._stored(), self.generation()
        if new != old:
            for path in self.folder.glob("*.*"):
                path.unlink()
            write_text(self.folder / "generation", new)
            shutil.rmtree(self.folder / f"read-{old}", ignore_errors=True)

    def note(self, read: Iterable[Path | Search]) -> None:
        """Add files and searches, as they are now. Several workers may do so at once."""
        named = set()
        for one in read:
            path = one if isinstance(one, Path) else one.folder
            inside = path.is_relative_to(self.root)
            name = str(path.relative_to(self.root) if inside else path)
            if not name.startswith(("derived/", "derived\\", ".dagster", ".locks")):
                named.add(("file" if isinstance(one, Path) else one.pattern, name))
            if not inside and is_users(str(path)):
                named.add(("place", ""))  # in a copy of the study, "../weights.pt" is another file
        if notes := [(kind, name, self._state(kind, name)) for kind, name in sorted(named)]:
            path = self.folder / f"read-{self._stored()}" / f"{_hashed(notes)}.json"
            write_text(path, json.dumps(notes))

    def _state(self, kind: str, name: str) -> str:
        if kind == "file":
            return self.digest(self.root / name)
        if kind == "place":
            return _hashed(str(self.root))
        folder = self.root / name
        return _hashed(sorted(str(path.relative_to(folder)) for path in folder.glob(kind)))

    def _stored(self) -> str:
        with suppress(FileNotFoundError):
            return re.sub(r"\W", "", (self.folder / "generation").read_text("latin-1"))[:32]
        return ""

    def _notes(self) -> list[tuple[str, str, str]]:
        notes = set()
        for path in (self.folder / f"read-{self._stored()}").glob("*.json"):
            try:
                notes |= {
                    (kind, name, state) for kind, name, state in json.loads(path.read_bytes())
                }
            except (OSError, ValueError, TypeError):
                notes.add(("place", "", "damaged"))  # which counts as a change
        return sorted(notes)


def _hashed(content: object) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:32]
