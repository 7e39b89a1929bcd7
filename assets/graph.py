"""Which asset stands for which step, and the edges between the assets."""

from collections.abc import Mapping
from functools import cache

from assets.external import SHOWN
from gaze_platform.engine.plan import PARTITIONED
from gaze_platform.engine.step import SOURCES, Step, with_upstream
from gaze_platform.steps import STEPS

#: MCAN has assets of its own, beside those of all other models.
_PAIRS = {
    "attention": ["mcan_attention", "other_attention"],
    "model_files": ["checkpoints", "model_files"],
}


def keys_of(name: str, mcan: bool | None = None) -> list[str]:
    """The assets that stand for a step or a source; for one kind of model, if ``mcan`` says so."""
    if pair := _PAIRS.get(name):
        return pair if mcan is None else [pair[not mcan]]
    if name in SOURCES:
        return [name] if name in SHOWN else []
    return STEPS[name].upstream[:1] if STEPS[name].checks else [STEPS[name].asset or name]


def helpers_of(name: str) -> list[Step]:
    """The steps that name this one as their asset, in the order in which it builds them."""
    own = [other for other, step in STEPS.items() if step.asset == name]
    return [STEPS[other] for other in with_upstream([*STEPS[name].upstream, *own]) if other in own]


def checks_of(name: str) -> list[Step]:
    return [step for step in STEPS.values() if step.checks and step.upstream[0] == name]


@cache
def reads(key: str) -> set[str]:
    """All the assets that one reads."""
    mcan = key == "mcan_attention" if key in _PAIRS["attention"] else None
    if (name := key if mcan is None else "attention") not in STEPS:
        return set()
    steps = (STEPS[name], *helpers_of(name), *checks_of(name))
    return {dep for step in steps for n in step.positional for dep in keys_of(n, mcan)} - {key}


def deps(key: str, lineage: Mapping[str, str]) -> list[str]:
    """Those that its main columns come from, and those that it reaches through no other.

    Leaving out the rest makes the graph read as a chain.
    """
    main = {column.partition(".")[0] for columns in lineage.values() for column in columns.split()}
    direct = {dep for dep in reads(key) if not any(_leads_to(dep, via) for via in reads(key))}
    return sorted(direct | main & reads(key))


@cache
def _leads_to(first: str, key: str) -> bool:
    # A run may have no partitions. The order of its other assets must hold without them.
    if key in PARTITIONED and first not in (*PARTITIONED, *SHOWN):
        return False
    return first in reads(key) or any(_leads_to(first, dep) for dep in reads(key))
