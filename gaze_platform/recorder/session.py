"""The trials of one session.

Only a whole trial reaches the trials file. One that is interrupted goes to the log of events with
its reason and is shown again, so it is neither scored nor in the way of its repeat.
"""

import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from PIL import Image

from gaze_platform.recorder.agenda import Question
from gaze_platform.recorder.pauses import clears, needs_help, pause
from gaze_platform.recorder.rows import TrialRow
from gaze_platform.recorder.screens import Box, Picture, Size, Trial, fit
from gaze_platform.recorder.stage import POLL_S, TYPED, Left, Press, Stage
from gaze_platform.recorder.stream import Stream
from gaze_platform.recorder.subjects import Subject
from gaze_platform.recorder.writer import Writer
from gaze_platform.stimuli.images import open_image

#: The bottom and height of the pictures' place, in shares of the screen's height.
_PICTURE_BAND = {"together": (0.26, 0.71), "sequential": (0.08, 0.88)}
#: A trial in which no eye is seen is asked again, unless one blink could have covered it.
_LONGEST_BLINK_S = 1.0


class _Hold(NamedTuple):
    """Why a trial cannot go on: a word for the log, and a message for the subject."""

    reason: str
    message: str


_AGAIN = "The question will be shown again."
_ASKED = _Hold("paused", f"Take your time. {_AGAIN}")
_COVERED = _Hold("covered", f"Another window came to the front. Click here to go back. {_AGAIN}")
_DROPPED = _Hold("samples_dropped", f"Some gaze did not reach this computer in time. {_AGAIN}")
_NO_EYES = _Hold("no_eyes", f"The tracker did not see your eyes. Sit as you did before. {_AGAIN}")
_RESIZED = _Hold("resized", "The screen's size has changed, so a new calibration is needed.")


class Recalibrate(Exception):
    """The calibration no longer holds, which ends the session."""


class _Interrupted(Exception):
    """The trial is not whole."""

    def __init__(self, hold: _Hold) -> None:
        self.hold = hold


class Session:
    """Asks questions under one calibration, and writes them through one writer."""

    def __init__(
        self, stage: Stage, stream: Stream, writer: Writer, subject: Subject, layout: str
    ) -> None:
        self._stage, self._stream, self._writer = stage, stream, writer
        self._subject, self._layout = subject, layout
        self._size = stage.size
        self._typing_s: float | None = None

    def ask(self, question: Question, progress: str) -> None:
        """Return once the question has a whole trial on the disk."""
        picture = _scaled(open_image(question.picture), self._size, self._layout)
        while True:
            self._pause(self._trouble())
            try:
                row = self._trial(question, picture, progress)
            except Left:
                self._log("interrupted", question, reason="closed")
                raise
            except _Interrupted as stop:
                self._log("interrupted", question, reason=stop.hold.reason)
                self._pause(stop.hold)
            else:
                self._save(self._writer.trial(row))
                self._subject.answered.add(question.id)
                return

    def _trial(self, question: Question, picture: Picture, progress: str) -> TrialRow:
        seen_before, self._typing_s = question.id in self._subject.seen, None
        if self._layout == "together":
            whole = Trial(progress, question.text, picture, answering=True)
            start_s, end = self._view(question, whole)
            asked_s, answer = start_s, end
        else:
            asked_s = self._stage.show(Trial(progress, question.text))
            self._response("space", self._trouble)
            start_s, end = self._view(question, Trial(progress, picture=picture))
            answer = self._answer(question, progress)
        return TrialRow(
            self._subject.name,
            question.id,
            " ".join(answer.text.split()),
            start_s,
            end.time_s,
            *picture.box,
            *self._size,
            asked_s,
            answer.time_s,
            self._typing_s,
            seen_before,
        )

    def _view(self, question: Question, screen: Trial) -> tuple[float, Press]:
        """Show a picture until its key. Returns only if the gaze of that time is complete."""
        stage, stream = self._stage, self._stream
        # Saved first, so that even after a crash a repeat is known to be one.
        self._save(self._log("showing", question))
        self._subject.seen.add(question.id)
        gaps, coverings = stream.gaps, stage.coverings

        def trouble() -> _Hold | None:
            if stage.covered or stage.coverings > coverings:
                return _COVERED
            return self._trouble() or (_DROPPED if stream.gaps > gaps else None)

        start_s = stage.show(screen)
        end = self._response("enter" if screen.answering else "space", trouble)
        # Samples arrive a little after their stamps. The wait is short, so it outlasts the window.
        while stream.latest_s < end.time_s and not stream.trouble():
            time.sleep(POLL_S / 4)
        if stream.latest_s < end.time_s or stream.gaps > gaps:
            raise _Interrupted(trouble() or _DROPPED)
        if stream.eyes_seen_s < start_s < end.time_s - _LONGEST_BLINK_S:
            raise _Interrupted(_NO_EYES)
        return start_s, end

    def _answer(self, question: Question, progress: str) -> Press:
        """The picture's gaze is complete by now, so a pause here does not cost the trial."""
        while True:
            self._stage.show(Trial(progress, question.text, answering=True))
            try:
                return self._response("enter", lambda: None)
            except _Interrupted:
                pause(self._stage, "Take your time. Your answer comes next.")

    def _response(self, key: str, trouble: Callable[[], _Hold | None]) -> Press:
        while not (hold := trouble()):
            if (press := self._stage.poll()) is None:
                continue
            if press.key == "escape":
                raise _Interrupted(_ASKED)
            if press.key == TYPED and self._typing_s is None:
                self._typing_s = press.time_s
            if press.key == key and (key != "enter" or press.text.strip()):
                return press
        raise _Interrupted(hold)

    def _trouble(self) -> _Hold | None:
        if fault := self._stream.trouble():
            return _Hold("tracker", needs_help(fault))
        if fault := self._writer.trouble():
            return _Hold("disk", needs_help(fault))
        return _RESIZED if self._stage.size != self._size else None

    def _log(self, event: str, question: Question, **details: str) -> threading.Event:
        now_s = self._stream.tracker.now_s()
        return self._writer.event(now_s, event, question_id=question.id, **details)

    def _save(self, saved: threading.Event) -> None:
        while not saved.wait(POLL_S):
            if fault := self._writer.trouble():
                pause(self._stage, needs_help(fault))
                clears(self._stage, self._writer.trouble)

    def _pause(self, hold: _Hold | None) -> None:
        """Return when trials can go on under the same calibration."""
        while hold:
            key = pause(self._stage, hold.message, can_recalibrate=True)
            if self._stream.trouble():
                # A tracker that was unplugged may have forgotten its calibration.
                self._stream.restart()
                raise Recalibrate
            if key == "r" or self._stage.size != self._size:
                raise Recalibrate
            clears(self._stage, self._writer.trouble)
            hold = self._trouble()


def _scaled(image: Image.Image, screen: Size, layout: str) -> Picture:
    """Scaled here and drawn pixel for pixel, so that the logged box is the true one."""
    width, height = screen
    bottom, band = (round(share * height) for share in _PICTURE_BAND[layout])
    margin = round(0.04 * width)
    box = fit(image.size, Box(margin, bottom, width - 2 * margin, band))
    return Picture(image.resize((box.width, box.height), Image.Resampling.LANCZOS), box)
