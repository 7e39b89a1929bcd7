"""A study as one run sees it: settings read and files listed once, under the study's lock."""

import copy
import json
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from filelock import FileLock
from pydantic import BaseModel

from gaze_platform.engine.fingerprints import FileDigests
from gaze_platform.engine.redaction import Redactor
from gaze_platform.engine.results import reporting_stops
from gaze_platform.errors import GazeError, list_first
from gaze_platform.io.files import files_under, lock_or_raise, lock_or_wait, refuse_conflicts
from gaze_platform.io.image_files import ImageFiles, region_endings
from gaze_platform.models.downloads import pin_revisions
from gaze_platform.recordings.files import SessionFiles, find_sessions, is_being_recorded
from gaze_platform.settings import load_settings
from gaze_platform.settings.stimuli import Stimuli


class Study:
    """A study's settings and inputs, and the digests of those inputs."""

    def __init__(self, root: Path) -> None:
        self.root = root = root.resolve()
        self.derived, self.results = root / "derived", root / "results"
        self.digest = FileDigests(self.derived / "digests.json")
        self.digest(root / "study.toml")
        refuse_conflicts(root / "study.toml")
        self.settings = load_settings(root)
        self.redact = Redactor(root, self.settings)
        found, self._strays = find_sessions(root)
        #: Complete pairs that nobody is writing, in natural order.
        self.sessions: dict[str, SessionFiles] = dict(found)
        #: The other sessions, each with what it waits for.
        self.waiting: dict[str, str] = {}
        for key, files in found.items():
            if is_being_recorded(root, key):
                self.hold(key, "It is being recorded.")
            elif files.lacking:
                self.hold(key, f"It lacks {files.lacking}.")
        #: The digest of the lab's own definitions, and the latest results of their checks.
        self.lab: dict[str, Any] = {"definitions": "", "checks": []}
        with suppress(OSError, ValueError, TypeError):
            self.lab |= json.loads((self.derived / "lab.json").read_bytes())
        self._image_files: dict[tuple[str, str], list[Path]] = {}

    def with_stimuli(self, stimuli: Stimuli) -> "Study":
        """The same study with other pictures or regions, such as those for training."""
        other, detector = copy.copy(self), None if stimuli.regions else self.settings.detector
        other.settings = self.settings.model_copy(update={"stimuli": stimuli, "detector": detector})
        other._image_files = {}
        vars(other).pop("_listings", None)
        return other

    def require_model(self, name: str) -> None:
        if name not in self.settings.models:
            known = list_first(self.settings.models, 20) or "none"
            path = self.root / "study.toml"
            raise GazeError(f"{path} has no [models.{name}]. Its models: {known}.")

    def hold(self, key: str, reason: str) -> None:
        """Leave a session out of this run."""
        del self.sessions[key]
        self.waiting[key] = reason

    @property
    def unscored_files(self) -> dict[str, str]:
        """Why each waiting session waits; and, with no reason, the files that are in no session."""
        return self.waiting | {f"recordings/{name}": "" for name in self._strays}

    def plain(self, value: object, redacted: bool = False) -> Any:
        """Settings as plain data, with paths from the study's folder so that it can be moved.

        If ``redacted``, it has no other folders, and only the names of a model's ``options``.
        """
        if isinstance(value, BaseModel | dict):
            items = dict(value)
            if redacted and "options" in items and isinstance(value, BaseModel):
                items["options"] = dict.fromkeys(items["options"], "not recorded")
            return {key: self.plain(item, redacted) for key, item in items.items()}
        if isinstance(value, list | tuple):
            return [self.plain(item, redacted) for item in value]
        if isinstance(value, Path):
            text = (
                self.redact(value) if redacted else str(value).removeprefix(f"{self.root}{os.sep}")
            )
            return text.replace(os.sep, "/")
        return value if isinstance(value, str | int | float | None) else str(value)

    def digests(self, *paths: Path | None) -> list[tuple[str, str]]:
        """The name and digest of each file, and of each file in a folder."""
        files = [file for path in paths if path for file in files_under(path)]
        return [(self.plain(file), self.digest(file)) for file in files]

    @cached_property
    def _listings(self) -> dict[str, ImageFiles]:
        images, regions = self.settings.stimuli.images, self.settings.stimuli.regions
        listings = {"picture": ImageFiles(images)} if images else {}
        if isinstance(regions, Path) and regions.is_dir():
            listings["regions"] = ImageFiles(regions, region_endings(regions))
        return listings

    def image_ids(self) -> list[str]:
        """Of all pictures."""
        return self._listings["picture"].ids()

    def image_files(self, what: str, image_id: str) -> list[Path]:
        """The files that decide an image's ``picture``, or its ``regions``."""
        if (what, image_id) not in self._image_files:
            source = self.settings.stimuli.regions
            if what in self._listings:
                paths = self._listings[what].matches(image_id)
                if what == "regions" and not any(path.suffix == ".npz" for path in paths):
                    paths += self.image_files("picture", image_id)  # it may give the size
            elif what == "regions":  # a grid, a detector or a table may need the picture's size
                table = [source] if isinstance(source, Path) else []
                paths = table + self.image_files("picture", image_id)
            else:
                paths = []
            self._image_files[what, image_id] = paths
        return self._image_files[what, image_id]

    def files_of_images(self, kinds: Iterable[str], image_ids: Iterable[str]) -> list[Path]:
        """``image_files`` for several kinds and images, each file once."""
        each = (
            self.image_files(what, image_id) for image_id in image_ids for what in sorted(kinds)
        )
        return list(dict.fromkeys(path for paths in each for path in paths))

    def image_key(self, what: str, image_id: str) -> list[object]:
        """Changes when the files of the image's ``picture``, or of its ``regions``, do."""
        return [image_id, *map(self.digest, self.image_files(what, image_id))]


class Busy(Exception):
    """Another process holds the study's lock."""


@contextmanager
def open_study(root: Path, on_wait: Callable[[str], object] | None = None) -> Iterator[Study]:
    """The study, for its one writer. If it is taken: tell ``on_wait`` and wait, or else ``Busy``.

    The lock is the operating system's, so a killed run frees it.
    """
    reporting = partial(reporting_stops, root, Redactor(root), "Reading the study")
    if not (root / "study.toml").is_file():
        with reporting():
            load_settings(root)  # refuses, before a lock file is made in some other folder
    lock = FileLock(root / ".locks" / "study.lock", thread_local=False)
    waiting = "Waiting for another run of this study."
    held = (
        lock_or_wait(lock, partial(on_wait, waiting), 1) if on_wait else lock_or_raise(lock, Busy())
    )
    # A read-only study cannot be locked, but nor can a run change it.
    with held if os.access(root, os.W_OK) else nullcontext():
        with reporting():
            if on_wait:  # the sensor's ticks, which never wait, ask no hub
                pin_revisions(root)
            study = Study(root)
        try:
            yield study
        finally:
            study.digest.save()
