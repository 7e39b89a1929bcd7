"""From trackers' recordings to sessions, asking for what the files do not say."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from gaze_platform.errors import GazeError, counted, list_first
from gaze_platform.recordings.formats.bids import run_name
from gaze_platform.recordings.formats.export import Export, Recording, Size
from gaze_platform.recordings.importing.request import NewSession, Request
from gaze_platform.recordings.importing.trials import StimulusTable, TrialsFile, placed, screen_of
from gaze_platform.recordings.sanity import check_trials


class Exports:
    """Makes sessions of one export after another, and keeps ``notes`` on what it leaves out."""

    def __init__(self, request: Request, notes: list[str]) -> None:
        self._request, self._notes = request, notes
        self._named: set[str] = set()
        self.source = (
            TrialsFile(request.trials)
            if request.trials
            else StimulusTable(request.stimuli, request.between)
        )

    def sessions(self, export: Export) -> Iterator[NewSession]:
        """A session for each recording that has a trial."""
        for recording in export.recordings:
            several = recording.name and len(export.recordings) > 1
            place = f"{export.path}, recording {recording.name!r}" if several else str(export.path)
            subject = self._subject(export, recording)
            trials = self.source.trials(export, recording, subject)
            if trials.empty:
                self._notes.append(f"Left out {place}: it has no trial.")
                continue
            screen = self._screen(export, recording, trials)
            trials = placed(trials.assign(subject=subject), screen, export)
            trials = trials.round({"start_s": 6, "end_s": 6})
            check_trials(trials, self._request.trials or export.path)
            samples = _in_pixels(export, recording.samples, screen, self._request.origin)
            self._notes += (f"{place}: {note}" for note in _notes(recording, trials))
            stem = run_name(export.path) or re.sub(
                r"(\.\w+)?(\.gz)?$", "", export.path.name, count=1
            )
            name = f"{stem}-{recording.name}" if several else stem
            yield NewSession(
                export.path, export.format, subject, name, trials, samples, recording.screen
            )

    def _subject(self, export: Export, recording: Recording) -> str:
        self._named |= {recording.subject} - {""}
        if self._request.subject and len(self._named) > 1:
            raise GazeError(
                f"{export.path}: --subject would make one person of "
                f"{list_first(sorted(self._named))}. Leave it out, or import each person's files "
                "on their own."
            )
        listed = self.source.subjects if isinstance(self.source, TrialsFile) else []
        only_listed = listed[0] if len(listed) == 1 else ""
        if subject := self._request.subject or recording.subject or only_listed:
            return subject
        raise GazeError(f"{export.path} does not say whose gaze it is. Give --subject ID.")

    def _screen(self, export: Export, recording: Recording, trials: pd.DataFrame) -> Size:
        own = recording.screen_px
        screen = self._request.screen or screen_of(trials, self._request.trials) or own
        if screen is None:
            raise GazeError(
                f"{export.path} does not give the screen's size in pixels. Give --screen "
                "WIDTHxHEIGHT, such as --screen 1920x1080."
            )
        if own and own != screen:
            self._notes.append(
                f"{export.path} has a screen of {own[0]:g}x{own[1]:g}; used the "
                f"{screen[0]:g}x{screen[1]:g} that was given."
            )
        return screen


def _in_pixels(
    export: Export, samples: pd.DataFrame, screen: Size, origin: str | None
) -> pd.DataFrame:
    """The samples as a session has them: in pixels from the screen's top left."""
    x, y = samples.x.to_numpy(), samples.y.to_numpy()
    some_x, some_y = (values[~np.isnan(x)][:: 1 + len(x) // 100_000] for values in (x, y))
    _check_unit(export, np.maximum(np.abs(some_x), np.abs(some_y)))
    negative = np.count_nonzero((some_x < 0) | (some_y < 0)) > len(some_x) / 2
    if origin is None and (export.origin is None or negative):
        cause = "most of its positions are negative" if negative else "it does not say"
        raise GazeError(
            f"{export.path}: where on the screen is (0, 0)? It may not be the top left: {cause}. "
            "Give --origin top-left, bottom-left or center."
        )
    width, height = screen
    if export.position_unit == "fraction":
        x, y = x * width, y * height
    if (origin := origin or export.origin) == "bottom-left":
        y = height - y
    elif origin == "center":
        x, y = x + width / 2, height / 2 - y
    times = {"time_s": "start_s", "end_s": "end_s"} if "end_s" in samples else {"time_s": "time_s"}
    columns = {name: samples[own].to_numpy().round(6) for own, name in times.items()}
    return pd.DataFrame({**columns, "x_px": x.round(4), "y_px": y.round(4)}, copy=False)


def _check_unit(export: Export, reach: np.ndarray) -> None:
    if export.position_unit is None:
        raise GazeError(
            f"{export.path} does not say the unit of its positions. Give --position-unit px, or "
            "--position-unit fraction if they run from 0 to 1 over the screen."
        )
    if len(reach) and (small := np.median(reach) <= 2) != (export.position_unit == "fraction"):
        raise GazeError(
            f"{export.path}: its positions are typically about {np.median(reach):.3g}, so they are "
            f"not in the unit {export.position_unit}. Give --position-unit "
            f"{'fraction' if small else 'px'} if they are that."
        )


def _notes(recording: Recording, trials: pd.DataFrame) -> Iterator[str]:
    time_s = recording.samples.time_s.to_numpy().round(6)
    first = np.searchsorted(time_s, trials.start_s)
    stop = np.searchsorted(time_s, trials.end_s, "right")
    inside = (np.minimum(stop, np.append(first[1:], len(time_s))) - first).sum()
    if outside := len(time_s) - inside:
        yield f"outside the trials, so not scored: {outside:,} of {len(time_s):,} rows of gaze."
    if duplicates := int((np.diff(time_s) == 0).sum()):
        yield f"with a repeated time stamp, so not scored: {counted(duplicates, 'row')}."
    if recording.restarts:
        yield f"its clock begins again, so its {recording.restarts + 1} stretches were joined."
