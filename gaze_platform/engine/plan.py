"""What is out of date. The sensor and ``gaze run`` both ask here."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from gaze_platform.engine.fingerprints import fingerprint
from gaze_platform.engine.outputs import OutOfDate, OutputStore
from gaze_platform.engine.results import is_in_use, reporting_stops, why_stopped
from gaze_platform.engine.step import STEPS, with_upstream

#: The steps that have a Dagster partition for each session.
PARTITIONED = ("raw_sessions", "filtered_gaze", "quantized_gaze")


@dataclass(frozen=True)
class Plan:
    """The steps that have work, and the partitions among that work. False if there is none."""

    steps: list[str]
    sessions: list[str]
    #: Results that are old, but that another program holds open.
    in_use: list[Path]
    #: Changes when any input does.
    digest: str

    def __bool__(self) -> bool:
        return bool(self.steps)


def plan(store: OutputStore, eager: bool = True) -> Plan:
    """Compare every fingerprint with what is stored. ``is_built`` explains ``eager``."""
    with reporting_stops(store.study.root, store.study.redact, "Planning"):
        return _plan(store, eager)


def _plan(store: OutputStore, eager: bool) -> Plan:
    study, in_use = store.study, []
    steps: list[str] = []
    sessions: set[str] = set()
    for name in with_upstream(STEPS):
        step, parts = STEPS[name], store.parts(STEPS[name].per)
        stale = [part for part in parts if not store.is_built(name, part, eager)]
        sessions.update(stale if name in PARTITIONED else ())
        old = store.old_results(name) if step.per == "study" and not stale else []
        in_use += (held := list(filter(is_in_use, old)))
        # What follows a step with work may change too, as after a transient error.
        if stale or old != held or (parts and not set(steps).isdisjoint(step.upstream)):
            steps.append(name)
        with suppress(OutOfDate):  # so that mending a file counts as a change of ``digest``
            list(store.files(step, "") if step.per == "study" else ())
    if in_use and steps == ["provenance"]:
        steps = []
    elif why_stopped(study.results) and not steps:
        steps = ["provenance"]
    store.published.save()
    inputs = sorted((str(path), digest) for path, digest in study.digest.digests.items())
    return Plan(steps, [k for k in study.sessions if k in sessions], in_use, fingerprint(inputs))
