"""One part of a step as a job, which gives the same result here and on a worker."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from gaze_platform.engine.entries import Entry
from gaze_platform.engine.fingerprints import InputChanged, refuse_changes
from gaze_platform.engine.rejection import fault_of, is_transient
from gaze_platform.engine.tables import Output
from gaze_platform.io.files import Stamp
from gaze_platform.progress import Track, silent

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
        return Output(facts={"fault": fault}, transient_error=fault if transient else "")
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
