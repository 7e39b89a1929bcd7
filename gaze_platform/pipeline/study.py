"""A study as one run sees it: settings read and files listed once, under the study's lock."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from filelock import FileLock
from pydantic import BaseModel

from gaze_platform.io.locks import lock_or_raise, lock_or_wait
from gaze_platform.pipeline.fingerprints import (
    FileDigests,
    Stamp,
    files_under,
    fingerprint,
    network_code_version,
)
from gaze_platform.recordings.files import SessionFiles, find_sessions, is_being_recorded
from gaze_platform.settings import load_settings
from gaze_platform.stimuli.image_files import ImageFiles


def relative(text: object, root: Path) -> str:
    """A path or a message without the study's own place, so that the study can be moved."""
    return str(text).replace(f"{root}{os.sep}", "")


class Study:
    """A study's settings and inputs, and the digests of those inputs."""

    def __init__(self, root: Path) -> None:
        self.root = root = root.resolve()
        self.derived, self.results = root / "derived", root / "results"
        self.digest = FileDigests(self.derived / "digests.json")
        self.digest(root / "study.toml")
        self.settings = load_settings(root)
        found, self.strays = find_sessions(root)
        #: Complete pairs that nobody is writing, in natural order.
        self.sessions: dict[str, SessionFiles] = dict(found)
        #: The other sessions, each with what it waits for.
        self.waiting: dict[str, str] = {}
        for key, files in found.items():
            if is_being_recorded(root, key):
                self.hold(key, "It is being recorded.")
            elif files.lacking:
                self.hold(key, f"It lacks {files.lacking}.")
        # Each is read once, into memory or into ``derived/``, so a later change does no harm.
        self._read_once = {root / "study.toml", *(p for f in found.values() for p in f.paths)}
        self._image_files: dict[tuple[str, str], list[Path]] = {}

    def hold(self, key: str, reason: str) -> None:
        """Leave a session out of this run."""
        del self.sessions[key]
        self.waiting[key] = reason

    @property
    def remarks(self) -> dict[str, str]:
        """What is under ``recordings/`` but not scored. A new remark alone starts no sensor run."""
        return self.waiting | {f"recordings/{name}": "stray" for name in self.strays}

    def plain(self, value: object) -> Any:
        """Settings as plain data."""
        if isinstance(value, BaseModel | dict):
            return {key: self.plain(item) for key, item in dict(value).items()}
        if isinstance(value, list | tuple):
            return [self.plain(item) for item in value]
        if isinstance(value, Path):
            return relative(value, self.root).replace(os.sep, "/")
        return value if isinstance(value, str | int | float | None) else str(value)

    def digests(self, *paths: Path | None) -> list[tuple[str, str]]:
        """The name and digest of each file, and of each file in a folder."""
        files = [file for path in paths if path for file in files_under(path)]
        return [(self.plain(file), self.digest(file)) for file in files]

    def stimulus_stamps(self) -> dict[Path, Stamp]:
        """The stamps of the inputs that a study-wide step may have read."""
        return self.digest.stamps_of(self.digest.stamps.keys() - self._read_once)

    @cached_property
    def _listings(self) -> dict[str, ImageFiles]:
        images, regions = self.settings.stimuli.images, self.settings.stimuli.regions
        listings = {"picture": ImageFiles(images)} if images else {}
        if isinstance(regions, Path) and regions.is_dir():
            listings["regions"] = ImageFiles(regions, (".npz",))
        return listings

    def image_files(self, what: str, image_id: str) -> list[Path]:
        """The files that decide an image's ``picture``, or its ``regions``."""
        if (what, image_id) not in self._image_files:
            source = self.settings.stimuli.regions
            if what in self._listings:
                paths = self._listings[what].matches(image_id)
            elif what == "regions":  # a grid, a detector or a table may need the picture's size
                table = [source] if isinstance(source, Path) else []
                paths = table + self.image_files("picture", image_id)
            else:
                paths = []
            self._image_files[what, image_id] = paths
        return self._image_files[what, image_id]

    def image_key(self, what: str, image_id: str) -> list[str]:
        """Changes when the image's ``picture``, or its ``regions``, may have."""
        source = [self.regions_key] if what == "regions" else []
        return [image_id, *source, *map(self.digest, self.image_files(what, image_id))]

    @cached_property
    def regions_key(self) -> str:
        """Where regions come from."""
        if detector := self.settings.detector:
            files = self.digests(*detector.files())
            return fingerprint(self.plain(detector), files, network_code_version())
        return fingerprint(self.plain(self.settings.stimuli.regions))

    def model_key(self, name: str) -> str:
        """What decides all of a model's predictions. Its name and the device do not."""
        model = self.settings.models[name]
        deciding = {key: value for key, value in model if key not in model.incidental}
        precision = self.settings.compute.precision if model.network else None
        files = self.digests(*model.files())
        return fingerprint(self.plain(deciding), files, precision, network_code_version())

    def question_key(self, name: str, question_id: str, image_id: str) -> list[object]:
        """What, beside its wording, decides a model's prediction for one question."""
        model = self.settings.models[name]
        own = self.digests(*model.files_of(question_id, image_id))
        return [question_id, own, *(self.image_key(what, image_id) for what in sorted(model.reads))]


class Busy(Exception):
    """Another process holds the study's lock."""


@contextmanager
def opened(root: Path, on_wait: Callable[[str], object] | None = None) -> Iterator[Study]:
    """The study, for its one writer. If it is taken: tell ``on_wait`` and wait, or else ``Busy``.

    The lock is the operating system's, so a killed run frees it.
    """
    if not (root / "study.toml").is_file():
        load_settings(root)  # refuses, before a lock file is made in some other folder
    lock = FileLock(root / ".locks" / "study.lock", thread_local=False)
    waiting = "Waiting for another run of this study."
    with (
        lock_or_wait(lock, partial(on_wait, waiting), 1) if on_wait else lock_or_raise(lock, Busy())
    ):
        study = Study(root)
        try:
            yield study
        finally:
            study.digest.save()
