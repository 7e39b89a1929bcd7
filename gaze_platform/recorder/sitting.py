"""One subject's time at the recorder, from login to goodbye."""

from contextlib import ExitStack, suppress
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from gaze_platform.errors import GazeError, list_first
from gaze_platform.recorder.agenda import Agenda, Question, Score, instructions, practice_score
from gaze_platform.recorder.calibration import Calibrator
from gaze_platform.recorder.order import questions_for
from gaze_platform.recorder.screens import Login, Message, in_pages
from gaze_platform.recorder.session import Recalibrate, Session
from gaze_platform.recorder.stage import Left, Stage
from gaze_platform.recorder.stream import Stream
from gaze_platform.recorder.subjects import Subject, logged_in
from gaze_platform.recorder.writer import DiskError, Writer, new_session
from gaze_platform.recordings.info import Calibration
from gaze_platform.settings import Settings
from gaze_platform.stimuli.images import open_image

#: Settings that are left out of ``.session.json``. A path may contain a user's name.
_NOT_PROTOCOL = {"font", "tobii_licenses", "prompts"}


class Sitting:
    """Leads a subject through the screens. ``stack`` holds their login until the recorder ends."""

    def __init__(
        self,
        root: Path,
        settings: Settings,
        agenda: Agenda,
        stage: Stage,
        stream: Stream,
        stack: ExitStack,
    ) -> None:
        self._root, self._settings, self._agenda = root, settings, agenda
        self._stage, self._stream, self._stack = stage, stream, stack
        self._subject: Subject | None = None
        #: The subject's own questions, in their order.
        self._questions: list[Question] = []
        self._sessions: list[str] = []
        self._consented_at = ""

    def log_in(self, typed: str) -> Subject:
        """Load a subject's history, and make sure that their next pictures can be read."""
        with ExitStack() as attempt:
            source, checks = self._stream.tracker.source, self._settings.checks
            subject = attempt.enter_context(logged_in(self._root, typed, source, checks))
            self._questions = questions_for(
                subject, self._agenda.questions, self._settings.recorder
            )
            coming = [*self._to_practise(subject), *self._next_block(subject)]
            for picture in {question.picture for question in coming}:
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
            stage = self._stage
            body = stage.say("screened_out" if self._is_screened_out(subject) else "finished")
            self._wait(Message(stage.say("thanks_title"), body, stage.keys(space="close")))

    def summary(self) -> str:
        """What was done, for the terminal."""
        if (subject := self._subject) is None:
            return "Nobody logged in, and nothing was recorded."
        said = [f"{subject.name} has answered {self._done(subject)} of {self._total} questions."]
        if (score := self._score(subject)).total:
            said.append(f"In practice, {score.correct} of {score.total} answers were right.")
        if self._is_screened_out(subject):
            said.append("That is under recorder.min_practice_score, so no more is asked.")
        saved = f"Saved {list_first(self._sessions)} in {self._root / 'recordings'}."
        return " ".join([*said, saved if self._sessions else "No new session."])

    @property
    def _total(self) -> int:
        return len(self._questions)

    def _done(self, subject: Subject) -> int:
        return sum(question.id in subject.answered for question in self._questions)

    def _standing(self, subject: Subject) -> str:
        done = self._done(subject)
        return self._stage.say("standing", subject=subject.name, done=done, total=self._total)

    def _next_block(self, subject: Subject) -> list[Question]:
        if self._is_screened_out(subject):
            return []
        left = [question for question in self._questions if question.id not in subject.answered]
        return left[: self._settings.recorder.session_questions]

    def _to_practise(self, subject: Subject) -> list[Question]:
        """Practice comes before a subject's first scored picture, and never after it."""
        done = subject.practice_answers
        return [] if subject.seen else [one for one in self._agenda.practice if one.id not in done]

    def _score(self, subject: Subject) -> Score:
        return practice_score(self._agenda.practice, subject.practice_answers)

    def _is_screened_out(self, subject: Subject) -> bool:
        is_due = not subject.seen and not self._to_practise(subject)
        needed = self._settings.recorder.min_practice_score
        return is_due and not self._score(subject).reaches(needed)

    def _wait(self, message: Message) -> None:
        self._stage.show(message)
        self._stage.wait_for({"space"})

    def _read(self, message: Message) -> None:
        """Show the study's own words, on as many screens as they need."""
        pages, say = in_pages(message.body), self._stage.say
        for number, page in enumerate(pages, 1):
            numbered = say("page", title=message.title, number=number, total=len(pages))
            keys = message.keys | ({"space": say("read_on")} if number < len(pages) else {})
            self._wait(Message(numbered if pages[1:] else message.title, page, keys, message.note))

    def _go_on(self, title: str, body: str, note: str = "") -> Message:
        stage = self._stage
        return Message(stage.say(title), body, stage.keys(space="go_on", escape="stop"), note)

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
        stage, recorder, note = self._stage, self._settings.recorder, self._standing(subject)
        if subject.lookalikes and not subject.answered:
            note += " " + stage.say("lookalike", others=list_first(sorted(subject.lookalikes)))
        keys = stage.keys(space="agree", escape="disagree")
        self._read(Message(stage.say("consent_title"), recorder.consent, keys, note))
        self._consented_at = _wall_clock()
        agenda = Agenda(self._questions, self._to_practise(subject))
        self._read(self._go_on("task_title", instructions(recorder, agenda)))

    def _rest(self, subject: Subject) -> None:
        if self._next_block(subject):
            self._wait(self._go_on("rest_title", self._stage.say("rest"), self._standing(subject)))

    def _record(self, subject: Subject, block: list[Question]) -> None:
        stage, stream = self._stage, self._stream
        calibration = Calibrator(stage, stream, self._settings).run()
        with ExitStack() as stack:
            writer = self._open_session(subject, calibration, stack)
            stack.callback(lambda: writer.event(stream.tracker.now_s(), "ended"))
            session = Session(stage, stream, writer, subject, self._settings)
            if self._to_practise(subject) and not self._passes_practice(subject, session):
                return
            for number, question in enumerate(block, self._done(subject) + 1):
                session.ask(question, stage.say("progress", number=number, total=self._total))

    def _passes_practice(self, subject: Subject, session: Session) -> bool:
        say, total, left = self._stage.say, len(self._agenda.practice), self._to_practise(subject)
        for number, question in enumerate(left, total - len(left) + 1):
            session.practise(question, say("practice_progress", number=number, total=total))
        score, passed = self._score(subject), not self._is_screened_out(subject)
        session.note("screening", **score._asdict(), passed=passed)
        if passed:
            result = f"{say('practice_score', **score._asdict())}\n\n" if score.total else ""
            self._wait(self._go_on("practice_title", result + say("practice_over")))
        return passed

    def _open_session(self, subject: Subject, calibration: Calibration, stack: ExitStack) -> Writer:
        while True:
            key, info = subject.next_session(), self._info(subject, calibration)
            try:
                with ExitStack() as attempt:
                    attempt.enter_context(self._stage.showing_sign())
                    samples = attempt.enter_context(self._stream.collecting())
                    opening = new_session(self._root, key, info, samples, self._stage.display.size)
                    writer = attempt.enter_context(opening)
                    stack.enter_context(attempt.pop_all())
            except DiskError as error:
                self._stage.pause(self._stage.needs_help(error))
            else:
                self._sessions.append(key)
                return writer

    def _info(self, subject: Subject, calibration: Calibration) -> dict[str, Any]:
        tracker, settings, display = self._stream.tracker, self._settings, self._stage.display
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
                **settings.recorder.model_dump(exclude=_NOT_PROTOCOL),
            },
            "tracker": tracker.details,
            "screen": settings.screen.model_dump() if settings.screen else None,
            "screen_width_px": display.size[0],
            "screen_height_px": display.size[1],
            "window_height_px": display.window[1],
            "monitor_name": display.name,
            "calibration": calibration.model_dump(),
        }


def _wall_clock() -> str:
    return datetime.now().astimezone().isoformat(timespec="milliseconds")
