"""Counts in the sentences that an import prints."""


def counted(count: int, plural: str) -> str:
    """``1 trial``, ``4,017 trials``."""
    return f"{count:,} {plural.removesuffix('s') if count == 1 else plural}"
