"""The one job, and turning a plan into a run of it."""

from dataclasses import dataclass
from typing import Any

import dagster as dg

from assets import gaze, models, results
from assets.lab import Lab
from gaze_platform.engine.outputs import OutputStore
from gaze_platform.engine.plan import Plan
from gaze_platform.engine.study import Study
from resources import history
from resources.internals import JOB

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
    #: What the user must be told, if anything.
    notice: str


def is_behind(instance: dg.DagsterInstance, store: OutputStore, lab: Lab) -> bool:
    """Whether Dagster has work although the results are current."""
    known, study = set(instance.get_dynamic_partitions("sessions")), store.study
    if known != study.sessions.keys() or study.lab["definitions"] != lab.digest:
        return True
    # A run that failed or was stopped leaves assets and checks red, until another has finished.
    ended = [dg.DagsterRunStatus.FAILURE, dg.DagsterRunStatus.CANCELED]
    whole = instance.get_latest_materialization_event(dg.AssetKey("provenance"))
    return whole is None or any(
        record.create_timestamp.timestamp() > whole.timestamp
        for job in (JOB, "__ASSET_JOB")
        for record in instance.get_run_records(dg.RunsFilter(job_name=job, statuses=ended), 1)
    )


def prepare(instance: dg.DagsterInstance, store: OutputStore, work: Plan, lab: Lab) -> Launch:
    """Select the sessions with work, and all study-wide assets, which reuse what is current."""
    if withdrawn := history.has_withdrawn(instance, store):
        history.erase(instance)
    only_pages = (
        work and set(work.steps) <= _AFTER_LAB_CHECKS and not is_behind(instance, store, lab)
    )
    batch = _arrange_partitions(instance, store.study, work)
    chosen = [a for a in (*ASSETS, *lab.assets) if batch or a.partitions_def is None]
    if only_pages:
        chosen = [asset for asset in ASSETS if asset.key.path[0] in _AFTER_LAB_CHECKS]
    ends = {"start": batch[0], "end": batch[-1]} if batch else {}
    tags = {f"dagster/asset_partition_range_{end}": key for end, key in ends.items()}
    return Launch(
        tags | ({"history": "erased after a withdrawal"} if withdrawn else {}),
        [key for asset in chosen if asset.is_executable for key in asset.keys],
        [key for asset in chosen for key in asset.check_keys],
        history.ERASED if withdrawn else "",
    )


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
