"""What a step returns, and how the steps downstream of it see that."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

from gaze_platform.schemas.schema import Schema

if TYPE_CHECKING:
    import pandas as pd

T = TypeVar("T")


@dataclass(frozen=True)
class Output:
    """What a step made."""

    #: Stored as Parquet. Those that a study-wide step declares are also written to ``results/``.
    tables: Mapping[str, "pd.DataFrame"] = field(default_factory=dict)
    #: Plain data, readable without pandas. The user is shown ``faults`` and ``warnings``, and the
    #: UI plots the numbers. A ``fault`` says why this session or model has no tables.
    metadata: Mapping[str, Any] = field(default_factory=dict)
    #: Pages and figures, by their path under ``results/``.
    files: Mapping[str, str | bytes] = field(default_factory=dict)
    #: A failure that no input caused, such as a network that is down. The next run tries again.
    transient_error: str = ""


class Tables(Mapping[str, "pd.DataFrame"]):
    """One output's tables by name, each read when it is asked for, and its ``metadata``."""

    def __init__(
        self,
        names: Iterable[str],
        read: Callable[[str], "pd.DataFrame"],
        metadata: Mapping[str, Any],
    ) -> None:
        self._names, self._read, self.metadata = list(names), read, metadata
        self.fault: str = metadata.get("fault", "")
        self._converted: dict[object, Any] = {}

    @staticmethod
    def of(output: Output) -> "Tables":
        """An output that is in memory."""
        return Tables(output.tables, lambda name: output.tables[name].copy(False), output.metadata)

    def __getitem__(self, name: str) -> "pd.DataFrame":
        if name not in self:
            raise KeyError(name)
        return self._read(name)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __getstate__(self) -> dict[str, Any]:
        """A worker converts for itself, which is quicker than sending what is converted."""
        return vars(self) | {"_converted": {}}

    def converted(self, convert: Callable[["Tables"], T]) -> T:
        """``convert(self)``, computed once however many sessions or models ask for it."""
        if convert not in self._converted:
            self._converted[convert] = convert(self)
        return self._converted[convert]


class Parts(Tables):
    """A step that is split by session or model, as a study-wide step sees it.

    Each table has the rows of all ``parts``, with the part's name in ``column``.
    """

    def __init__(
        self, parts: Mapping[str, Tables], column: str, schemas: Iterable[Schema] = ()
    ) -> None:
        self.parts, self.column, self._schemas = parts, column, {s.name: s for s in schemas}
        #: The parts that are not rejected.
        self.ok = {name: part for name, part in parts.items() if not part.fault}
        names = [*self._schemas, *(name for part in parts.values() for name in part)]
        super().__init__(dict.fromkeys(names), self._stack, {})

    def _stack(self, name: str) -> "pd.DataFrame":
        from gaze_platform.schemas.dataframes import stacked

        having = {key: part for key, part in self.parts.items() if name in part}
        each = [part[name].assign(**{self.column: key}) for key, part in having.items()]
        table = stacked(each, self._schemas.get(name) or (each[0].dtypes.to_dict() if each else {}))
        return table if len(table) else table.assign(**{self.column: ""})
