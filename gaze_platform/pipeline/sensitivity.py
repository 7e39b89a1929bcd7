"""The step that gives the verdict again under the other reasonable choices."""

from functools import partial

from gaze_platform.metrics.sensitivity import sweep
from gaze_platform.metrics.variants import Tallies, tallies
from gaze_platform.pipeline.entries import Built, Entry
from gaze_platform.pipeline.run import Run
from gaze_platform.pipeline.stored import stored_session
from gaze_platform.pipeline.verdict import evidence
from gaze_platform.study.regions import Regions
from gaze_platform.study.settings.method import Method, Screen


def sensitivity(run: Run) -> Built:
    """Filter and quantize each session anew, on the cluster if there is one, and judge."""
    stored = run.stored
    choose = partial(stored.chosen, min_gaze_ms=run.settings.method.min_gaze_ms)
    table = sweep(evidence(run), stored.trials, partial(_tally_all, run), choose, run.track)
    return Built({"sensitivity": table})


def _tally_all(run: Run) -> dict[str, Tallies]:
    stored, settings = run.stored, run.settings
    images = run.ledger.images(stored.trials.question_id.unique())
    jobs = {}
    for key, asked in stored.trials.groupby("session", sort=False).question_id:
        shown = [stored.regions.get(images[q]) if q in images else None for q in asked.tolist()]
        entry = run.ledger.entry("raw_sessions", key)
        jobs[key] = partial(_tally, entry, shown, settings.method, settings.screen)
    done = run.cluster.map(list(jobs.values()))
    return dict(
        zip(jobs, run.track(done, "Reading gaze under other choices", len(jobs)), strict=True)
    )


def _tally(
    entry: Entry, shown: list[Regions | None], method: Method, screen: Screen | None
) -> Tallies:
    return tallies(stored_session(entry), shown, method, screen)
