"""Building one step at a time, and storing what it makes."""

import json
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from gaze_platform.errors import GazeError, list_first
from gaze_platform.io.storage import as_csv, write_text
from gaze_platform.progress import Track, silent
from gaze_platform.store.cluster import Cluster
from gaze_platform.store.entries import Damaged, Entry
from gaze_platform.store.fingerprints import InputChanged, Stamp, refuse_changes
from gaze_platform.store.gpu import Gpu
from gaze_platform.store.outputs import OutOfDate, OutputStore
from gaze_platform.store.rejection import Superseded, fault_of, is_transient
from gaze_platform.store.results import PROVENANCE, STOPPED, publish, report_stop
from gaze_platform.store.step import RESOURCES, STEPS, Step, call, with_upstream
from gaze_platform.store.tables import Output

#: In each step's folder: the fingerprint of each part as it was last materialized.
LATEST = "latest"
#: The folders in ``derived/`` that are no step's.
_CACHES = ("indexes", "networks")


class ResultsInUse(GazeError):
    """Some results are old, because another program holds them open. All the rest is written."""

    def __init__(self, paths: Iterable[Path]) -> None:
        names = (f"results/{path.as_posix().rpartition('/results/')[2]}" for path in paths)
        super().__init__(
            f"{list_first(names)} is old, because another program, such as Excel, has it open. "
            "Close it, and the next run writes it."
        )


@dataclass
class Runner:
    """One pass over an opened study, with the resources that its steps may ask for."""

    store: OutputStore
    gpu: Gpu
    cluster: Cluster
    progress: Track = silent
    validate: object = None
    #: The steps and parts that it has built, as opposed to reused.
    built: set[tuple[str, str]] = field(default_factory=set)
    #: Why a step failed, if one did.
    stopped: str = ""

    @property
    def unscored_files(self) -> dict[str, str]:
        return self.store.study.unscored_files

    def build(self, name: str, parts: Iterable[str] | None = None) -> None:
        """Bring one step up to date, or some of its parts. Its upstream must be so already."""
        step, store = STEPS[name], self.store
        wanted = None if parts is None else set(parts)
        chosen = [part for part in store.parts(step.per) if wanted is None or part in wanted]
        try:
            stale = [p for p in chosen if not store.is_built(name, p) or store.old_results(name, p)]
            if PROVENANCE in step.files:
                self._require_all_results()
            if step.per == "session":
                self._build_sessions(step, stale)
            for part in stale if step.per != "session" else ():
                self._store(step, part, self._job(step, part)())
            self._remember(step, chosen)
        except (Damaged, InputChanged, OutOfDate, ResultsInUse, Superseded):
            raise
        except Exception as error:
            plain = isinstance(error, GazeError)
            self.stopped = store.study.redact(error if plain else f"{name} failed: {error!r}")
            raise

    def build_with_upstream(self, *names: str) -> None:
        for name in with_upstream(names):
            self.build(name)

    def _require_all_results(self) -> None:
        others = [name for name, s in STEPS.items() if s.per == "study" and name != "provenance"]
        if old := [path for name in others for path in self.store.old_results(name)]:
            raise ResultsInUse(old)
        (self.store.study.results / STOPPED).unlink(missing_ok=True)

    def _job(self, step: Step, part: str) -> Callable[[], Output]:
        """It can be sent to another machine that shares the study's folder."""
        study = self.store.study
        self.store.entry(step.name, part)  # so that the digests are taken before the files are read
        given = [self.store.argument(step, name, part) for name in step.positional]
        keywords = step.settings(study.settings, part)
        keywords |= {name: getattr(self, name) for name in step.keywords if name in RESOURCES}
        stamps = study.digest.stamps_of(self.store.files(step, part))
        work = partial(call, step.function, given, keywords)
        # A network can fail for reasons that no fingerprint sees: no card, no hub, no extra.
        retry = step.per == "model" and study.settings.models[part].network
        return partial(_attempt, work, stamps, study.redact if step.rejects else None, retry)

    def _build_sessions(self, step: Step, keys: list[str]) -> None:
        entries = [self.store.entry(step.name, key) for key in keys]
        jobs = [partial(_save, self._job(step, k), e) for k, e in zip(keys, entries, strict=True)]
        label = step.name.replace("_", " ").capitalize()
        results = self.progress(self.cluster.map(jobs), label, len(jobs)) if jobs else ()
        for key, entry, saved in zip(keys, entries, results, strict=True):
            if saved:
                self.store.written(entry)
                self.built.add((step.name, key))
            else:
                self.store.study.hold(key, "It is still being written.")
                self.store.forget()

    def _store(self, step: Step, part: str, output: Output) -> None:
        entry = self.store.entry(step.name, part)
        tables = {f"{s.name}.csv": as_csv(output.tables[s.name], s) for s in step.results}
        digests = publish(self.store.study.results, {**tables, **output.files}, step.files)
        digests = {name: digest for name, digest in digests.items() if name not in step.drafts}
        entry.write(
            output, digests, self.unscored_files if "unscored_files" in step.keywords else {}
        )
        self.store.written(entry)
        self.built.add((step.name, part))

    def _remember(self, step: Step, parts: list[str]) -> None:
        """Note which outputs are the latest, and delete those that they replace."""
        folder, present = self.store.study.derived / step.name, set(self.store.parts(step.per))
        before = latest_entries(folder)
        now = {**before, **{p: self.store.entry(step.name, p) for p in parts if p in present}}
        keys = {part: entry.key for part, entry in now.items() if part in present}
        if keys != {part: entry.key for part, entry in before.items()}:
            write_text(folder / LATEST, json.dumps(keys))
        kept = {LATEST, *keys.values()}
        if present == keys.keys():
            _delete(path for path in folder.glob("*") if path.name.partition(".")[0] not in kept)

    def close(self) -> None:
        """Say if scoring has stopped, and delete what nothing can use."""
        study = self.store.study
        if self.stopped:
            report_stop(study.results, self.stopped)
        self.cluster.close()
        _delete(
            p for p in study.derived.glob("*/") if p.is_dir() and p.name not in {*STEPS, *_CACHES}
        )
        _delete([*(study.derived / "networks").rglob(".*.part"), *study.results.rglob(".*.part")])
        if ("provenance", "") in self.built:  # which has asked for every input
            study.digest.save(prune=True)


def latest_entries(folder: Path) -> dict[str, Entry]:
    """By part, a step's outputs as they were last materialized."""
    with suppress(OSError, ValueError, AttributeError):
        keys = json.loads((folder / LATEST).read_bytes())
        return {part: Entry(folder, key) for part, key in keys.items()}
    return {}


def _attempt(
    work: Callable[[], Output], stamps: dict[Path, Stamp], redact: Any, retry: bool
) -> Output:
    """With ``redact``, an error becomes a rejection. Nothing is kept of a file that changed."""
    try:
        return work()
    except Exception as error:
        if redact is None:
            raise
        fault = fault_of(error, redact)
        transient = retry or is_transient(error)
        return Output(facts={"fault": fault}, transient_error=fault if transient else "")
    finally:
        refuse_changes(stamps)


def _save(job: Callable[[], Output], entry: Entry) -> bool:
    """Build and store one session's output, unless its files change meanwhile."""
    try:
        entry.write(job())
    except InputChanged:
        return False
    return True


def _delete(paths: Iterable[Path]) -> None:
    for path in list(paths):
        with suppress(OSError):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
