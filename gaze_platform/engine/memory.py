"""Running steps in memory, with no study folder."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from gaze_platform.engine.step import RESOURCES, SOURCES, STEPS, call, with_upstream
from gaze_platform.engine.tables import Parts, Tables
from gaze_platform.progress import silent

if TYPE_CHECKING:
    from gaze_platform.settings import Settings


def run_in_memory(
    wanted: Iterable[str], given: Mapping[str, Any], settings: "Settings", sessions: Iterable[str]
) -> dict[str, Any]:
    """By name, the outputs of the ``wanted`` steps and of their upstream.

    ``given`` stands in for sources, steps and resources. A source with a value per model is a dict,
    and one that is not given is None.
    """
    found = dict.fromkeys(SOURCES) | dict(given)
    parts = {"study": [""], "session": list(sessions), "model": list(settings.models)}
    resources = dict.fromkeys(RESOURCES) | {"progress": silent, "unscored_files": {}}
    resources |= {name: given[name] for name in RESOURCES if name in given}
    for step in map(STEPS.__getitem__, with_upstream(wanted, given)):
        made = {}
        for part in parts[step.per]:
            arguments = [_own(found[name], part, step.per) for name in step.positional]
            keywords = {name: resources[name] for name in step.keywords if name in RESOURCES}
            keywords |= step.settings(settings, part)
            made[part] = Tables.of(call(step.function, arguments, keywords))
        found[step.name] = made[""] if step.per == "study" else Parts(made, step.per, step.tables)
    return found


def _own(value: object, part: str, per: str) -> object:
    if isinstance(value, Parts):
        return value.parts[part] if value.column == per else value
    return value[part] if isinstance(value, dict) and per == "model" else value
