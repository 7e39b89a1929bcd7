"""Declaring the graph. A step's signature says all that it gets, and so all that it depends on.

A positional parameter names an upstream step, or a source: an input that the study is given. A
keyword parameter names a setting, a resource, or ``part``: the session or model at hand.
"""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from gaze_platform.engine.code import code_version, modules_like
from gaze_platform.engine.tables import Output, Tables
from gaze_platform.io.notes import collected_notes
from gaze_platform.schemas.schema import Schema

if TYPE_CHECKING:
    from gaze_platform.engine.outputs import OutputStore
    from gaze_platform.settings import Settings

Per = Literal["study", "session", "model"]
F = TypeVar("F", bound=Callable[..., Any])
#: Keyword parameters that change no number, and so are no part of a fingerprint.
RESOURCES = ("progress", "gpu", "cluster", "validate", "unscored_files")


@dataclass(frozen=True)
class Input:
    """What a step gets for a source, with the files and the plain data that decide it."""

    value: object
    files: Iterable[Path | None] = ()
    key: object = None


@dataclass(frozen=True)
class Source:
    function: Callable[["OutputStore", str], Input]
    per: Per


@dataclass(frozen=True)
class Step:
    """One function of the graph, with the options of its decorator."""

    function: Callable[..., Output]
    #: Its tables, the main one first. A study-wide step writes each to ``results/``.
    tables: tuple[Schema, ...] = ()
    #: The other files and folders in ``results/`` that it owns. What it no longer makes is deleted.
    files: tuple[str, ...] = ()
    #: Files in ``results/`` that it writes early, and that a step downstream writes again and owns.
    drafts: tuple[str, ...] = ()
    #: A step that is split runs once for each session or model, and gets that one's upstream.
    per: Per = "study"
    #: For an upstream step of which it uses only a part: what is hashed in place of the whole.
    key: Mapping[str, Callable[["OutputStore", str], object]] = field(default_factory=dict)
    #: Whether an error rejects only the session or model at hand, and the others go on.
    rejects: bool = False
    #: The group of expectations that it runs, as checks of its first upstream step.
    checks: str = ""
    #: The tables of a study-wide step that stay in ``derived/``.
    stored: tuple[Schema, ...] = ()
    #: Names the steps and sources that fill its ``*args``. It is called once all are declared.
    varargs: Callable[[], Iterable[str]] = tuple
    #: The patterns of modules that it loads by name, which belong to its code's version too.
    loads: tuple[str, ...] = ()
    #: Whether its tables need a network itself, so that a bundle's rerun cannot check them.
    needs_network: bool = False
    #: The step whose asset builds it too. Without one, it has an asset of its own.
    asset: str = ""
    #: Whether a worker begins it as soon as its upstream is done.
    background: bool = False
    #: For columns of its first table: the ``asset.column``s that each is computed from.
    lineage: Mapping[str, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def analysis(self) -> str:
        """The folder under ``analyses/`` that declares it, if one does."""
        return self.function.__module__.partition(".analyses.")[2].partition(".")[0]

    @property
    def label(self) -> str:
        return self.name.replace("_", " ").capitalize()

    @cached_property
    def positional(self) -> list[str]:
        return [*inspect.getfullargspec(self.function).args, *self.varargs()]

    @cached_property
    def keywords(self) -> list[str]:
        return inspect.getfullargspec(self.function).kwonlyargs

    @property
    def upstream(self) -> list[str]:
        return [name for name in self.positional if name not in SOURCES]

    @property
    def results(self) -> tuple[Schema, ...]:
        return self.tables if self.per == "study" else ()

    @cached_property
    def code_version(self) -> str:
        loaded = modules_like(*self.loads) + ["expectations.validation"] * (
            "validate" in self.keywords
        )
        return code_version(self.function.__module__, "gaze_platform.engine.entries", *loaded)

    def settings(self, settings: "Settings", part: str) -> dict[str, object]:
        """Its keyword arguments but for the resources: a table of ``study.toml``, or one key."""
        named: dict[str, object] = {"settings": settings, "part": part}
        for table in (settings, settings.method, settings.checks, settings.groups):
            named = dict(table) | named
        return {name: named[name] for name in self.keywords if name not in RESOURCES}


def call(function: Callable[..., Output], given: list[object], keywords: dict[str, Any]) -> Output:
    """Run a step, unless its session or model was rejected upstream. Its notes become warnings."""
    for upstream in given:
        if isinstance(upstream, Tables) and upstream.fault:
            return Output(metadata={"fault": upstream.fault})
    with collected_notes() as notes:
        output = function(*given, **keywords)
    told = {"warnings": [*notes, *output.metadata.get("warnings", [])]} if notes else {}
    return replace(output, metadata={**output.metadata, **told})


#: Both are filled as ``gaze_platform.steps`` is imported.
STEPS: dict[str, Step] = {}
SOURCES: dict[str, Source] = {}


def step(**options: Any) -> Callable[[F], F]:
    """Add a function to the graph. The options are the fields of ``Step``."""

    def add(function: F) -> F:
        STEPS[function.__name__] = Step(function, **options)
        return function

    return add


def source(per: Per = "study") -> Callable[[F], F]:
    """Add an input to the graph: a function of the ``OutputStore`` and the session or model."""

    def add(function: F) -> F:
        SOURCES[function.__name__] = Source(function, per)
        return function

    return add


def analysis_results() -> list[str]:
    """The analyses' steps that write to ``results/``."""
    return [name for name, own in STEPS.items() if own.analysis and (own.results or own.files)]


def with_upstream(names: Iterable[str], given: Iterable[str] = ()) -> list[str]:
    """These steps and all that they rest on, each after its upstream, down to the ``given``."""
    order: list[str] = []

    def visit(name: str) -> None:
        if name not in order and name not in given:
            for other in STEPS[name].upstream:
                visit(other)
            order.append(name)

    for name in names:
        visit(name)
    return order
