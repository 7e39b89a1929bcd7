"""What a reader tells the user without stopping: how it read a file, and what it left out."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_NOTES: ContextVar[list[str]] = ContextVar("notes")


def note(text: str) -> None:
    """Add this, once, to the innermost ``collected_notes``."""
    if text not in (notes := _NOTES.get([])):
        notes.append(text)


@contextmanager
def collected_notes() -> Iterator[list[str]]:
    """The notes that are made within this block. Each step and each command shows its own."""
    token = _NOTES.set([])
    try:
        yield _NOTES.get()
    finally:
        _NOTES.reset(token)
