"""Starting the recorder: every check that can fail comes before a subject sees a screen."""

import string
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

from gaze_platform.errors import GazeError
from gaze_platform.recorder.agenda import Agenda, read_agenda
from gaze_platform.recorder.fonts import choose_font
from gaze_platform.recorder.geometry import monitor_fault, picture_box
from gaze_platform.recorder.screens import Display
from gaze_platform.recorder.sitting import Sitting
from gaze_platform.recorder.stage import Stage
from gaze_platform.recorder.stream import Stream
from gaze_platform.recorder.trackers import Tracker
from gaze_platform.recorder.trackers.isolated import IsolatedTracker
from gaze_platform.recorder.trackers.stand_ins import MouseTracker, SimulatedTracker
from gaze_platform.recorder.trackers.tobii import TobiiTracker
from gaze_platform.recorder.window import open_window
from gaze_platform.settings import Settings, load_settings
from gaze_platform.settings.recorder import Recorder
from gaze_platform.stimuli.images import image_size

#: How long a picture stays in a study with no questions, unless it says otherwise.
_FREE_VIEWING_S = 3.0


def launch(root: Path, subject: str | None, source: str) -> str:
    """Run one sitting, and say what it saved."""
    settings, agenda, font = prepare(root)
    stage = Stage(settings.recorder.say)
    stream = Stream(open_tracker(source, settings.recorder, stage))
    with ExitStack() as stack:
        stack.enter_context(stream.flowing())
        sitting = Sitting(root, settings, agenda, stage, stream, stack)
        if subject is not None:
            sitting.log_in(subject)
        window = open_window(stage, stream.tracker, font, settings.recorder.monitor)
        if fault := monitor_fault(stage.display, stream.tracker.details, settings):
            raise GazeError(fault)
        _check_picture_sizes(agenda, stage.display, settings)
        # The window needs the main thread. However it ends, the sitting closes its files first.
        # Ctrl-C and kill end it as closing it does, so that what was saved, or not, is still told.
        with ThreadPoolExecutor(1, "sitting") as thread, suppress(KeyboardInterrupt):
            running = thread.submit(sitting.run)
            running.add_done_callback(lambda _: stage.closed.set())
            try:
                window.run()
            finally:
                stage.closed.set()
        running.result()
    return sitting.summary()


def open_tracker(source: str, settings: Recorder, stage: Stage) -> Tracker:
    """The tracker that ``--tracker`` names, ready to start."""
    if source == "tobii":
        return IsolatedTracker(
            partial(TobiiTracker, settings.tobii_address, settings.tobii_licenses)
        )
    return MouseTracker(stage) if source == "mouse" else SimulatedTracker(stage)


def prepare(root: Path) -> tuple[Settings, Agenda, Path]:
    """A study's settings, questions and font: all that can be checked with no window or tracker."""
    settings = load_settings(root)
    if settings.stimuli.free_viewing:
        timed = {"layout": "picture-only", "view_s": settings.recorder.view_s or _FREE_VIEWING_S}
        settings = settings.model_copy(
            update={"recorder": settings.recorder.model_copy(update=timed)}
        )
    recorder, agenda = settings.recorder, read_agenda(root, settings)
    texts = {
        "the recorder's own messages": string.ascii_letters + string.digits,
        "recorder.consent": recorder.consent,
        "recorder.instructions": recorder.instructions or "",
        **{f"recorder.prompts.{key}": text for key, text in recorder.prompts.items()},
        **{
            f"question {question.id}": "".join([question.text, *question.choices])
            for question in (*agenda.questions, *agenda.practice)
        },
    }
    return settings, agenda, choose_font(texts, recorder.font)


def _check_picture_sizes(agenda: Agenda, display: Display, settings: Settings) -> None:
    """Raise unless every picture has room at the study's size."""
    if settings.recorder.picture_size != "fit":
        full_screen = display._replace(window=display.size)
        for path in dict.fromkeys(one.picture for one in (*agenda.practice, *agenda.questions)):
            picture_box(path, image_size(path), full_screen, settings)
