"""The one job, and turning a plan into a run of it."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import dagster as dg

from assets import describing, external, gaze, models, results
from assets.factory import keys_of
from assets.lab import Lab
from gaze_platform.engine.outputs import OutOfDate, OutputStore
from gaze_platform.engine.plan import PARTITIONED, Plan
from gaze_platform.engine.step import STEPS, with_upstream
from gaze_platform.engine.study import Study
from resources import history

JOB = "score_study"
ASSETS = [
    a
    for a in dg.load_assets_from_modules([gaze, models, results])
    if isinstance(a, dg.AssetsDefinition)
]
#: A lab's checks make these out of date, so a run of these alone must not run its checks again.
_AFTER_LAB_CHECKS = {"quality_report", "data_docs", "provenance"}


def score_study(lab: Lab) -> Any:
    return dg.define_asset_job(
        JOB,
        selection=dg.AssetSelection.assets(*ASSETS, *[a for a in lab.assets if a.keys])
        | dg.AssetSelection.checks(*[key for a in lab.assets for key in a.check_keys]),
        description="Brings a batch of sessions and everything study-wide up to date.",
    )


@dataclass(frozen=True)
class Launch:
    """A run of the job: over a range of sessions, or of study-wide assets alone."""

    tags: dict[str, str]
    assets: list[dg.AssetKey]
    checks: list[dg.AssetCheckKey]


def is_behind(instance: dg.DagsterInstance, store: OutputStore, lab: Lab) -> bool:
    """Whether Dagster has work although the results are current."""
    known = set(instance.get_dynamic_partitions("sessions"))
    study = store.study
    return known != study.sessions.keys() or study.lab["definitions"] != lab.digest


def prepare(instance: dg.DagsterInstance, store: OutputStore, work: Plan, lab: Lab) -> Launch:
    """Select the assets with work, and those of which the UI shows another version."""
    if history.has_withdrawn(instance, store):
        history.erase(instance)
    batch = _arrange_partitions(instance, store.study, work)
    names: set[str] = set()
    for name in with_upstream(STEPS):
        if name in PARTITIONED:
            names.update([name] if batch else [])
        elif name in work.steps or not _is_shown(instance, store, name):
            names.update(keys_of(name))
    with_lab = bool(names - _AFTER_LAB_CHECKS) or store.study.lab["definitions"] != lab.digest
    chosen = [asset for asset in ASSETS if asset.key.path[0] in names | {"provenance"}]
    chosen += [a for a in lab.assets if with_lab and (batch or a.partitions_def is None)]
    ends = {"start": batch[0], "end": batch[-1]} if batch else {}
    return Launch(
        {f"dagster/asset_partition_range_{end}": key for end, key in ends.items()},
        [key for asset in chosen if asset.is_executable for key in asset.keys],
        [key for asset in chosen for key in asset.check_keys],
    )


def _is_shown(instance: dg.DagsterInstance, store: OutputStore, name: str) -> bool:
    step, keys = STEPS[name], keys_of(name)
    if step.checks or len(keys) > 1:
        return all(external.latest_version(instance, key) for key in keys)
    with suppress(OutOfDate):
        return external.latest_version(instance, name) == describing.data_version(
            store, step, store.parts(step.per)
        )
    return False


def _arrange_partitions(instance: dg.DagsterInstance, study: Study, work: Plan) -> list[str]:
    """Make the partitions match the sessions, and give those that need work, side by side.

    A range follows the order in which partitions were added, so scattered ones are deleted and
    added again. Their history survives that.
    """
    known = instance.get_dynamic_partitions("sessions")
    kept = [key for key in known if key in study.sessions]
    new = study.sessions.keys() - set(kept)
    batch = new.union(work.sessions)
    order = kept + [key for key in study.sessions if key in new]
    places = [place for place, key in enumerate(order) if key in batch]
    if places and places[-1] - places[0] >= len(places):
        order = sorted(order, key=batch.__contains__)
        kept = [key for key in kept if key not in batch]
    for key in set(known).difference(kept):
        instance.delete_dynamic_partition("sessions", key)
    instance.add_dynamic_partitions("sessions", order[len(kept) :])
    return [key for key in order if key in batch]
