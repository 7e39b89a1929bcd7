"""Windows' keyboard and mouse, and files held open as its programs hold them.

This needs pywin32, which comes with Kivy on Windows, and so can be imported nowhere else.
"""

import ctypes
from contextlib import closing

import win32api
import win32con
import win32file
import win32gui
from PIL import ImageGrab

_KEYS = {"space": win32con.VK_SPACE, "Return": win32con.VK_RETURN}
#: What each kind of program lets others do with a file that it has open. None lets it be replaced.
_SHARING = {
    "Excel": win32file.FILE_SHARE_READ,
    "a script": win32file.FILE_SHARE_READ | win32file.FILE_SHARE_WRITE,
    "a backup": 0,
}


class Controls:
    """Of the window in front, in the screen's true pixels. Text is typed without Shift."""

    def __init__(self, display):
        ctypes.windll.user32.SetProcessDPIAware()

    def title(self):
        return win32gui.GetWindowText(win32gui.GetForegroundWindow())

    def press(self, key):
        code = _KEYS.get(key) or win32api.VkKeyScan(key)
        for motion in (0, win32con.KEYEVENTF_KEYUP):
            win32api.keybd_event(code, win32api.MapVirtualKey(code, 0), motion)

    def type(self, text):
        for letter in text:
            self.press(letter)

    def point(self, x, y):
        win32api.SetCursorPos((int(x), int(y)))

    def screenshot(self):
        return ImageGrab.grab()


def held_open(path, by):
    """A context in which the file is open as that program has it."""
    access = (win32file.GENERIC_READ, _SHARING[by], None, win32file.OPEN_EXISTING, 0, None)
    return closing(win32file.CreateFile(str(path), *access))
