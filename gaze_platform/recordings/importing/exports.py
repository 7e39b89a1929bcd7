"""From trackers' recordings to sessions, asking for what the files do not say."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from gaze_platform.errors import GazeError, counted, list_first
from gaze_platform.io.image_files import ImageFiles
from gaze_platform.io.notes import note
from gaze_platform.recordings.formats.bids import run_name
from gaze_platform.recordings.formats.clock import Floats
from gaze_platform.recordings.formats.export import (
    Export,
    Hints,
    Recording,
    Scanpaths,
    Size,
    in_force,
)
from gaze_platform.recordings.importing.staging import NewSession
from gaze_platform.recordings.importing.trials import StimulusTable, TrialsFile, placed, screen_of
from gaze_platform.recordings.info import Calibration, unusable_calibration
from gaze_platform.recordings.names import subject_key
from gaze_platform.recordings.sanity import check_trials
from gaze_platform.schemas.input_tables import TRIALS
from gaze_platform.settings import Settings
from gaze_platform.settings.checks import Checks

_ACCURACY = ("accuracy_deg", "accuracy_px")
#: The least and the most pixels on a side of a real screen.
_SIDES_PX = (100, 20_000)
#: Two rows with one stamp may be one person's two eyes if they are closer together than this.
_APART_PX = 150
#: PsychoPy's units, which are measured from the centre.
_CENTRED = ("height", "norm")
_CHOICES = (
    "--position-unit fraction if they run from 0 to 1 over the screen, or height or norm if they "
    "are in those units of PsychoPy"
)
_CONVERT = "Convert degrees or centimetres to pixels first."


@dataclass(frozen=True)
class Request:
    """The flags of ``gaze import``."""

    hints: Hints = field(default_factory=Hints)
    subject: str | None = None
    screen: Size | None = None
    stimuli: Path | None = None
    trials: Path | None = None
    between: tuple[str, str] | None = None
    images: Path | None = None
    first: int | None = None
    replace: bool = False
    #: Reads each of the paths, in place of recognising its format.
    reader: Callable[[Path], Scanpaths] | None = None


class Exports:
    """Makes sessions of one export after another, and notes what it leaves out."""

    def __init__(self, request: Request, settings: Settings | None) -> None:
        self._request = request
        self._checks = settings.checks if settings else Checks()
        viewed = settings.stimuli.images if settings and settings.stimuli.free_viewing else None
        pictures = ImageFiles(viewed) if viewed else None
        self._named: dict[str, str] = {}
        self.source = (
            TrialsFile(request.trials)
            if request.trials
            else StimulusTable(request.stimuli, request.between, pictures)
        )

    def sessions(self, export: Export) -> Iterator[NewSession]:
        """A session for each recording that has a trial."""
        for part, recording in enumerate(export.recordings):
            several = recording.name and len(export.recordings) > 1
            place = f"{export.path}, recording {recording.name!r}" if several else str(export.path)
            subject = self._subject(export, recording)
            trials = self.source.trials(export, recording, subject)
            if trials.empty:
                note(f"Left out {place}: it has no trial.")
                continue
            screens = self._screens(export, recording, trials)
            trials = placed(trials.assign(subject=subject), screens, export, self._request.trials)
            trials = trials.round({"start_s": 6, "end_s": 6})
            check_trials(trials, self._request.trials or export.path)
            samples = _in_pixels(export, recording.samples, screens[0], self._request.hints)
            _refuse_two_streams(samples, place)
            _note_unscored(place, recording, trials)
            trials, calibration = _validated(self._unnamed(trials, export, recording), recording)
            if unusable := self._unusable(trials, calibration):
                note(f"{place}: a run will leave out the trials for which {unusable}.")
            # BIDS names a file by the subject's pseudonym, the task and the run.
            name = "" if self._request.subject else run_name(export.path) or ""
            metadata = (name, recording.screen, calibration, unusable)
            yield NewSession(export.path, export.format, subject, part, trials, samples, *metadata)

    def _subject(self, export: Export, recording: Recording) -> str:
        if recording.subject:
            self._named.setdefault(subject_key(recording.subject), recording.subject)
        if self._request.subject and len(self._named) > 1:
            raise GazeError(
                f"{export.path}: --subject would make one person of "
                f"{list_first(sorted(self._named.values()))}. Leave it out, or import each "
                "person's files on their own."
            )
        listed = self.source.subjects if isinstance(self.source, TrialsFile) else []
        only_listed = listed[0] if len(listed) == 1 else ""
        if subject := self._request.subject or recording.subject or only_listed:
            return subject
        raise GazeError(f"{export.path} does not say whose gaze it is. Give --subject ID.")

    def _screens(self, export: Export, recording: Recording, trials: pd.DataFrame) -> list[Size]:
        """Each trial's screen. Whatever gives its size has to agree."""
        given = {"--screen": self._request.screen}
        given[str(self._request.trials)] = screen_of(trials, self._request.trials)
        screens = []
        for end_s in trials.end_s:
            sources = {"the file": in_force(recording.screens, end_s), **given}
            sizes = {source: size for source, size in sources.items() if size}
            stated = list_first(f"{w:g}x{h:g} by {source}" for source, (w, h) in sizes.items())
            if not sizes:
                raise GazeError(
                    f"{export.path} does not give the screen's size in pixels. Give --screen "
                    "WIDTHxHEIGHT, such as --screen 1920x1080."
                )
            if len(set(sizes.values())) > 1:
                raise GazeError(
                    f"{export.path}: the screen is {stated}. Leave out the size that you gave; or, "
                    "if the file is wrong, correct it there."
                )
            screens.append(size := next(iter(sizes.values())))
            if min(size) < _SIDES_PX[0] or max(size) > _SIDES_PX[1]:
                raise GazeError(
                    f"{export.path}: the screen is {stated}, which no lab has. Give it in pixels."
                )
        return screens

    def _unusable(self, trials: pd.DataFrame, calibration: dict[str, float]) -> str:
        own = {
            name: pd.to_numeric(trials[name], "coerce").max() for name in trials.filter(_ACCURACY)
        }
        worst = calibration | {name: error for name, error in own.items() if pd.notna(error)}
        return unusable_calibration(Calibration.model_validate(worst), self._checks)

    def _unnamed(self, trials: pd.DataFrame, export: Export, recording: Recording) -> pd.DataFrame:
        """Drop the user's own columns that would reveal the name behind the pseudonym."""
        names = {export.path.name.partition(".")[0], recording.subject} - {trials.subject.iloc[0]}
        names = {name.casefold() for name in names if any(map(str.isalpha, name))}
        telling = [
            column
            for column in trials.columns.difference(TRIALS.names)
            if any(name in str(cell).casefold() for cell in trials[column] for name in names)
        ]
        if telling:
            note(
                f"Left out the column {list_first(telling)} of {self._request.trials}: it holds "
                f"the name of {export.path} or of its subject."
            )
        return trials.drop(columns=telling)


def _validated(trials: pd.DataFrame, recording: Recording) -> tuple[pd.DataFrame, dict[str, float]]:
    """The validation that was in force for the trials.

    Where there were several, each trial gets its own accuracy and the session the best validation,
    so that a bad one costs only its own trials. If some trials had none, the session has none.
    """
    middles_s = (trials.start_s + trials.end_s) / 2
    each = [in_force(recording.validations, time_s) or {} for time_s in middles_s]
    if all(figures == each[0] for figures in each):
        return trials, each[0]
    own = pd.DataFrame(each, trials.index).filter(_ACCURACY)
    best = min(each, key=lambda found: [found.get(name, 0) for name in _ACCURACY])
    return trials.assign(**{name: own[name] for name in own if name not in trials}), best


def _refuse_two_streams(samples: pd.DataFrame, place: str) -> None:
    """Refuse two people's gaze under the same stamps: a run would keep one row of each stamp."""
    steps = samples.iloc[:100_000].diff()
    again = steps[steps.iloc[:, 0] == 0]
    apart = np.hypot(again.x_px, again.y_px) > _APART_PX
    if apart.sum() > max(10, len(steps) / 4):
        raise GazeError(
            f"{place}: many rows share a time stamp and lie far apart, so they are not one "
            "person's gaze. Name the column that tells them apart with --column subject=NAME, or "
            "split the file."
        )


def _note_unscored(place: str, recording: Recording, trials: pd.DataFrame) -> None:
    time_s = recording.samples.time_s.to_numpy().round(6)
    first = np.searchsorted(time_s, trials.start_s)
    stop = np.searchsorted(time_s, trials.end_s, "right")
    inside = (np.minimum(stop, np.append(first[1:], len(time_s))) - first).sum()
    if outside := len(time_s) - inside:
        rows = f"{outside:,} of {len(time_s):,} rows of gaze"
        note(f"{place}: outside the trials, so not scored: {rows}.")
    if duplicates := int((np.diff(time_s) == 0).sum()):
        note(f"{place}: with a repeated time stamp, so not scored: {counted(duplicates, 'row')}.")
    if count := recording.restarts:
        note(f"{place}: its clock begins again, so its {count + 1} stretches were joined.")


def _in_pixels(export: Export, samples: pd.DataFrame, screen: Size, hints: Hints) -> pd.DataFrame:
    """The samples as a session has them: in pixels from the screen's top left."""
    x, y = samples.x.to_numpy(), samples.y.to_numpy()
    some_x, some_y = (values[~np.isnan(x)][:: 1 + len(x) // 100_000] for values in (x, y))
    unit = _unit(export, np.maximum(np.abs(some_x), np.abs(some_y)), hints)
    origin = hints.origin or ("center" if unit in _CENTRED else _origin(export, some_x, some_y))
    width, height = screen
    scales = {"fraction": screen, "height": (height, height), "norm": (width / 2, height / 2)}
    if unit in scales:
        x, y = x * scales[unit][0], y * scales[unit][1]
    if origin == "bottom-left":
        y = height - y
    elif origin.startswith("center"):
        x, y = x + width / 2, height / 2 + (-y if origin == "center" else y)
    times = {"time_s": "start_s", "end_s": "end_s"} if "end_s" in samples else {"time_s": "time_s"}
    columns = {name: samples[own].to_numpy().round(6) for own, name in times.items()}
    return pd.DataFrame({**columns, "x_px": x.round(4), "y_px": y.round(4)}, copy=False)


def _unit(export: Export, reach: Floats, hints: Hints) -> str:
    """The export's unit, checked against ``reach``: how far each position is from the origin."""
    unit = export.position_unit
    if export.format == "psychopy" and unit in (None, "fraction"):
        raise GazeError(
            f"{export.path} is in the unit of PsychoPy's window, which it does not name. Give "
            f"--position-unit height, norm or px. {_CONVERT}"
        )
    if unit is None:
        raise GazeError(
            f"{export.path} does not say the unit of its positions. Give --position-unit px, or "
            f"{_CHOICES}."
        )
    if not len(reach):
        return unit
    typical = np.median(reach)
    in_a_corner = hints.position_unit is None and len(reach) >= 20 and reach.max() < 60
    if (typical <= 2 or in_a_corner) if unit == "px" else typical > 2:
        raise GazeError(
            f"{export.path}: its positions are typically about {typical:.3g}, so they are not in "
            f"the unit {unit}. Give "
            f"{_CHOICES if typical <= 2 else '--position-unit px if they are that'}. {_CONVERT}"
        )
    return unit


def _origin(export: Export, x: Floats, y: Floats) -> str:
    """The export's origin. If many positions are negative, the user is asked for it instead."""
    negative = np.count_nonzero((x < 0) | (y < 0)) / max(len(x), 1)
    doubted = export.origin == "top-left" and negative > (0.15 if export.origin_assumed else 0.5)
    if export.origin is None or doubted:
        cause = f"{negative:.0%} of its positions are negative" if doubted else "it does not say"
        raise GazeError(
            f"{export.path}: where on the screen is (0, 0)? It may not be the top left: {cause}. "
            "Give --origin top-left, bottom-left or center."
        )
    return export.origin
