"""The files that a user's code was seen to read, kept beside the predictions made from them.

The files are known only after the code has run, but the model's fingerprint must be the same before
and after. So the fingerprint holds a *generation* in their place: a token that stays the same until
one of those files changes.
"""

import hashlib
import json
import re
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from gaze_platform.io.files import write_text
from gaze_platform.models.custom_files import Search, is_users


@dataclass(frozen=True)
class Followed:
    """The record of what was read for the predictions in ``folder``, in the study at ``root``."""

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
        """The noted files, without those of installed libraries."""
        paths = {self.root / name for kind, name, _ in self._notes() if kind == "file"}
        return sorted(path for path in paths if is_users(str(path)))

    def renew(self) -> None:
        """Delete the predictions if a noted file has changed. Store the new generation last."""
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
