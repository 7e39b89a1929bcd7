"""Finding the session that an earlier import made of the same recording."""

import filecmp
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

from gaze_platform.errors import GazeError
from gaze_platform.io.text import read_json
from gaze_platform.recordings.files import SessionFiles
from gaze_platform.recordings.sessions import Session, read_session


@dataclass(frozen=True)
class Stored:
    """A session's files, in the study or on their way there."""

    files: SessionFiles

    @cached_property
    def metadata(self) -> dict[str, Any]:
        """Its ``session.json``. A run reports one that cannot be read."""
        with suppress(GazeError):
            if self.files.info and isinstance(metadata := read_json(self.files.info[0]), dict):
                return metadata
        return {}

    @cached_property
    def _first_rows(self) -> set[bytes]:
        """The first rows of its gaze file that have a position, as bytes."""
        with (
            suppress(OSError, IndexError),
            (self.files.gaze + self.files.fixations)[0].open("rb") as file,
        ):
            return set(islice((row for row in islice(file, 1, None) if b",," not in row), 500))
        return set()

    @property
    def folder(self) -> str:
        """Its subject's folder, without case."""
        return self.files.key.rpartition("/")[0].casefold()

    def likeness(self, new: "Stored", file_name: str, has_name: bool) -> int:
        """How sure it is that this session and the new one come from the same recording.

        3: the same file. 2: the same gaze. 1: the same file name and subject. 0: another recording.
        """
        source = [new.metadata["import_sha256"], new.metadata["import_part"]]
        if source[0] and source == [
            self.metadata.get("import_sha256"),
            self.metadata.get("import_part"),
        ]:
            return 3
        # Sessions of the first release have their file's name in place of its digest.
        named = self.metadata.get("imported_from") == file_name
        same_subject = self.folder == new.folder
        if named or (same_subject and not has_name):
            shared = len(self._first_rows & new._first_rows)
            if shared > max(len(self._first_rows), len(new._first_rows)) / 2:
                return 2  # the same gaze, exported once more
        return int(named and same_subject)

    def is_part_of(self, new: "Stored") -> bool:
        """Whether each of its files equals the new one's. A killed import may leave only some."""
        kinds = ("trials", "gaze", "fixations", "info")
        pairs = ((getattr(self.files, kind), getattr(new.files, kind)) for kind in kinds)
        return all(
            not own or (len(own) == len(theirs) and filecmp.cmp(own[0], theirs[0], shallow=False))
            for own, theirs in pairs
        )

    def reads_as(self, new: Session) -> bool:
        """Whether it gives a run the same gaze and trials, ignoring columns that only one has."""
        if self.files.lacking:
            return False
        try:
            own = read_session(self.files)
        except GazeError:
            return False
        common = own.trials.columns.intersection(new.trials.columns)
        same_gaze = own.samples.equals(new.samples) and own.info.screen == new.info.screen
        return same_gaze and own.trials[common].equals(new.trials[common])
