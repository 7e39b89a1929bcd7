"""Starting the recorder: every check that can fail comes before the window opens."""

import string
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from gaze_platform.recorder.agenda import read_agenda
from gaze_platform.recorder.fonts import choose_font
from gaze_platform.recorder.sitting import Sitting
from gaze_platform.recorder.stage import Stage
from gaze_platform.recorder.stream import Stream
from gaze_platform.recorder.trackers import open_tracker
from gaze_platform.recorder.window import open_window
from gaze_platform.settings import load_settings


def launch(root: Path, subject: str | None, source: str) -> str:
    """Run one sitting, and say what it saved."""
    settings = load_settings(root)
    recorder = settings.recorder
    agenda = read_agenda(root, settings.stimuli)
    texts = {
        "the recorder's own messages": string.ascii_letters + string.digits,
        "recorder.consent": recorder.consent,
        "recorder.instructions": recorder.instructions or "",
        **{f"question {question.id}": question.text for question in agenda},
    }
    font = choose_font(texts, recorder.font)
    stage = Stage()
    stream = Stream(open_tracker(source, recorder, stage))
    with ExitStack() as stack:
        stack.enter_context(stream.flowing())
        sitting = Sitting(root, settings, agenda, stage, stream, stack)
        if subject is not None:
            sitting.log_in(subject)
        window = open_window(stage, stream.tracker, font)
        # The window needs the main thread. However it ends, the sitting closes its files first.
        with ThreadPoolExecutor(1, "sitting") as thread:
            running = thread.submit(sitting.run)
            running.add_done_callback(lambda _: stage.closed.set())
            try:
                window.run()
            finally:
                stage.closed.set()
        running.result()
    return sitting.summary()
