"""The one job, and turning a plan into a run of it."""

from dataclasses import dataclass

import dagster as dg

from assets import ground, models, results, sessions, stimuli
from gaze_platform.pipeline.plan import Plan
from gaze_platform.pipeline.study import Study

ASSETS = [
    asset
    for asset in dg.load_assets_from_modules([stimuli, sessions, ground, models, results])
    if isinstance(asset, dg.AssetsDefinition)
]
score_study = dg.define_asset_job(
    "score_study",
    selection=ASSETS,
    description="Brings a batch of sessions and everything study-wide up to date.",
)


@dataclass(frozen=True)
class Launch:
    """A run of the job: over a range of sessions, or of the study-wide assets alone."""

    tags: dict[str, str]
    asset_selection: list[dg.AssetKey] | None


def unknown_sessions(instance: dg.DagsterInstance, study: Study) -> set[str]:
    """The sessions that have no partition yet."""
    return study.sessions.keys() - set(instance.get_dynamic_partitions("sessions"))


def prepare(instance: dg.DagsterInstance, study: Study, work: Plan) -> Launch:
    """Make the partitions match the sessions, with those that need work side by side.

    A range follows the order in which partitions were added, so scattered ones are deleted and
    added again. Their history survives that.
    """
    batch = {*work.sessions, *unknown_sessions(instance, study)}
    known = instance.get_dynamic_partitions("sessions")
    kept = [key for key in known if key in study.sessions]
    new = batch.difference(kept)
    order = kept + [key for key in study.sessions if key in new]
    places = [place for place, key in enumerate(order) if key in batch]
    if places and places[-1] - places[0] >= len(places):
        order = sorted(order, key=batch.__contains__)
        kept = [key for key in kept if key not in batch]
    for key in set(known).difference(kept):
        instance.delete_dynamic_partition("sessions", key)
    instance.add_dynamic_partitions("sessions", order[len(kept) :])
    if not batch:
        return Launch({}, [asset.key for asset in ASSETS if asset.partitions_def is None])
    ranged = [key for key in order if key in batch]
    ends = {"start": ranged[0], "end": ranged[-1]}
    return Launch({f"dagster/asset_partition_range_{end}": key for end, key in ends.items()}, None)
