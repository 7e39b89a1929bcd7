"""The error that users see, and help with wording it."""

from collections.abc import Iterable


class GazeError(Exception):
    """A fault that the user can mend. The message names the file, the place and the cure."""


def some(items: Iterable[object], limit: int = 5) -> str:
    """List the first few items and count the rest: ``a, b, c and 7 more``."""
    names = [str(item) for item in items]
    listed = ", ".join(names[:limit])
    return f"{listed} and {len(names) - limit} more" if len(names) > limit else listed


def counted(count: int, noun: str, plural: str = "") -> str:
    """``1 image``, ``1,200 images``."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
