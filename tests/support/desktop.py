"""A virtual X desktop, or Windows' own, and the real recorder on it under keyboard and mouse."""

import os
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

from PIL import ImageGrab

from tests.support import REPOSITORY, program


def until(condition, what, limit_s=180, pause_s=0.03):
    """The condition's first true value. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + limit_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(pause_s)
    return value


@contextmanager
def running(command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def desktop(width=1280, height=720, window_manager=True):
    """Start Xvfb on a free display, and give that display's name. Windows has its own desktop."""
    if sys.platform == "win32":
        yield ""
        return
    quiet = {"stderr": subprocess.DEVNULL, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    server = [program("Xvfb"), "-displayfd", "1", "-nolisten", "tcp", "-noreset"]
    with ExitStack() as stack:
        xvfb = stack.enter_context(
            running([*server, "-screen", "0", f"{width}x{height}x24"], **quiet)
        )
        display = f":{xvfb.stdout.readline().strip()}"
        if window_manager:
            command = [program("openbox"), "--startup", "echo ready"]
            openbox = stack.enter_context(running(command, env=_on(display), **quiet))
            next(line for line in openbox.stdout if line.strip() == "ready")
        yield display


def _on(display):
    inherited = {name: value for name, value in os.environ.items() if name != "WAYLAND_DISPLAY"}
    return {**inherited, "DISPLAY": display, "LC_ALL": "C.UTF-8"}


class _X11Controls:
    """Of the window that has the keyboard."""

    def __init__(self, display):
        self._display = display

    def xdotool(self, *arguments):
        command, variables = [program("xdotool"), *map(str, arguments)], _on(self._display)
        done = subprocess.run(command, env=variables, capture_output=True, encoding="utf-8")
        return done.stdout.strip()

    def title(self):
        return self.xdotool("getwindowfocus", "getwindowname")

    def press(self, key):
        self.xdotool("key", key)

    def type(self, text):
        self.xdotool("type", "--", text)

    def point(self, x, y):
        self.xdotool("mousemove", x, y)

    def screenshot(self):
        return ImageGrab.grab(xdisplay=self._display)


if sys.platform == "win32":
    from tests.support.windows import Controls
else:
    Controls = _X11Controls


class Recorder(Controls):
    """A running ``gaze record``. Its window's title says which screen it shows."""

    def __init__(self, process, display):
        super().__init__(display)
        self.process = process

    def title(self):
        assert self.process.poll() is None, self.process.communicate()
        return super().title().removeprefix("Gaze Platform: ")

    def sees(self, screen):
        until(lambda: self.title().startswith(screen), screen)

    def go_on(self, *screens):
        """Press Space on each of these screens in turn."""
        for screen in screens:
            self.sees(screen)
            self.press("space")

    def enter(self, text):
        self.type(text)
        self.press("Return")

    def ended(self):
        """Its exit code and all that it printed."""
        output = self.process.communicate(timeout=60)[0]
        return self.process.returncode, output


@contextmanager
def recorder(display, *arguments, stderr=subprocess.STDOUT, **variables):
    """Start ``gaze record`` on a display, with more variables in its environment."""
    command = [sys.executable, "-m", "gaze_platform", "record", *map(str, arguments)]
    options = {"stdout": subprocess.PIPE, "stderr": stderr, "errors": "replace"}
    with running(command, env={**_on(display), **variables}, cwd=REPOSITORY, **options) as process:
        yield Recorder(process, display)
