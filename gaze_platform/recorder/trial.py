"""One showing of a question: its dot, its picture and its answer, in the layout's order."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gaze_platform.recorder.agenda import Question
from gaze_platform.recorder.geometry import Points, Ruler
from gaze_platform.recorder.screens import Picture, Target, Trial
from gaze_platform.recorder.stage import POLL_S, TYPED, Press, Stage
from gaze_platform.recorder.stream import Stream
from gaze_platform.recorder.writer import TrialRow
from gaze_platform.recordings.info import unusable_error
from gaze_platform.settings import Settings

#: A trial in which no eye is seen is asked again, unless one blink could have covered it.
_LONGEST_BLINK_S = 1.0
#: How long a dot waits for the eyes after its least time on screen.
_DOT_PATIENCE_S = 5.0
#: Gaze at the dot is measured over the latest samples, for this share of that least time.
_DOT_MEASURED = 0.3
#: Scoring starts this long after the picture appears at the latest, even if the eyes stay put.
_LONGEST_IMPOSED_S = 1.0
#: Gaze has left the dot once it stays this far away for this long. Noise is briefer than that.
_FIXATION_DEG, _FIXATION_PX, _AWAY_S = 1.0, 50.0, 0.04

#: Raises ``Interrupted`` if no trial can run now.
Check = Callable[[], None]
#: Each sample's time and its place on the display, which is NaN if the eyes were lost.
Trace = Sequence[tuple[float, float, float]]


class Interrupted(Exception):
    """A trial was cut short. The subject is shown the ``fault``, or else the prompt ``reason``."""

    def __init__(self, reason: str, fault: str = "") -> None:
        self.reason, self.fault = reason, fault


class _Viewing(NamedTuple):
    shown_s: float
    start_s: float
    end: Press
    dot_offset_px: tuple[float | None, float | None]


class Showing:
    """Runs one trial. ``announce`` is called just before the picture appears."""

    def __init__(
        self,
        stage: Stage,
        stream: Stream,
        settings: Settings,
        check: Check,
        announce: Callable[[], None],
    ) -> None:
        self._stage, self._stream, self._recorder = stage, stream, settings.recorder
        self._check, self._announce = check, announce
        self._ruler = Ruler(stage.display.size, settings.screen)
        self._limit = unusable_error(settings.checks, in_degrees=settings.screen is not None)
        self._typing_s: float | None = None

    def run(
        self, subject: str, question: Question, picture: Picture, progress: str, seen_before: bool
    ) -> TrialRow:
        """The whole trial, or ``Interrupted``."""
        layout, is_timed = self._recorder.layout, self._recorder.view_s is not None
        choices = dict(zip(self._recorder.choice_keys, question.choices, strict=False))
        asking = Trial(progress, question.text, answering=True, choices=choices)
        asked_s, answer = None, None
        if layout == "sequential":
            asked_s = self._stage.show(Trial(progress, question.text))
            self._key({"space"}, self._check)
        if layout == "together":
            viewing = self._view(replace(asking, picture=picture, answering=not is_timed))
            asked_s, answer = viewing.shown_s, None if is_timed else viewing.end
        else:
            hint = "end_viewing" if layout == "sequential" else "end_free_viewing"
            words = "" if is_timed else self._stage.say(hint)
            viewing = self._view(Trial(progress, picture=picture, hint=words))
        if answer is None and layout != "picture-only":
            box_shown_s, answer = self._answer(asking)
            asked_s = box_shown_s if asked_s is None else asked_s
        return TrialRow(
            subject,
            question.id,
            " ".join(answer.text.split()) if answer else "",
            viewing.start_s,
            viewing.end.time_s,
            *picture.box,
            *self._ruler.size_px,
            asked_s,
            answer.time_s if answer else None,
            self._typing_s,
            viewing.shown_s,
            *viewing.dot_offset_px,
            seen_before,
        )

    def _view(self, screen: Trial) -> _Viewing:
        """Show the dot, then the picture. Returns only if the gaze of that time is complete."""
        stage, stream = self._stage, self._stream
        coverings = stage.coverings

        def check_in_view() -> None:
            if stage.covered or stage.coverings > coverings:
                raise Interrupted("covered")
            self._check()

        def check() -> None:
            check_in_view()
            if stream.gaps > gaps:
                raise Interrupted("samples_dropped")

        assert screen.picture
        dot = np.array(screen.picture.box.centre(self._ruler.size_px))
        rest = self._rest_on(dot, check_in_view) if self._recorder.dot else None
        self._announce()
        gaps, trace = stream.gaps, stream.trace(3 * _LONGEST_IMPOSED_S)
        shown_s = stage.show(screen)
        end = self._end_of_viewing(screen, shown_s, check)
        # Samples arrive a little after their time stamps. Wait for the last ones, even if the
        # window is closed meanwhile.
        while stream.latest_s < end.time_s and not stream.trouble():
            time.sleep(POLL_S / 4)
        if stream.latest_s < end.time_s or stream.gaps > gaps:
            check()
            raise Interrupted("samples_dropped")
        if stream.eyes_seen_s < shown_s < end.time_s - _LONGEST_BLINK_S:
            raise Interrupted("no_eyes")
        if rest is None:
            return _Viewing(shown_s, shown_s, end, (None, None))
        start_s = leaving_s(trace[:], rest, shown_s, self._ruler)
        if start_s > end.time_s:
            # Keep one sample in the trial: to a run, trials without samples suggest a wrong clock.
            start_s = max([shown_s, *(time_s for time_s, *_ in trace[:] if time_s <= end.time_s)])
        x_px, y_px = ((rest - dot) * self._ruler.size_px).tolist()
        return _Viewing(shown_s, start_s, end, (x_px, y_px))

    def _rest_on(self, dot: Points, check: Check) -> Points:
        """Wait until the eyes rest near the dot, and return where the tracker puts them."""
        stream, least_s = self._stream, self._recorder.target_s / 2
        ready_s = self._stage.show(Target((dot[0], dot[1]), before_picture=True)) + least_s
        trace = stream.trace(least_s + 2 * _DOT_PATIENCE_S)
        while True:
            self._poll(check)
            if (now_s := stream.latest_s) < ready_s:
                continue
            rest = resting_point(trace[:], now_s - _DOT_MEASURED * least_s, now_s, self._ruler)
            if rest is not None and self._ruler(rest, dot) <= self._limit:
                return rest
            if now_s > ready_s + _DOT_PATIENCE_S:
                raise Interrupted("off_dot")

    def _end_of_viewing(self, screen: Trial, shown_s: float, check: Check) -> Press:
        if screen.answering:
            return self._response(screen, check)
        if self._recorder.view_s is None:
            return self._key({"space"}, check)
        while (left_s := shown_s + self._recorder.view_s - self._stream.tracker.now_s()) > 0:
            self._poll(check, left_s)
        return Press("", "", self._stage.show(Trial(screen.progress)))

    def _answer(self, screen: Trial) -> tuple[float, Press]:
        """The picture's gaze is complete by now, so a pause here does not cost the trial."""
        shown_s = self._stage.show(screen)
        while True:
            try:
                return shown_s, self._response(screen, lambda: None)
            except Interrupted:
                self._stage.pause(self._stage.say("paused_answer"))
                self._stage.show(screen := replace(screen))

    def _response(self, screen: Trial, check: Check) -> Press:
        """The key that gives the answer, with the answer as its text."""
        while True:
            press = self._key(set(screen.choices) or {TYPED, "enter"}, check)
            if press.key != "enter" and self._typing_s is None:
                self._typing_s = press.time_s
            if screen.choices:
                return press._replace(text=screen.choices[press.key])
            if press.key == "enter" and press.text.strip():
                return press

    def _key(self, keys: set[str], check: Check) -> Press:
        while not (press := self._poll(check)) or press.key not in keys:
            pass
        return press

    def _poll(self, check: Check, limit_s: float = math.inf) -> Press | None:
        check()
        if (press := self._stage.poll(min(limit_s, POLL_S))) and press.key == "escape":
            raise Interrupted("paused")
        return press


def _seen(trace: Trace, start_s: float, end_s: float) -> tuple[Points, Points, int]:
    """The times and places of the samples that saw an eye, and the count of all."""
    rows = np.array(trace, float).reshape(-1, 3)
    rows = rows[(start_s <= rows[:, 0]) & (rows[:, 0] <= end_s)]
    seen = np.isfinite(rows[:, 1])
    return rows[seen, 0], rows[seen, 1:], len(rows)


def _radius(ruler: Ruler) -> float:
    return _FIXATION_DEG if ruler.screen else _FIXATION_PX


def resting_point(trace: Trace, start_s: float, end_s: float, ruler: Ruler) -> Points | None:
    """The median gaze between two times. None if the eyes were mostly lost, or were moving."""
    _, points, count = _seen(trace, start_s, end_s)
    if len(points) < max(2, count / 2):
        return None
    earlier, later = (np.median(half, axis=0) for half in np.array_split(points, 2))
    return np.median(points, axis=0) if ruler(earlier, later) <= _radius(ruler) / 2 else None


def leaving_s(trace: Trace, rest: Points, shown_s: float, ruler: Ruler) -> float:
    """When the eyes left the dot's place, after the picture appeared at ``shown_s``."""
    latest_s = shown_s + _LONGEST_IMPOSED_S
    time_s, points, _ = _seen(trace, shown_s, latest_s)
    away = ruler(points, rest) > _radius(ruler)
    near_s = np.append(time_s[~away], np.inf)
    next_near_s = near_s[near_s.searchsorted(time_s)]
    gone_s = time_s[next_near_s - time_s > _AWAY_S]
    return float(gone_s[0]) if len(gone_s) else latest_s
