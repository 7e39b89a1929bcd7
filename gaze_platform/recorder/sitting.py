"""One subject's time at the recorder, from login to goodbye."""

from contextlib import ExitStack, suppress
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from gaze_platform.errors import GazeError, list_first
from gaze_platform.recorder.agenda import Question, still_to_ask
from gaze_platform.recorder.calibration import Calibrator
from gaze_platform.recorder.pauses import needs_help, pause
from gaze_platform.recorder.screens import Login, Message, in_pages
from gaze_platform.recorder.session import Recalibrate, Session
from gaze_platform.recorder.stage import Left, Stage
from gaze_platform.recorder.stream import Stream
from gaze_platform.recorder.subjects import Subject, logged_in
from gaze_platform.recorder.writer import DiskError, Writer, new_session
from gaze_platform.recordings.info import Calibration
from gaze_platform.settings import Settings
from gaze_platform.stimuli.images import open_image

_GO_ON = {"space": "Go on", "escape": "Stop for now"}
_ANSWERING = "Type a short answer, a word or a number, and press Enter. If you are unsure, guess."
_INSTRUCTIONS = {
    "together": "You will see a picture with a question under it. Look at the picture as you "
    f"naturally would to find the answer.\n\n{_ANSWERING}\n\nEsc pauses.",
    "sequential": "Read the question, then press Space to see its picture. Look as you naturally "
    f"would, and press Space once you know the answer.\n\n{_ANSWERING}\n\nEsc pauses.",
}


class Sitting:
    """Leads a subject through the screens. ``stack`` holds their login until the recorder ends."""

    def __init__(
        self,
        root: Path,
        settings: Settings,
        agenda: list[Question],
        stage: Stage,
        stream: Stream,
        stack: ExitStack,
    ) -> None:
        self._root, self._settings, self._agenda = root, settings, agenda
        self._stage, self._stream, self._stack = stage, stream, stack
        self._subject: Subject | None = None
        self._sessions: list[str] = []
        self._consented_at = ""

    def log_in(self, typed: str) -> Subject:
        """Take up a subject's history, and make sure that their next pictures can be read."""
        with ExitStack() as attempt:
            source, checks = self._stream.tracker.source, self._settings.checks
            subject = attempt.enter_context(logged_in(self._root, typed, source, checks))
            for picture in {question.picture for question in self._next_block(subject)}:
                open_image(picture)
            self._stack.enter_context(attempt.pop_all())
        self._subject = subject
        return subject

    def run(self) -> None:
        """Return when the subject has finished or left."""
        with suppress(Left):
            subject = self._subject or self._ask_for_login()
            if self._next_block(subject):
                self._welcome(subject)
            while block := self._next_block(subject):
                with suppress(Recalibrate):
                    self._record(subject, block)
                    self._rest(subject)
            body = "You have answered every question, and your answers are saved."
            self._wait(Message("Thank you", body, {"space": "Close"}))

    def summary(self) -> str:
        """What was done, for the terminal."""
        if self._subject is None:
            return "Nobody logged in, and nothing was recorded."
        saved = f"Saved {list_first(self._sessions)} in {self._root / 'recordings'}."
        return f"{self._standing(self._subject)}. {saved if self._sessions else 'No new session.'}"

    def _done(self, subject: Subject) -> int:
        return sum(question.id in subject.answered for question in self._agenda)

    def _standing(self, subject: Subject) -> str:
        return f"{subject.name} has answered {self._done(subject)} of {len(self._agenda)} questions"

    def _next_block(self, subject: Subject) -> list[Question]:
        recorder = self._settings.recorder
        return still_to_ask(self._agenda, subject, recorder.seed)[: recorder.session_questions]

    def _wait(self, message: Message) -> None:
        self._stage.show(message)
        self._stage.wait_for({"space"})

    def _read(self, message: Message) -> None:
        """Show the study's own words, on as many screens as they need."""
        pages = in_pages(message.body)
        for number, page in enumerate(pages, 1):
            title = message.title + (f" ({number} of {len(pages)})" if len(pages) > 1 else "")
            keys = message.keys if number == len(pages) else {**message.keys, "space": "Read on"}
            self._wait(Message(title, page, keys, message.note))

    def _ask_for_login(self) -> Subject:
        problem = ""
        while True:
            self._stage.show(Login(problem))
            while not (typed := self._stage.wait_for({"enter"}).text.strip()):
                pass
            try:
                return self.log_in(typed)
            except GazeError as error:
                problem = str(error)

    def _welcome(self, subject: Subject) -> None:
        recorder, note = self._settings.recorder, f"{self._standing(subject)}."
        if subject.lookalikes and not subject.answered:
            note += f" If you are {list_first(sorted(subject.lookalikes))}, leave and log in again."
        keys = {"space": "I agree", "escape": "I do not agree"}
        self._read(Message("Before you begin", recorder.consent, keys, note))
        self._consented_at = _wall_clock()
        instructions = recorder.instructions or _INSTRUCTIONS[recorder.layout]
        self._read(Message("Your task", instructions, _GO_ON))

    def _rest(self, subject: Subject) -> None:
        if self._next_block(subject):
            body = "Your answers are saved, and your gaze is not being recorded.\nRest your eyes."
            self._wait(Message("Time for a rest", body, _GO_ON, f"{self._standing(subject)}."))

    def _record(self, subject: Subject, block: list[Question]) -> None:
        stage, stream = self._stage, self._stream
        calibration = Calibrator(stage, stream, self._settings).run()
        with ExitStack() as stack:
            writer = self._open_session(subject, calibration, stack)
            stack.callback(lambda: writer.event(stream.tracker.now_s(), "ended"))
            session = Session(stage, stream, writer, subject, self._settings.recorder.layout)
            for number, question in enumerate(block, self._done(subject) + 1):
                session.ask(question, f"{number} of {len(self._agenda)}")

    def _open_session(self, subject: Subject, calibration: Calibration, stack: ExitStack) -> Writer:
        while True:
            key, info = subject.next_session(), self._info(subject, calibration)
            try:
                with ExitStack() as attempt:
                    attempt.enter_context(self._stage.showing_sign())
                    samples = attempt.enter_context(self._stream.collecting())
                    opening = new_session(self._root, key, info, samples, self._stage.size)
                    writer = attempt.enter_context(opening)
                    stack.enter_context(attempt.pop_all())
            except DiskError as error:
                pause(self._stage, needs_help(str(error)))
            else:
                self._sessions.append(key)
                return writer

    def _info(self, subject: Subject, calibration: Calibration) -> dict[str, Any]:
        tracker, settings = self._stream.tracker, self._settings
        return {
            "format": 1,
            "source": tracker.source,
            "subject": subject.name,
            "consented_at": self._consented_at,
            "started_at": _wall_clock(),
            "started_s": round(tracker.now_s(), 6),
            "recorder": {
                "version": version("gaze-platform"),
                "shuffled_as": subject.shuffled_as,
                **settings.recorder.model_dump(include={"layout", "seed", "consent"}),
            },
            "tracker": tracker.details,
            "screen": settings.screen.model_dump() if settings.screen else None,
            "screen_width_px": self._stage.size[0],
            "screen_height_px": self._stage.size[1],
            "calibration": calibration.model_dump(),
        }


def _wall_clock() -> str:
    return datetime.now().astimezone().isoformat(timespec="milliseconds")
