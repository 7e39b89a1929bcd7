"""Turning trackers' exports and public data sets into a study's sessions."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from gaze_platform.errors import GazeError, list_first
from gaze_platform.io.notes import collected_notes, note
from gaze_platform.progress import Track, silent
from gaze_platform.recordings.files import natural_order
from gaze_platform.recordings.formats import bids, read_gaze_file
from gaze_platform.recordings.formats.export import BadRecording, Export, Scanpaths, left_out_if_bad
from gaze_platform.recordings.importing import plausibility
from gaze_platform.recordings.importing.data_sets import DataSets
from gaze_platform.recordings.importing.exports import Exports, Request
from gaze_platform.recordings.importing.staging import Draft, Imported, NewSession, Stage, staging
from gaze_platform.settings import load_settings
from gaze_platform.settings.stimuli import Stimuli
from gaze_platform.stimuli.questions import study_questions

_FOR_EXPORTS = ("subject", "screen", "stimuli", "trials", "between")
#: A file with fewer trials is checked only together with the others: one trial can go wrong.
_CHECKED_ALONE = 3


@dataclass(frozen=True)
class Outcome:
    """The imported sessions, and notes for the user on what was left out or changed."""

    sessions: list[Imported]
    notes: list[str]


def import_files(
    root: Path, paths: Sequence[Path], request: Request, track: Track = silent
) -> Outcome:
    """Import all of the files and folders, or none. A bad recording is only left out."""
    with collected_notes() as notes:
        if sessions := _import(root, _distinct(paths), request, track):
            return Outcome(sessions, notes)
    raise GazeError("\n".join(["Nothing was imported.", *notes]))


def _import(root: Path, paths: Sequence[Path], request: Request, track: Track) -> list[Imported]:
    faults: list[str] = []
    settings = None
    with suppress(GazeError):  # a run reports settings that cannot be read
        settings = load_settings(root)
    exports, data_sets = Exports(request, settings), None
    asked: set[str] = set()
    read: dict[str | Path, Path] = {}
    with staging(root, request.replace) as stage:
        for path in track(paths, "Files", len(paths)):
            content = None
            with left_out_if_bad(faults):
                content = (request.reader or partial(read_gaze_file, hints=request.hints))(path)
            if content is None:
                continue
            _check_flags(content, request)
            # A BIDS file is only one part of its recording, and holds no subject.
            whole = "" if bids.run_name(path) else stage.digest(path)
            if (first := read.setdefault(whole or path, path)) != path:
                note(f"Left out {path}: it is a copy of {first}.")
                continue
            if content.cut_rows:
                note(f"{path}: left out its last row, which is cut off.")
            if isinstance(content, Export):
                sessions = exports.sessions(content)
            else:
                for text in content.notes:
                    note(f"{path}: {text}")
                if content.fixations.empty:
                    raise GazeError(f"{path} has no fixations. Fetch it again.")
                data_sets = data_sets or DataSets(root, request, stage)
                sessions = data_sets.sessions(content)
            for draft in _usable(sessions, stage, faults):
                stage.add(draft)
                asked.update(draft.session.trials.question_id)
        if faults and not stage.sessions:
            raise GazeError(faults[0])
        exports.source.note_left_out()
        if not stage.sessions:
            return []
        plausibility.check(pd.concat(s.trials for s in stage.sessions), list_first(paths, 3))
        stage.commit()
    if data_sets:
        data_sets.complete_study()
    elif settings and (unknown := _unknown(settings.stimuli, asked)):
        what = "picture" if settings.stimuli.free_viewing else "question"
        note(f"The study lacks {what} {list_first(unknown)}: add it, or it is not scored.")
    return stage.sessions


def _usable(sessions: Iterable[NewSession], stage: Stage, faults: list[str]) -> list[Draft]:
    """One file's sessions. If they are implausible together, only those that are not alone."""
    drafts, kept = [], []
    for session in sessions:
        with left_out_if_bad(faults):
            drafts.append(stage.draft(session))
    if sum(len(draft.measured) for draft in drafts) < _CHECKED_ALONE:
        return drafts
    with suppress(BadRecording):
        plausibility.check(pd.concat(draft.measured for draft in drafts), "")
        return drafts
    for draft in drafts:
        with left_out_if_bad(faults):
            whose = f"{draft.session.origin}, subject {draft.session.subject}"
            plausibility.check(draft.measured, whose)
            kept.append(draft)
    return kept


def _unknown(stimuli: Stimuli, asked: set[str]) -> list[str]:
    with suppress(GazeError):
        return sorted(asked.difference(study_questions(stimuli, annotated=False).question_id))
    return []


def _distinct(paths: Sequence[Path]) -> list[Path]:
    """Each file once, with block2 before block10. In BIDS, any eye's file stands for its run."""
    firsts = (bids.eye_files(path)[0] if bids.run_name(path) else path for path in paths)
    once = {path.resolve(): path for path in firsts}.values()
    return sorted(once, key=lambda path: natural_order(path.as_posix()))


def _check_flags(content: Export | Scanpaths, request: Request) -> None:
    tracked = isinstance(content, Export)
    names = ("images", "first") if tracked else _FOR_EXPORTS
    given = [name for name in names if getattr(request, name)]
    if flags := given + ["origin"] * bool(request.hints.origin and not tracked):
        kind = "a recording on a screen" if tracked else "a data set of fixations on images"
        raise GazeError(f"{content.path} is {kind}, so --{flags[0]} does not apply. Leave it out.")
