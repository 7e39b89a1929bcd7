"""The Dagster definitions. They are the same for every study.

``GAZE_STUDY`` names the study's folder, and ``GAZE_DEFINITIONS`` a lab's own file, if it has one.
"""

import os
from functools import cache
from pathlib import Path
from typing import Any

import dagster as dg

from gaze_platform.errors import GazeError
from gaze_platform.packages import HERE, imports_from

with imports_from(HERE):
    from assets.external import EXTERNAL
    from assets.job import ASSETS, score_study
    from assets.lab import Lab, load_lab
    from expectations.lab import expectation_check
    from resources import io_manager, ui_child
    from resources.compute import ClusterResource, GpuResource
    from resources.internals import Instance
    from resources.runner import RunnerResource
    from resources.study import StudyResource
    from sensors.study_changes import study_changes

__all__ = [
    "ClusterResource",
    "GpuResource",
    "Instance",
    "StudyResource",
    "definitions",
    "expectation_check",
]


def definitions(lab: Lab | None = None, **given: Any) -> dg.Definitions:
    """Ours, joined with a lab's. Its ``gpu`` or ``cluster``, and those ``given``, replace ours."""
    lab = lab or Lab()
    resources = {"study": StudyResource(), "gpu": GpuResource(), "cluster": ClusterResource()}
    chosen: dict[str, Any] = {**resources, **(lab.defs.resources or {}), **given}
    chosen.setdefault("runner", RunnerResource(**{name: chosen[name] for name in resources}))
    chosen[io_manager.KEY] = io_manager.TablesIOManager(study=chosen["study"])
    chosen["lab"] = dg.ResourceDefinition.hardcoded_resource(lab, "The lab's own definitions.")
    job, theirs = score_study(lab), lab.defs
    joined = dg.Definitions(
        assets=[*EXTERNAL, *ASSETS, *(theirs.assets or ())],
        asset_checks=theirs.asset_checks,
        jobs=[job, *(theirs.jobs or ())],
        sensors=[study_changes(job, chosen["study"], lab), *(theirs.sensors or ())],
        schedules=theirs.schedules,
        loggers=theirs.loggers,
        resources=chosen,
        # A process per step would import everything again, and could not share the study's lock.
        executor=dg.in_process_executor,
    )
    if lab.digest:
        try:
            dg.Definitions.validate_loadable(joined)
        except dg.DagsterError as error:
            raise GazeError(f"The lab's definitions cannot join the graph: {error}") from error
    return joined


@cache
def _defs() -> dg.Definitions:
    ui_child.adopt()
    path = os.environ.get("GAZE_DEFINITIONS")
    return definitions(load_lab(Path(path).resolve() if path else None))


def __getattr__(name: str) -> dg.Definitions:
    """``defs`` is made when it is asked for, so that a lab's file can import this module."""
    if name != "defs":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return _defs()


def __dir__() -> list[str]:
    return [*__all__, "defs"]
