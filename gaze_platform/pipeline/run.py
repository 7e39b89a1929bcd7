"""Bringing steps up to date, each after what it needs."""

import pkgutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Protocol

import pandas as pd

from gaze_platform.io.storage import replacing, write_csv
from gaze_platform.pipeline.cluster import Cluster
from gaze_platform.pipeline.entries import Built, Entry
from gaze_platform.pipeline.fingerprints import InputChanged, refuse_changes, sha256
from gaze_platform.pipeline.gpu import Gpu
from gaze_platform.pipeline.ledger import Ledger, NotBuilt
from gaze_platform.pipeline.steps import STEPS, Step
from gaze_platform.pipeline.stored import Stored
from gaze_platform.progress import Track, silent
from gaze_platform.settings.checks import Checks


class Validate(Protocol):
    """Judges tables of figures with one group of checks, and gives its rows of ``checks.csv``."""

    def __call__(
        self, group: str, figures: dict[str, pd.DataFrame], limits: Checks
    ) -> pd.DataFrame: ...


@dataclass
class Run:
    """One pass over an opened study. Builders find all that they may use here."""

    ledger: Ledger
    gpu: Gpu
    cluster: Cluster
    track: Track = silent
    validate: Validate | None = None
    #: The steps and parts that this run has built, as opposed to reused.
    built: set[tuple[str, str]] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.study, self.settings = self.ledger.study, self.ledger.study.settings
        self.stored = Stored(self.ledger)
        self._ensured: set[tuple[str, str]] = set()

    def ensure(self, name: str, parts: Iterable[str] | None = None) -> None:
        """Build what is out of date of a step, or of some of its parts, and of all upstream."""
        step, wanted = STEPS[name], None if parts is None else set(parts)

        def pending() -> list[str]:
            chosen = (p for p in self.ledger.parts(name) if wanted is None or p in wanted)
            return [part for part in chosen if (name, part) not in self._ensured]

        if not pending():
            return
        for other in (*step.needs, *step.after):
            self.ensure(other, self.ledger.needed(name, other, pending()))
        # Asked again, because reading a session can show that it is still being written.
        parts = pending()
        stale = [part for part in parts if not self.ledger.is_current(name, part)]
        if stale:
            builder = pkgutil.resolve_name(f"{__package__}.{step.builder}")
            if step.per == "session":
                self._build_sessions(step, builder, stale)
            else:
                for part in stale:
                    self._store(step, part, builder(self, part) if part else builder(self))
        self._ensured.update((name, part) for part in parts)

    def _build_sessions(
        self, step: Step, builder: Callable[["Run", str], Callable[[], Built]], keys: list[str]
    ) -> None:
        jobs = [partial(_do, builder(self, key), self.ledger.entry(step.name, key)) for key in keys]
        label = step.name.replace("_", " ").capitalize()
        results = self.track(self.cluster.map(jobs), label, len(jobs))
        for key, stored in zip(keys, results, strict=True):
            if stored:
                self._note(step, key)
            else:
                self.study.hold(key, "It is still being written.")

    def _store(self, step: Step, part: str, built: Built) -> None:
        entry, results = self.ledger.entry(step.name, part), self.study.results
        refuse_changes(self.study.stimulus_stamps())
        for schema in step.results:
            write_csv(results / f"{schema.name}.csv", built.tables[schema.name], schema)
        for name, content in built.files.items():
            with replacing(results / name) as scratch:
                scratch.write_bytes(content.encode() if isinstance(content, str) else content)
        for name in set(step.files) - built.files.keys():
            with suppress(OSError):
                (results / name).unlink()
        names = [*(f"{schema.name}.csv" for schema in step.results), *built.files]
        digests = {name: sha256(results / name) for name in names}
        entry.write(built, digests, self.study.remarks if step.remarks else {})
        self._note(step, part)

    def _note(self, step: Step, part: str) -> None:
        self.ledger.rebuilt(step.name, part)
        self.built.add((step.name, part))

    def tidy(self) -> None:
        """Delete outputs for inputs that are gone, and the scraps of killed runs."""
        derived, results = self.study.derived, self.study.results
        doomed = [*(derived / "predictions").glob("*/.*.part"), *results.rglob(".*.part")]
        if ("provenance", "") in self._ensured:  # which has asked for every input
            self.study.digest.save(prune=True)
        for name in STEPS:
            with suppress(NotBuilt):
                parts = self.ledger.parts(name)
                keys = {
                    self.ledger.entry(name, p).key for p in parts if self.ledger.manifest(name, p)
                }
                files = (derived / name).glob("*.*")
                doomed += [path for path in files if path.name.partition(".")[0] not in keys]
        for path in doomed:
            with suppress(OSError):
                path.unlink()


def _do(job: Callable[[], Built], entry: Entry) -> bool:
    """Build and store one session's output, unless its files change meanwhile."""
    try:
        entry.write(job())
    except InputChanged:
        return False
    return True
