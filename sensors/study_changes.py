"""Starts a run when a session, a setting, a stimulus or a model has changed.

It uses no run keys: Dagster drops a key that it has seen, and a file can change back.
"""

import dagster as dg

from assets.job import prepare, score_study, unknown_sessions
from gaze_platform.errors import GazeError, list_first
from gaze_platform.pipeline.ledger import Ledger
from gaze_platform.pipeline.plan import plan
from gaze_platform.pipeline.settling import hold_unsettled, inputs_are_quiet
from gaze_platform.pipeline.study import Busy, opened
from resources.runs import fail_dead_runs
from resources.study import study_root

MAX_TRIES = 3


@dg.sensor(
    job=score_study,
    minimum_interval_seconds=2,
    default_status=dg.DefaultSensorStatus.RUNNING,
    description="Follows the recordings, study.toml, exclusions, stimuli and models by content.",
)
def study_changes(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
    try:
        with opened(study_root()) as study:
            return _decide(context, Ledger(study))
    except Busy:
        return dg.SkipReason("A run is under way.")
    except (GazeError, OSError) as error:
        context.log.error(str(error))
        return dg.SkipReason(f"The results are not being updated. {error}")


def _decide(context: dg.SensorEvaluationContext, ledger: Ledger) -> dg.RunRequest | dg.SkipReason:
    instance, study = context.instance, ledger.study
    if fail_dead_runs(instance):
        return dg.SkipReason("A run is queued or starting.")
    unsettled = hold_unsettled(ledger)
    work = plan(ledger, eager=False)
    waiting = f" Waiting for {list_first(study.waiting)}." if study.waiting else ""
    if not work and not unknown_sessions(instance, study):
        context.update_cursor("")
        return dg.SkipReason(f"The results are up to date.{waiting}")
    # A run now would take a session out of the results, only to put it back a moment later.
    rewritten = any(instance.has_dynamic_partition("sessions", key) for key in unsettled)
    if (rewritten and not unknown_sessions(instance, study)) or not inputs_are_quiet(ledger):
        return dg.SkipReason(f"Files are still being written.{waiting}")

    digest, _, count = (context.cursor or "").partition(" ")
    tries = int(count) if digest == work.digest else 0
    if tries >= MAX_TRIES:
        return dg.SkipReason(
            f"{MAX_TRIES} runs have failed to bring the results up to date; the last one says why. "
            "The sensor tries again when an input changes. To try now, use gaze run. After an "
            "upgrade, restart gaze ui."
        )
    launch = prepare(instance, study, work)
    context.update_cursor(f"{work.digest} {tries + 1}")
    return dg.RunRequest(tags=launch.tags, asset_selection=launch.asset_selection)
