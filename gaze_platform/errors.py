"""The error that users see, and help with wording it."""

from collections.abc import Iterable


class GazeError(Exception):
    """A fault that the user can fix. The message names the file, the place and what to do."""


class Transient(GazeError):
    """Work could not be done just now, and the next run does it. Scoring has not stopped."""


def list_first(items: Iterable[object], limit: int = 5, last: str = "") -> str:
    """List the first few items and count the rest: ``a, b, c and 7 more``.

    ``last`` stands before the last item of a list that is not cut short.
    """
    names = [str(item) for item in items]
    mark = "; " if any(", " in name for name in names[:limit]) else ", "
    if len(names) > limit:
        return f"{mark.join(names[:limit])} and {len(names) - limit:,} more"
    return (last or mark).join([mark.join(names[:-1]), names[-1]]) if names[1:] else "".join(names)


def printable(text: str, escape: bool = False) -> str:
    """Replace each control character with a space, or with its escape code if ``escape``."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] if escape else " " for c in text)


def counted(count: int, noun: str, plural: str = "") -> str:
    """``1 image``, ``1,200 images``."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
