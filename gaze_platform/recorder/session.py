"""The trials of one session.

Only a complete trial is written to the trials file. An interrupted trial is logged in the events
file with its reason, and is shown again, so only the repeat is scored. Practice trials are also
written only to the events file, so no run can score them.
"""

import threading
from collections.abc import Callable

from PIL import Image

from gaze_platform.recorder.agenda import Question
from gaze_platform.recorder.geometry import picture_box
from gaze_platform.recorder.screens import Picture
from gaze_platform.recorder.stage import POLL_S, Left, Stage
from gaze_platform.recorder.stream import Stream
from gaze_platform.recorder.subjects import Subject
from gaze_platform.recorder.trial import Interrupted, Showing
from gaze_platform.recorder.writer import TrialRow, Writer
from gaze_platform.settings import Settings
from gaze_platform.stimuli.images import open_image


class Recalibrate(Exception):
    """The calibration no longer holds, which ends the session."""


class Session:
    """Asks questions under one calibration, and writes them through one writer."""

    def __init__(
        self, stage: Stage, stream: Stream, writer: Writer, subject: Subject, settings: Settings
    ) -> None:
        self._stage, self._stream, self._writer = stage, stream, writer
        self._subject, self._settings = subject, settings
        self._display = stage.display

    def ask(self, question: Question, progress: str) -> None:
        """Return once the question has a whole trial on the disk."""

        def announce() -> None:
            # Saved first, so that even after a crash a repeat is known to be one.
            self._save(self._log("showing", question_id=question.id))
            self._subject.seen.add(question.id)

        self._save(self._writer.trial(self._whole_trial(question, progress, announce)))
        self._subject.answered.add(question.id)

    def practise(self, question: Question, progress: str) -> None:
        """Return once the answer to a practice question is on the disk."""
        row = self._whole_trial(question, progress, lambda: None)
        times = {"start_s": round(row.start_s, 6), "end_s": round(row.end_s, 6)}
        self.note("practice", question_id=question.id, answer=row.answer, **times)
        self._subject.practice_answers[question.id] = row.answer

    def note(self, event: str, **details: object) -> None:
        """Return once the event is on the disk."""
        self._save(self._log(event, **details))

    def _whole_trial(
        self, question: Question, progress: str, announce: Callable[[], None]
    ) -> TrialRow:
        picture, subject, missed_dot = self._scaled(question), self._subject, False
        while True:
            self._pause(self._trouble())
            showing = Showing(self._stage, self._stream, self._settings, self._check, announce)
            try:
                seen_before = question.id in subject.seen
                return showing.run(subject.name, question, picture, progress, seen_before)
            except Left:
                self._log("interrupted", question_id=question.id, reason="closed")
                raise
            except Interrupted as stop:
                # Once may be a subject who looked away. Twice is a calibration that has drifted.
                is_off = stop.reason == "off_dot"
                hold, missed_dot = Interrupted("drifted") if is_off and missed_dot else stop, is_off
                self._log("interrupted", question_id=question.id, reason=hold.reason)
                self._pause(hold)

    def _scaled(self, question: Question) -> Picture:
        """Scaled here and drawn pixel for pixel, so that the logged box is the true one."""
        image = open_image(question.picture)
        box = picture_box(question.picture, image.size, self._display, self._settings)
        return Picture(image.resize((box.width, box.height), Image.Resampling.LANCZOS), box)

    def _trouble(self) -> Interrupted | None:
        if fault := self._stream.trouble():
            return Interrupted("tracker", fault)
        if fault := self._writer.trouble():
            return Interrupted("disk", fault)
        return Interrupted("resized") if self._stage.display != self._display else None

    def _check(self) -> None:
        if trouble := self._trouble():
            raise trouble

    def _log(self, event: str, **details: object) -> threading.Event:
        return self._writer.event(self._stream.tracker.now_s(), event, **details)

    def _save(self, saved: threading.Event) -> None:
        while not saved.wait(POLL_S):
            if fault := self._writer.trouble():
                self._stage.pause(self._stage.needs_help(fault))
                self._stage.clears(self._writer.trouble)

    def _pause(self, hold: Interrupted | None) -> None:
        """Return when trials can go on under the same calibration."""
        stage = self._stage
        while hold:
            is_spent = hold.reason in ("drifted", "resized")
            message = stage.needs_help(hold.fault) if hold.fault else stage.say(hold.reason)
            key = stage.pause(message, can_recalibrate=not is_spent)
            if self._stream.trouble():
                # A tracker that was unplugged may have forgotten its calibration.
                self._stream.restart()
                raise Recalibrate
            if key == "r" or is_spent or stage.display != self._display:
                raise Recalibrate
            stage.clears(self._writer.trouble)
            hold = self._trouble()
