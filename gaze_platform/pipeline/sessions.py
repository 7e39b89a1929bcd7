"""The steps of one session. Each makes a job that needs only the study's folder.

A session that cannot be scored has a ``fault`` among its facts, and no tables.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from gaze_platform.gaze.filtering import filter_session
from gaze_platform.gaze.quantize import quantize
from gaze_platform.gaze.signal import signal_figures, step_distances
from gaze_platform.pipeline.entries import Built, Entry
from gaze_platform.pipeline.faults import rejection
from gaze_platform.pipeline.fingerprints import Stamp, refuse_changes
from gaze_platform.pipeline.run import Run
from gaze_platform.pipeline.stored import stored_session
from gaze_platform.recordings.files import SessionFiles
from gaze_platform.recordings.sessions import read_session
from gaze_platform.settings.method import Method, Quantize, Screen
from gaze_platform.stimuli.regions import Regions

Job = Callable[[], Built]


def raw(run: Run, key: str) -> Job:
    """Read the pair of files."""
    files = run.study.sessions[key]
    return partial(_read, files, run.study.digest.stamps_of(files.paths), run.study.root)


def _read(files: SessionFiles, stamps: dict[Path, Stamp], root: Path) -> Built:
    try:
        session = read_session(files)
    except Exception as error:
        return rejection(error, root, questions=[])
    finally:
        refuse_changes(stamps)
    facts = {
        "fault": "",
        "questions": sorted(session.trials.question_id.unique()),
        "of_fixations": session.of_fixations,
        "info": session.info.model_dump(mode="json"),
        "rows": len(session.samples) + session.duplicates,
        "duplicates": session.duplicates,
        "cut_rows": session.cut_rows,
    }
    return Built({"trials": session.trials, "samples": session.samples}, facts)


def _passed_on(facts: dict[str, Any]) -> Job:
    return partial(Built, facts={"fault": facts["fault"]})


def filtered(run: Run, key: str) -> Job:
    """Cut into trials, and sort the samples by their fate."""
    facts = run.ledger.facts("raw_sessions", key)
    if facts["fault"]:
        return _passed_on(facts)
    entry = run.ledger.entry("raw_sessions", key)
    return partial(_filter, entry, run.settings.method, run.settings.screen, run.study.root)


def _filter(entry: Entry, method: Method, screen: Screen | None, root: Path) -> Built:
    session = stored_session(entry)
    try:
        result = filter_session(session, method, screen)
        gaze = not session.of_fixations
        facts = {
            "fault": "",
            "between_trials": len(session.samples) - len(result.samples),
            "steps": step_distances(result) if gaze else [],
            "signal": signal_figures(result) if gaze else {},
        }
    except Exception as error:
        return rejection(error, root)
    tables = {"trials": result.trials, "kept": result.kept}
    return Built(tables | ({"fixations": result.fixations} if len(result.fixations) else {}), facts)


def quantized(run: Run, key: str) -> Job:
    """Give the kept samples' time to regions."""
    facts = run.ledger.facts("filtered_gaze", key)
    if facts["fault"]:
        return _passed_on(facts)
    images, regions = run.ledger.shown(key), regions_by_question(run, key)
    entry = run.ledger.entry("filtered_gaze", key)
    retried = run.ledger.facts("image_regions")["retried_images"]
    setback = ", ".join(sorted(set(images.values()).intersection(retried)))
    return partial(_quantize, entry, regions, run.settings.method.quantize, setback)


def regions_by_question(run: Run, key: str) -> dict[str, Regions | None]:
    """For each known question of a session; None where its image is faulty."""
    return {question: run.stored.regions.get(i) for question, i in run.ledger.shown(key).items()}


def _quantize(
    entry: Entry, regions: dict[str, Regions | None], rule: Quantize, setback: str
) -> Built:
    shown = [regions.get(question) for question in entry.read("trials").question_id.tolist()]
    return Built(
        {"dwell": quantize(entry.read("kept"), shown, rule)}, {"fault": ""}, setback=setback
    )
