"""What is out of date. The sensor and ``gaze run`` both ask here."""

from dataclasses import dataclass

from gaze_platform.pipeline.fingerprints import fingerprint
from gaze_platform.pipeline.ledger import Ledger
from gaze_platform.pipeline.steps import STEPS

_PARTITIONED = ("raw_sessions", "filtered_gaze", "quantized_gaze")


@dataclass(frozen=True)
class Plan:
    """The steps that have work, and the partitions among that work. False if there is none."""

    steps: list[str]
    sessions: list[str]
    #: Changes when any input does.
    digest: str

    def __bool__(self) -> bool:
        return bool(self.steps)


def plan(ledger: Ledger, eager: bool = True) -> Plan:
    """Compare every fingerprint with what is stored. ``Ledger.is_current`` explains ``eager``."""
    stale = {
        step: [part for part in ledger.parts(step) if not ledger.is_current(step, part, eager)]
        for step in STEPS
    }
    ledger.save()
    study = ledger.study
    sessions = {key for step in _PARTITIONED for key in stale[step]}
    for name in study.settings.models:  # so that mending a model's file counts as a change
        study.model_key(name)
    study.digest(study.root / "exclusions.csv")
    inputs = sorted((str(path), digest) for path, digest in study.digest.digests.items())
    return Plan(
        steps=[step for step, parts in stale.items() if parts],
        sessions=[key for key in study.sessions if key in sessions],
        digest=fingerprint(inputs),
    )
