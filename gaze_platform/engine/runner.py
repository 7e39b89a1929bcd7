"""Building steps, some ahead of their turn on workers, and storing what they make."""

import json
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from gaze_platform.engine.cluster import Cluster, Task
from gaze_platform.engine.entries import LATEST, Entry, latest_entries, prune
from gaze_platform.engine.fingerprints import InputChanged, refuse_changes
from gaze_platform.engine.outputs import OutputStore
from gaze_platform.engine.rejection import fault_of, is_transient
from gaze_platform.engine.results import PROVENANCE, STOPPED, publish, reporting_stops
from gaze_platform.engine.step import RESOURCES, STEPS, Step, call, with_upstream
from gaze_platform.engine.tables import Output
from gaze_platform.errors import GazeError, Transient, list_first
from gaze_platform.io.files import Stamp, as_csv, write_text
from gaze_platform.progress import Track, silent
from gaze_platform.schemas.schema import Schema

if TYPE_CHECKING:
    import pandas as pd


#: Sessions go to a worker several at a time, so that what they share is sent and read once.
#: A job gets one more session for every ``_FEW_JOBS`` that need work, up to the limit.
_SESSIONS_PER_JOB, _FEW_JOBS = 8, 16
_CSV_ROWS = 100_000
#: The folders in ``derived/`` that are no step's.
_CACHES = ("indexes", "networks")


class ResultsInUse(Transient):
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
    gpu: Any
    cluster: Cluster
    progress: Track = silent
    validate: object = None
    #: The steps and parts that it has built, as opposed to reused.
    built: set[tuple[str, str]] = field(default_factory=set)
    #: By step: the outputs that workers have begun ahead of its turn, and their tasks.
    _begun: dict[str, tuple[dict[str, Entry], deque[Task]]] = field(default_factory=dict)

    @property
    def unscored_files(self) -> dict[str, str]:
        return self.store.study.unscored_files

    def build(self, name: str, parts: Iterable[str] | None = None) -> None:
        """Bring one step up to date, or some of its parts. Its upstream must be so already."""
        step, store = STEPS[name], self.store
        wanted = None if parts is None else set(parts)
        chosen = [part for part in store.parts(step.per) if wanted is None or part in wanted]
        with reporting_stops(store.study.root, store.study.redact, name):
            if PROVENANCE in step.files:
                store.relist(name)  # only now is it known which files each model's code has read
                self._require_all_results()
            stale = self._stale(step, chosen)
            entries = {part: store.entry(name, part) for part in stale}
            begun_for, tasks = self._begun.pop(name, (None, None))
            if tasks is None or begun_for != entries:
                tasks = self._start(step, stale, ahead=False)
            if step.per == "session":
                self._collect_sessions(step, entries, tasks)
            else:
                self._collect(step, entries, tasks)
            self._remember(step, chosen)
        if step.drafts or PROVENANCE in step.files:  # what stopped the scoring is mended
            (store.study.results / STOPPED).unlink(missing_ok=True)

    def begin(self, name: str) -> None:
        """Let the workers start on a step whose upstream is current. ``build`` collects it."""
        step, store = STEPS[name], self.store
        if name in self._begun or (name, "") in self.built or not self.cluster.has_workers:
            return
        if all(store.is_built(up, p) for up in step.upstream for p in store.parts(STEPS[up].per)):
            with suppress(GazeError):  # build meets the fault again, and reports it
                stale = self._stale(step, store.parts(step.per))
                entries = {part: store.entry(name, part) for part in stale}
                self._begun[name] = entries, self._start(step, stale, ahead=True)

    def build_with_upstream(self, *names: str) -> None:
        for name in with_upstream(names):
            self.build(name)

    def _require_all_results(self) -> None:
        others = [name for name, s in STEPS.items() if s.per == "study" and name != "provenance"]
        if old := [path for name in others for path in self.store.old_results(name)]:
            raise ResultsInUse(old)

    def _stale(self, step: Step, parts: list[str]) -> list[str]:
        store, name = self.store, step.name
        return [p for p in parts if not store.is_built(name, p) or store.old_results(name, p)]

    def _runs_network(self, step: Step, part: str) -> bool:
        """Such a step stays in this process, and spreads the network's batches by itself."""
        models = self.store.study.settings.models
        return "gpu" in step.keywords and (step.per != "model" or models[part].network)

    def _start(self, step: Step, parts: list[str], ahead: bool) -> deque[Task]:
        """Make a task of each part that runs no network, and hand the tasks to the workers.

        A single task is quicker in this process, so it stays here unless it is begun ``ahead``
        of its turn, or is a session's or a model's and there is a Dask cluster.
        """
        jobs: list[Callable[[], object]]
        if step.per == "session":
            each = [(self.job(step, key), self.store.entry(step.name, key)) for key in parts]
            size = min(len(parts) // _FEW_JOBS + 1, _SESSIONS_PER_JOB)
            jobs = [partial(save_each, each[at : at + size]) for at in range(0, len(each), size)]
        else:
            jobs = [self.job(step, p) for p in parts if not self._runs_network(step, p)]
        on_dask = self.cluster.address and step.per != "study"
        return self.cluster.start(jobs, spread=bool(ahead or on_dask or len(jobs) > 1))

    def job(self, step: Step, part: str) -> Callable[[], Output]:
        """The job that builds one part. Unless it runs a network, a worker can take it."""
        study = self.store.study
        self.store.entry(step.name, part)  # so that the digests are taken before the files are read
        given = [self.store.argument(step, name, part) for name in step.positional]
        resources = {name: getattr(self, name) for name in RESOURCES}
        resources["progress"] = LocalProgress(self.progress)
        resources["cluster"] = self.cluster if self._runs_network(step, part) else None
        keywords = step.settings(study.settings, part)
        keywords |= {name: resources[name] for name in step.keywords if name in RESOURCES}
        stamps = study.digest.stamps_of(self.store.files(step, part))
        work = partial(call, step.function, given, keywords)
        # A network can fail for reasons that no fingerprint sees: no card, no hub, no extra.
        retry = step.per == "model" and study.settings.models[part].network
        return partial(attempt, work, stamps, study.redact if step.rejects else None, retry)

    def _collect(self, step: Step, entries: dict[str, Entry], tasks: deque[Task]) -> None:
        """The ``entries`` are from before the jobs began, in case the inputs have changed."""
        handed_out = [part for part in entries if not self._runs_network(step, part)]
        outputs: Iterable[Output] = self.cluster.results(tasks)
        if self.cluster.address and step.per == "model":  # its workers show no progress
            outputs = self.progress(outputs, step.label, len(handed_out))
        for part, output in zip(handed_out, outputs, strict=True):
            self._store(step, part, entries[part], output)
        for part in entries:
            if part not in handed_out:
                self._store(step, part, self.store.entry(step.name, part), self.job(step, part)())

    def _collect_sessions(self, step: Step, entries: dict[str, Entry], tasks: deque[Task]) -> None:
        each = chain.from_iterable(self.cluster.results(tasks))
        results = self.progress(each, step.label, len(entries)) if entries else ()
        for (key, entry), saved in zip(entries.items(), results, strict=True):
            if saved:
                self.store.written(entry)
                self.built.add((step.name, key))
            else:
                self.store.study.hold(key, "It is still being written.")
                self.store.forget()

    def _store(self, step: Step, part: str, entry: Entry, output: Output) -> None:
        tables = {f"{s.name}.csv": _csv(output.tables[s.name], s) for s in step.results}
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
        if present == keys.keys():
            prune(folder, {LATEST, *keys.values()})

    def close(self) -> None:
        """Delete what nothing can use."""
        study = self.store.study
        self.cluster.close()
        for folder in list(study.derived.glob("*/")):
            if folder.is_dir() and folder.name not in {*STEPS, *_CACHES}:
                prune(folder)
        for folder in (study.derived / "networks", study.results):
            for half_written in list(folder.rglob(f".{'[0-9a-f]' * 32}.part")):
                with suppress(OSError):
                    half_written.unlink()
        if ("provenance", "") in self.built:  # it used every input, so other digests can go
            study.digest.save(prune=True)


def _csv(table: "pd.DataFrame", schema: Schema) -> bytes:
    """In pieces, because pandas needs many times a CSV file's size to write it."""
    starts = range(0, len(table) or 1, _CSV_ROWS)
    return b"".join(
        as_csv(table.iloc[at : at + _CSV_ROWS], schema, header=not at).encode() for at in starts
    )


T = TypeVar("T")


@dataclass(frozen=True)
class LocalProgress:
    """Shows progress in this process. The copy that a worker gets is silent."""

    track: Track

    def __call__(self, items: Iterable[T], label: str, total: int) -> Iterable[T]:
        return self.track(items, label, total)

    def __reduce__(self) -> tuple[Any, ...]:
        return LocalProgress, (silent,)


def attempt(
    work: Callable[[], Output], stamps: dict[Path, Stamp], redact: Any, retry: bool
) -> Output:
    """Do the work, and raise ``InputChanged`` if one of the stamped files changed meanwhile.

    With ``redact``, an error becomes a rejection. With ``retry``, the next run tries that again.
    """
    try:
        return work()
    except Exception as error:
        if redact is None:
            raise
        fault = fault_of(error, redact)
        transient = retry or is_transient(error)
        return Output(metadata={"fault": fault}, transient_error=fault if transient else "")
    finally:
        refuse_changes(stamps)


def save_each(sessions: list[tuple[Callable[[], Output], Entry]]) -> list[bool]:
    """Build and store each session's output. False for one whose files changed meanwhile."""
    saved = []
    for job, entry in sessions:
        try:
            entry.write(job())
            saved.append(True)
        except InputChanged:
            saved.append(False)
    return saved
