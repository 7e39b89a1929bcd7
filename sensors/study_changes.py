"""Starts a run when a session, a setting, a stimulus or a model has changed.

It uses no run keys: Dagster drops a key that it has seen, and a file can change back.
"""

from typing import Any

import dagster as dg

from assets.job import JOB, is_behind, prepare
from assets.lab import Lab
from gaze_platform.engine.outputs import OutputStore
from gaze_platform.engine.plan import plan
from gaze_platform.engine.results import reporting_stops, why_stopped
from gaze_platform.engine.runner import ResultsInUse
from gaze_platform.engine.settling import hold_unsettled, inputs_are_quiet
from gaze_platform.engine.study import Busy, open_study
from gaze_platform.errors import GazeError, list_first
from resources.internals import SENSOR
from resources.runs import fail_dead_runs
from resources.study import StudyResource

MAX_TRIES = 3
_GIVING_UP = (
    f" {MAX_TRIES} runs have failed, so the sensor tries again only when an input changes. To try "
    "now, use gaze run. After an upgrade, restart gaze ui."
)


def study_changes(job: Any, study: StudyResource, lab: Lab) -> dg.SensorDefinition:
    @dg.sensor(
        name=SENSOR,
        job=job,
        minimum_interval_seconds=5,
        default_status=dg.DefaultSensorStatus.RUNNING,
        description="Follows the contents of the recordings, settings, stimuli and models.",
    )
    def sensor(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        try:
            with open_study(study.root) as opened:
                return _decide(context, OutputStore(opened), lab)
        except Busy:
            return dg.SkipReason("A run is under way.")
        except (GazeError, OSError) as error:  # which makes the tick red
            raise dg.Failure(f"Scoring has stopped. {error}") from None

    return sensor


def _decide(
    context: dg.SensorEvaluationContext, store: OutputStore, lab: Lab
) -> dg.RunRequest | dg.SkipReason:
    instance, study = context.instance, store.study
    live = fail_dead_runs(instance)
    # A lab's other jobs may run for hours, and need no lock unless they build our assets.
    if any(run.job_name == JOB or run.job_name.startswith("__ASSET_JOB") for run in live):
        return dg.SkipReason("A run is queued or starting.")
    unsettled = hold_unsettled(store)
    lab.collect_checks(instance, store)
    work = plan(store, eager=False)
    waiting = f" Waiting for {list_first(study.waiting)}." if study.waiting else ""
    known = set(instance.get_dynamic_partitions("sessions"))
    if not work and not is_behind(instance, store, lab):
        context.update_cursor("")
        state = ResultsInUse(work.in_use) if work.in_use else "The results are up to date."
        return dg.SkipReason(f"{state}{waiting}")
    # A run now would take a session out of the results, only to put it back a moment later.
    if (known.intersection(unsettled) and known.issuperset(study.sessions)) or not inputs_are_quiet(
        store
    ):
        return dg.SkipReason(f"Files are still being written.{waiting}")

    digest, _, count = (context.cursor or "").partition(" ")
    tries = int(count) if digest == work.digest else 0
    if tries >= MAX_TRIES:
        with reporting_stops(study.root, study.redact, "The sensor"):
            cause = why_stopped(study.results).removesuffix(_GIVING_UP) or "Its last run says why."
            raise GazeError(cause + _GIVING_UP)
    launch = prepare(instance, store, work, lab)
    lab.mark(store, True)
    context.update_cursor(f"{work.digest} {tries + 1}")
    return dg.RunRequest(
        tags=launch.tags, asset_selection=launch.assets, asset_check_keys=launch.checks
    )
