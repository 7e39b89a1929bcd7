"""Each step's fingerprint for a study as it is now, and the output that is stored under it."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from gaze_platform.engine.entries import Entry, Manifest
from gaze_platform.engine.fingerprints import FileDigests, fingerprint
from gaze_platform.engine.step import SOURCES, STEPS, Input, Per, Step
from gaze_platform.engine.study import Study
from gaze_platform.engine.tables import Parts, Tables
from gaze_platform.errors import Transient
from gaze_platform.io.files import files_under


class OutOfDate(Transient):
    """An output is asked for that is not stored for today's inputs."""


class OutputStore:
    """Finds outputs by step and part. A part is a session's key, a model's name, or empty."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self._inputs: dict[tuple[str, str], Input] = {}
        self._entries: dict[tuple[str, str], Entry] = {}
        self._manifests: dict[Entry, Manifest | None] = {}
        self._tables: dict[Entry, Tables] = {}
        self.published = FileDigests(study.derived / "result-digests.json")

    def parts(self, per: Per) -> list[str]:
        study = self.study
        return list({"study": [""], "session": study.sessions, "model": study.settings.models}[per])

    def parts_used(self, step: Step, name: str, part: str) -> list[str]:
        """The parts of an upstream step or a source on which one part of ``step`` rests."""
        per = (SOURCES[name] if name in SOURCES else STEPS[name]).per
        return [part] if per == step.per else self.parts(per)

    def input(self, source: str, part: str = "") -> Input:
        """With its folders listed, and with the files' digests in its ``key``."""
        if (source, part) not in self._inputs:
            given = SOURCES[source].function(self, part)
            files = [file for path in given.files if path for file in files_under(path)]
            key = fingerprint(given.key, self.study.digests(*files))
            self._inputs[source, part] = replace(given, files=files, key=key)
        return self._inputs[source, part]

    def files(self, step: Step, part: str) -> Iterable[Path]:
        """The input files that one part of a step may read."""
        for name in filter(SOURCES.__contains__, step.positional):
            for other in self.parts_used(step, name, part):
                yield from filter(None, self.input(name, other).files)

    def entry(self, name: str, part: str = "") -> Entry:
        """Where the output for today's inputs is, or will be. May raise ``OutOfDate``."""
        if (name, part) not in self._entries:
            step = STEPS[name]
            upstream = [self._upstream_key(step, other, part) for other in step.positional]
            settings = self.study.plain(step.settings(self.study.settings, part))
            key = fingerprint(step.code_version, part, upstream, settings)
            self._entries[name, part] = Entry(self.study.derived / name, key)
        return self._entries[name, part]

    def _upstream_key(self, step: Step, name: str, part: str) -> object:
        if name in step.key:
            return STEPS[name].code_version, step.key[name](self, part)
        used = self.parts_used(step, name, part)
        return [self.input(name, p).key if name in SOURCES else self.version(name, p) for p in used]

    def version(self, name: str, part: str = "") -> str:
        """The fingerprint, which differs while a transient error stands in for the output."""
        key, error = self.entry(name, part).key, self.manifest(name, part).transient_error
        return fingerprint(key, error) if error else key

    def manifest(self, name: str, part: str = "") -> Manifest:
        entry = self.entry(name, part)
        if entry not in self._manifests:
            self._manifests[entry] = entry.manifest()
        if (manifest := self._manifests[entry]) is None:
            raise OutOfDate(
                f"{name} is out of date{part and f' for {part}'}. Materialize it first."
            )
        return manifest

    def metadata(self, name: str, part: str = "") -> dict[str, Any]:
        return self.manifest(name, part).metadata

    def tables(self, name: str, part: str = "") -> Tables:
        """One part's output. With no part, that of a split step is all of its ``Parts``."""
        if STEPS[name].per != "study" and not part:
            return self.split(name)
        if (entry := self.entry(name, part)) not in self._tables:
            self._tables[entry] = entry.tables(self.manifest(name, part))
        return self._tables[entry]

    def split(self, name: str) -> Parts:
        step = STEPS[name]
        return Parts({p: self.tables(name, p) for p in self.parts(step.per)}, step.per, step.tables)

    def argument(self, step: Step, name: str, part: str) -> object:
        """What one part of a step gets for a positional parameter."""
        if name not in SOURCES:
            return self.tables(name, part if STEPS[name].per == step.per else "")
        values = {key: self.input(name, key).value for key in self.parts_used(step, name, part)}
        return values.popitem()[1] if SOURCES[name].per in ("study", step.per) else values

    def is_built(self, name: str, part: str = "", eager: bool = True) -> bool:
        """Whether the output is stored for today's inputs.

        If ``eager``, one with a transient error, or that lacks a new unscored file, is not.
        """
        try:
            manifest = self.manifest(name, part)
        except OutOfDate:
            return False
        unscored = self.study.unscored_files if "unscored_files" in STEPS[name].keywords else {}
        if eager:
            return not manifest.transient_error and manifest.unscored_files == unscored
        return manifest.unscored_files.keys() <= unscored.keys()

    def old_results(self, name: str, part: str = "") -> list[Path]:
        """The files in ``results/`` that are not as this output has them."""
        wanted = {self.study.results / n: d for n, d in self.manifest(name, part).results.items()}
        return [path for path, digest in wanted.items() if self.published(path) != digest]

    def written(self, entry: Entry) -> None:
        """Take note of a new output."""
        self._tables.pop(entry, None)
        self.published.digests.clear()
        if self._manifests.pop(entry, None):  # its version may have changed
            self.forget()

    def forget(self) -> None:
        """Compute the fingerprints anew."""
        self._inputs.clear()
        self._entries.clear()

    def relist(self, name: str) -> None:
        """Compute one study-wide step's fingerprint anew, from a new list of its sources' files."""
        self._entries.pop((name, ""), None)
        for source in STEPS[name].positional:
            self._inputs.pop((source, ""), None)
