"""Where the sitting's thread and the window's thread meet.

The sitting is plain sequential code that may block on the tracker or the disk. The window only
draws what it is handed and reports keys, so it never freezes and holds no state worth saving.
"""

import queue
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from string import ascii_lowercase
from typing import NamedTuple

from gaze_platform.recorder.screens import Display, Eyes, Message, Point, Screen

POLL_S = 0.02
#: The ``key`` of a press that changed the text in the box.
TYPED = "typed"
#: How long a tracker may take to send its first sample, and a disk to be tried again.
_GRACE_S = 2.0

#: Keys by their place on the keyboard, as USB numbers it and SDL's scan codes do.
_LETTERS = dict(enumerate(ascii_lowercase, 4))
_PLACES = {
    **{40: "enter", 88: "enter", 41: "escape", 44: "space"},
    **dict(enumerate("1234567890", 30)),  # under a French layout these give & é " and so on
    **dict(enumerate("1234567890", 89)),  # the number pad
}
#: Keys that a user has moved elsewhere, such as Esc to Caps Lock.
_CODES = {13: "enter", 27: "escape", 32: "space"} | {ord(key): key for key in ascii_lowercase}


class Left(Exception):
    """The subject chose to stop, or the window was closed."""


class Press(NamedTuple):
    """A key, the text in the box at that moment, and the time on the tracker's clock."""

    key: str
    text: str
    time_s: float


def key_name(code: int, scan_code: int) -> str | None:
    """A Latin letter is named by what it types. In other scripts, by its place on a US keyboard."""
    if name := _CODES.get(code) or _PLACES.get(scan_code):
        return name
    return _LETTERS.get(scan_code) if code > 127 or not code else None


class Stage:
    """The screen that is wanted, and what the subject has done since it appeared."""

    def __init__(self, say: Callable[..., str]) -> None:
        #: Gives a prompt in the study's words, by its key.
        self.say = say
        self.screen: Screen | None = None
        self.recording = False
        self.display = Display((0, 0), (0, 0))
        self.eyes = Eyes()
        self.pointer: Point | None = None
        #: Whether another window has the focus and may cover this one, and how often that happened.
        self.covered, self.coverings = False, 0
        self.closed = threading.Event()
        self._drawn: Screen | None = None
        self._onset_s = 0.0
        self._appeared = threading.Event()
        self._presses: queue.SimpleQueue[tuple[Screen | None, Press]] = queue.SimpleQueue()

    def keys(self, **prompts: str) -> dict[str, str]:
        """What each key does, in the study's words."""
        return {key: self.say(prompt) for key, prompt in prompts.items()}

    # The window's side.

    def drawn(self, screen: Screen, time_s: float) -> None:
        """The first frame of ``screen`` went to the display at ``time_s``."""
        self._drawn, self._onset_s = screen, time_s
        self._appeared.set()

    def pressed(self, press: Press) -> None:
        """A key went down. It counts only for the screen that was in view."""
        self._presses.put((self._drawn, press))

    # The sitting's side. Each call raises ``Left`` once the window is closed.

    def show(self, screen: Screen) -> float:
        """Wait until ``screen``, a new object each time, is in view. Returns its onset."""
        self._appeared.clear()
        self.screen = screen
        while not self._appeared.wait(POLL_S):
            self.sleep(0)
        return self._onset_s

    @contextmanager
    def showing_sign(self) -> Iterator[None]:
        """Tell the subject that their gaze is being stored."""
        self.recording = True
        try:
            yield
        finally:
            self.recording = False

    def sleep(self, seconds: float) -> None:
        if self.closed.wait(seconds):
            raise Left

    def linger(self, seconds: float) -> None:
        """Stay on this screen for a time. Escape leaves."""
        end = time.perf_counter() + seconds
        while time.perf_counter() < end:
            self.poll_or_leave()

    def poll(self, wait_s: float = POLL_S) -> Press | None:
        """The next key on this screen, waiting a moment for one."""
        with suppress(queue.Empty):
            screen, press = self._presses.get(timeout=wait_s)
            return press if screen is self.screen else None
        self.sleep(0)
        return None

    def wait_for(self, keys: Collection[str]) -> Press:
        """The next of these keys. Escape leaves."""
        while True:
            if (press := self.poll_or_leave()) and press.key in keys:
                return press

    def poll_or_leave(self) -> Press | None:
        """As ``poll``, but Escape leaves."""
        if (press := self.poll()) and press.key == "escape":
            raise Left
        return press

    def pause(self, reason: str, can_recalibrate: bool = False) -> str:
        """Show the reason until a key is pressed, and return that key."""
        choice = {"r": "calibrate_again"} if can_recalibrate else {}
        keys = self.keys(space="go_on", **choice, escape="stop")
        self.show(Message(self.say("pause_title"), reason, keys, alarm=True))
        return self.wait_for(keys).key

    def needs_help(self, trouble: object) -> str:
        """The message for a problem that the subject cannot fix: fetch the operator."""
        return f"{self.say('fetch_help')}\n\n{trouble}"

    def clears(self, trouble: Callable[[], str]) -> bool:
        """Whether the trouble is gone, or goes within a moment."""
        for _ in range(round(_GRACE_S / POLL_S)):
            if not trouble():
                return True
            self.sleep(POLL_S)
        return False
