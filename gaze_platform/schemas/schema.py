"""How a table's columns are declared."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["text", "number", "integer", "boolean", "array"]


@dataclass(frozen=True)
class Column:
    """A column. It may be absent if ``optional``, and may have empty cells if ``blank``."""

    name: str
    kind: Kind
    description: str
    optional: bool = False
    blank: bool = False


@dataclass(frozen=True)
class Schema:
    """A table. ``description`` says what one row is."""

    name: str
    description: str
    columns: tuple[Column, ...]

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]


def with_interval(name: str, description: str, interval: str) -> tuple[Column, ...]:
    """A figure's column, and those of the two ends of its ``interval``."""
    return (
        Column(name, "number", description),
        Column(f"{name}_low", "number", f"Lower end of its {interval}"),
        Column(f"{name}_high", "number", f"Upper end of its {interval}"),
    )
