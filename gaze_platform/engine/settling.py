"""Waiting for files that are still being written."""

import os
from pathlib import Path

from gaze_platform.engine.fingerprints import age_s
from gaze_platform.engine.outputs import OutputStore
from gaze_platform.io.files import stamp
from gaze_platform.recordings.files import SessionFiles, recording_lock

#: Any file must have been left alone this long.
QUIET_S = 1.0
#: One that looks unfinished gets this long to grow. Then it is taken as it is.
PATIENCE_S = 60.0


def hold_unsettled(store: OutputStore) -> list[str]:
    """Make the sessions that may still be growing wait, and name them."""
    study, held = store.study, []
    for key, files in list(study.sessions.items()):
        age = min(age_s(stamp(path)) for path in files.paths)
        if age >= PATIENCE_S or store.is_built("raw_sessions", key):
            continue
        # The recorder's lock is free, so it has ended or crashed: nothing more will come.
        recorded = recording_lock(study.root, key).lock_file
        if not Path(recorded).exists() and (age < QUIET_S or _looks_unfinished(files)):
            study.hold(key, "It is still being written.")
            held.append(key)
    return held


def _looks_unfinished(files: SessionFiles) -> bool:
    from gaze_platform.recordings.sessions import read_session

    try:
        session = read_session(files)
    except Exception:  # the run will say why, unless the cause is a file that stops short
        return any(map(_stops_short, files.paths))
    if session.cut_rows or session.trials.empty:
        return True
    last_trial = session.trials.iloc[-1]
    return bool(session.samples.time_s.iloc[-1] < last_trial.start_s)


def _stops_short(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            start = file.read(4096)
            file.seek(max(file.seek(0, os.SEEK_END) - 2, 0))
            end = file.read()
    except OSError:  # Windows locks a file while it is copied
        return True
    if path.suffix.lower() == ".json":
        return b"}" not in end and not end.isspace()
    return start.count(b"\n") < 2 or not end.rstrip(b"\0").endswith((b"\n", b"\r"))


def inputs_are_quiet(store: OutputStore) -> bool:
    """Whether the settings, stimuli and model files that a plan has looked at are at rest."""
    study = store.study
    sessions = {path for files in study.sessions.values() for path in files.paths}
    stamps = [seen for path, seen in study.digest.stamps.items() if path not in sessions]
    return all(age_s(seen) >= QUIET_S for seen in stamps)
