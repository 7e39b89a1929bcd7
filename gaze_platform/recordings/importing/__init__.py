"""Turning trackers' exports and public data sets into a study's sessions."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gaze_platform.errors import GazeError, list_first
from gaze_platform.progress import Track, silent
from gaze_platform.recordings.formats import bids, read_gaze_file
from gaze_platform.recordings.formats.export import Export, Scanpaths
from gaze_platform.recordings.importing.data_sets import DataSets
from gaze_platform.recordings.importing.exports import Exports
from gaze_platform.recordings.importing.request import Request
from gaze_platform.recordings.importing.staging import Imported, staging
from gaze_platform.settings import load_settings
from gaze_platform.stimuli.questions import read_questions

_FOR_EXPORTS = ("subject", "screen", "origin", "stimuli", "trials", "between")


@dataclass(frozen=True)
class Outcome:
    """The sessions, and all that was left out or done besides."""

    sessions: list[Imported]
    notes: list[str]


def import_files(
    root: Path, paths: Sequence[Path], request: Request, track: Track = silent
) -> Outcome:
    """Import all of the files, or none."""
    notes: list[str] = []
    exports, data_sets = Exports(request, notes), None
    asked: set[str] = set()
    paths = _distinct(paths)
    with staging(root) as stage:
        for path in track(paths, "Files", len(paths)):
            content = read_gaze_file(path, request.hints)
            _check_flags(content, request)
            if content.cut_rows:
                notes.append(f"{path}: left out its last row, which is cut off.")
            if isinstance(content, Export):
                sessions = exports.sessions(content)
            else:
                notes += (f"{path}: {note}" for note in content.notes)
                data_sets = data_sets or DataSets(root, request.images, notes)
                sessions = data_sets.sessions(content)
            for session in sessions:
                stage.add(session)
                asked.update(session.trials.question_id)
        notes += exports.source.notes()
        if not stage.sessions:
            raise GazeError("\n".join(["Nothing was imported.", *notes]))
        if data_sets:
            data_sets.complete_study()
        elif unknown := _unknown(root, asked):
            notes.append(
                f"The study lacks question {list_first(unknown)}: add it, or it is not scored."
            )
        stage.commit()
    return Outcome(stage.sessions, notes)


def _unknown(root: Path, asked: set[str]) -> list[str]:
    """Those that the study's questions lack. If these cannot be read yet, a run will say so."""
    try:
        known = read_questions(load_settings(root).stimuli.questions).question_id
    except GazeError:
        return []
    return sorted(asked.difference(known))


def _distinct(paths: Sequence[Path]) -> list[Path]:
    """Each file once. In BIDS, either eye's file stands for both."""
    firsts = (bids.eye_files(path)[0] if bids.run_name(path) else path for path in paths)
    return list({path.resolve(): path for path in firsts}.values())


def _check_flags(content: Export | Scanpaths, request: Request) -> None:
    tracked = isinstance(content, Export)
    for flag in ("images",) if tracked else _FOR_EXPORTS:
        if getattr(request, flag):
            kind = "a recording on a screen" if tracked else "a data set of fixations on images"
            raise GazeError(f"{content.path} is {kind}, so --{flag} does not apply. Leave it out.")
