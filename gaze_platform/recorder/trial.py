"""One showing of a question: its dot, its picture and its answer, in the layout's order."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gaze_platform.recorder.agenda import Question
from gaze_platform.recorder.dot import LONGEST_IMPOSED_S, leaving_s, resting_point
from gaze_platform.recorder.pauses import pause
from gaze_platform.recorder.rows import TrialRow
from gaze_platform.recorder.screens import Picture, Target, Trial
from gaze_platform.recorder.stage import POLL_S, TYPED, Press, Stage
from gaze_platform.recorder.stream import Stream
from gaze_platform.recorder.validation import Points, Ruler
from gaze_platform.recordings.info import unusable_error
from gaze_platform.settings import Settings

#: A trial in which no eye is seen is asked again, unless one blink could have covered it.
_LONGEST_BLINK_S = 1.0
#: How long a dot waits for the eyes after its least time on screen.
_DOT_PATIENCE_S = 5.0
#: Gaze at the dot is measured over the latest samples, for this share of that least time.
_DOT_MEASURED = 0.3


class Interrupted(Exception):
    """A trial was cut short. The subject is shown the ``fault``, or else the prompt ``reason``."""

    def __init__(self, reason: str, fault: str = "") -> None:
        self.reason, self.fault = reason, fault


#: Raises ``Interrupted`` if no trial can run now.
Check = Callable[[], None]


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
        gaps, trace = stream.gaps, stream.trace(3 * LONGEST_IMPOSED_S)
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
                pause(self._stage, self._stage.say("paused_answer"))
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
