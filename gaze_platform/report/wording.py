"""Numbers and lists as a reader wants them."""

from collections.abc import Iterable
from itertools import zip_longest
from typing import Any

import pandas as pd

from gaze_platform.errors import list_first

NOTHING = "–"


def _formatted(value: Any, spec: str) -> str:
    return NOTHING if pd.isna(value) else format(value, spec).replace("-", "−")


def whole(value: Any) -> str:
    return _formatted(value, ",.0f")


def figure(value: Any, decimals: int = 2) -> str:
    text = _formatted(value, f",.{decimals}f")
    return text if text.strip("−0.") else text.lstrip("−")


def signed(value: Any) -> str:
    """A number with its sign. Near 0 it has three decimals, since a verdict rests on the sign."""
    if not pd.isna(value) and abs(value) < 1e-9:
        return "0.00"
    return _formatted(value, "+.3f" if abs(value) < 0.005 else "+.2f")


def percent(share: Any) -> str:
    """A share in percent. It is never rounded to 0% or to 100%."""
    if pd.isna(share):
        return NOTHING
    text = f"{figure(100 * share, 0)}%"
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else text


def listed(items: Iterable[object], conjunction: str = "and", limit: int = 5) -> str:
    """``a, b and c``; of many, the first few and a count of the rest."""
    return list_first(items, limit, f" {conjunction} ")


def clipped(text: str, length: int) -> str:
    """Text without its middle if it is too long, since long names tend to differ at the end."""
    tail = length // 2
    return text if len(text) <= length else f"{text[: length - tail - 1]}…{text[-tail:]}"


def told_apart(names: list[str], length: int) -> list[str]:
    """Clipped names. Those that would become the same show the place where they differ."""
    short = [clipped(name, length) for name in names]
    for text in set(short):
        alike = {row: names[row] for row, other in enumerate(short) if other == text}
        if len(set(alike.values())) > 1:
            letters = enumerate(zip_longest(*alike.values()))
            start = max(0, next(at for at, found in letters if len(set(found)) > 1) - length // 3)
            for row, name in alike.items():
                short[row] = "…" + clipped(name[start:], length - 1)
    return short
