"""The whole recorder in this process, with a test in the place of the Kivy window."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from gaze_platform.recorder import calibration, launch
from gaze_platform.recorder.screens import Display, name_of
from gaze_platform.recorder.stage import Press
from tests.support import fake_tobii
from tests.support.desktop import until

DISPLAY = Display((1000, 800), (1000, 800))


class ScriptedWindow:
    """Draws only while a test waits in ``sees``. ``summary`` is set when the recorder has ended."""

    def __init__(self, display):
        self.display = display
        self.stage = self.tracker = self.screen = self.running = self.summary = None

    def open(self, stage, tracker, font, monitor):
        stage.display = self.display
        self.tracker, self.stage = tracker, stage
        return self

    def run(self):
        self.stage.closed.wait()

    def _shows(self, name):
        assert not self.running.done(), self.running.result()
        if self.stage and (screen := self.stage.screen) is not self.screen:
            self.screen = screen
            self.stage.drawn(screen, self.tracker.now_s())
            return name_of(screen).startswith(name)
        return False

    def sees(self, name):
        """The next new screen of this name."""
        until(lambda: self._shows(name), name, limit_s=60, pause_s=0.003)
        return self.screen

    def press(self, key, text=""):
        self.stage.pressed(Press(key, text, self.tracker.now_s()))

    def go_on(self, *names):
        for name in names:
            self.sees(name)
            self.press("space")

    def calibrate(self):
        self.go_on("Calibration")
        while "r" not in self.sees("Accuracy").keys:  # a busy machine can miss so brief a dot
            self.press("space")
            self.go_on("Calibration")
        self.press("space")

    def begin(self):
        self.go_on("Before you begin", "Your task")
        self.calibrate()

    def answer(self, name, text="yes"):
        screen = self.sees(name)
        time.sleep(0.025)  # long enough for a sample
        self.press("enter", text)
        return screen


@contextmanager
def sitting(root, subject="p01", device=None, source="tobii", display=DISPLAY):
    """Run the recorder, on a fake Tobii unless told otherwise, and close it at the end."""
    window, device = ScriptedWindow(display), device or fake_tobii.Device()
    device.area_mm = (500.0, 400.0)
    sdk = fake_tobii.module(device)
    with pytest.MonkeyPatch.context() as patch, ThreadPoolExecutor(1) as thread:
        patch.setitem(sys.modules, "tobii_research", sdk)
        patch.setattr(launch, "open_window", window.open)
        # In this process, so that the test can steer the device.
        patch.setattr(launch, "IsolatedTracker", lambda connect: connect())
        patch.setattr("gaze_platform.recorder.stage._GRACE_S", 0.6)
        patch.setattr(calibration, "CALIBRATION_POINTS", [(0.5, 0.5)])
        patch.setattr(calibration, "VALIDATION_POINTS", [(0.5, 0.4)])
        window.running = thread.submit(launch.launch, root, subject, source)
        try:
            yield window
        finally:
            until(lambda: window.stage or window.running.done(), "the window")
            if window.stage:
                window.stage.closed.set()
    window.summary = window.running.result()
