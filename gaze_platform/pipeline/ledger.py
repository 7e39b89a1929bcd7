"""Each step's fingerprint for a study as it is now, and whether that output is stored."""

from collections.abc import Iterable
from typing import Any

from gaze_platform.pipeline.entries import Entry, Manifest
from gaze_platform.pipeline.fingerprints import FileDigests, code_version, fingerprint
from gaze_platform.pipeline.steps import STEPS
from gaze_platform.pipeline.study import Study


class NotBuilt(Exception):
    """A fingerprint depends on an output that is not stored yet."""


class Ledger:
    """Finds outputs by step and part. A part is a session's key, a model's name, or empty."""

    def __init__(self, study: Study) -> None:
        self.study: Study = study
        self._entries: dict[tuple[str, str], Entry] = {}
        self._manifests: dict[Entry, Manifest | None] = {}
        self._published = FileDigests(study.derived / "result-digests.json")

    def parts(self, step: str) -> list[str]:
        parts: dict[str, Iterable[str]] = {
            "study": [""],
            "session": self.study.sessions,
            "model": self.study.settings.models,
        }
        return list(parts[STEPS[step].per])

    def needed(self, step: str, other: str, parts: list[str]) -> list[str]:
        """The parts of ``other`` on which these parts of ``step`` rest."""
        return parts if STEPS[step].per == STEPS[other].per else self.parts(other)

    def entry(self, step: str, part: str = "") -> Entry:
        """Where the output for today's inputs is, or will be. May raise ``NotBuilt``."""
        if (step, part) not in self._entries:
            upstream = [
                (self.entry(other, name).key, self.manifest(other, name).setback)
                for other in STEPS[step].needs
                for name in self.needed(step, other, [part])
            ]
            key = fingerprint(code_version(), part, upstream, STEPS[step].inputs(self, part))
            self._entries[step, part] = Entry(self.study.derived / step, key)
        return self._entries[step, part]

    def manifest(self, step: str, part: str = "") -> Manifest:
        """The stored output's manifest. May raise ``NotBuilt``."""
        entry = self.entry(step, part)
        if entry not in self._manifests:
            self._manifests[entry] = entry.manifest()
        manifest = self._manifests[entry]
        if manifest is None:
            raise NotBuilt(step)
        return manifest

    def facts(self, step: str, part: str = "") -> dict[str, Any]:
        return self.manifest(step, part).facts

    def is_current(self, step: str, part: str, eager: bool = True) -> bool:
        """Whether the output is stored and its results are in place.

        Unless ``eager``, a setback or a new remark is no reason to work.
        """
        try:
            manifest = self.manifest(step, part)
        except NotBuilt:
            return False
        remarks = self.study.remarks if STEPS[step].remarks else {}
        if eager and (manifest.setback or manifest.remarks != remarks):
            return False
        return manifest.remarks.keys() <= remarks.keys() and all(
            self._published(self.study.results / name) == digest
            for name, digest in manifest.results.items()
        )

    def rebuilt(self, step: str, part: str) -> None:
        """Take note of an output that was just written."""
        before = self._manifests.pop(self.entry(step, part), None)
        if before and before.setback:  # which is part of its dependants' fingerprints
            known = list(STEPS)[: list(STEPS).index(step) + 1]
            self._entries = {key: at for key, at in self._entries.items() if key[0] in known}

    def save(self) -> None:
        """Remember the results' digests for the next plan."""
        self._published.save()

    def images(self, question_ids: Iterable[str]) -> dict[str, str]:
        """The image of each of these questions that is known."""
        image_of = self.facts("questions")["images"]
        return {key: image_of[key] for key in question_ids if key in image_of}

    def shown(self, session: str) -> dict[str, str]:
        """The image of each known question in a session."""
        return self.images(self.facts("raw_sessions", session)["questions"])

    def recorded(self) -> list[str]:
        """The questions, known or not, that have a trial in a readable session."""
        sessions = (self.facts("raw_sessions", key) for key in self.study.sessions)
        return sorted({question for facts in sessions for question in facts["questions"]})

    def asked(self) -> dict[str, str]:
        """The image of each known question that is recorded or selected."""
        return self.images(sorted({*self.recorded(), *self.facts("selection")["questions"]}))
